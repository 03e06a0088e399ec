"""Cycles with several entries: how LLVM 22 makes loops of them, and which blocks that distorts.

It matches `analyzeIrreducible` and `findIrreducibleHeaders` in Analysis/BlockFrequencyInfoImpl.cpp.
"""

from __future__ import annotations

from librt.vecs import append, pop, vec
from mypy_extensions import i64, u8

from blockfreq.frequency.frequencies import Flag
from blockfreq.frequency.nest import FUNCTION, Nest, Region
from blockfreq.graph.adjacency import NONE, Adjacency
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.components import Components, find_components
from blockfreq.graph.loops import find_root


def find_cycles(nest: Nest, region: Region) -> list[tuple[vec[i64], vec[i64]]]:
    """Return the headers and the other nodes of each cycle among a region's members.

    A cycle comes after those that it leads to. O(members + their edges).
    """
    graph = _member_graph(nest, region)
    components = find_components(graph, vec[i64]([0]))
    is_header = _find_headers(graph, components)
    cycles: list[tuple[vec[i64], vec[i64]]] = []
    for component in range(components.count):
        if components.members.degree(component) > 1:
            places = sorted(components.members.of(component))
            headers = vec[i64]([region.members[place] for place in places if is_header[place]])
            others = vec[i64]([region.members[place] for place in places if not is_header[place]])
            cycles.append((headers, others))
    return cycles


def _member_graph(nest: Nest, region: Region) -> Adjacency:
    """Return the edges between members, less back edges. Members go by their place in the list."""
    members = region.members
    place_of = {members[place]: place for place in range(len(members))}
    if region.number != FUNCTION:
        del place_of[members[0]]
    first = vec[i64]([0])
    target = vec[i64]()
    for node in members:
        distribution = nest.successors(node)
        for index in range(distribution.count):
            place = place_of.get(distribution.target[index], NONE)
            if place != NONE:
                target = append(target, place)
        first = append(first, len(target))
    return Adjacency(first, target)


def _find_headers(graph: Adjacency, components: Components) -> vec[u8]:
    """Mark each cycle's entries, and the targets of backward edges that come from no entry."""
    component = components.component
    is_entry = vec[u8]([0] * graph.count)
    for source in range(graph.count):
        for edge in range(graph.first[source], graph.first[source + 1]):
            if component[graph.item[edge]] != component[source]:
                is_entry[graph.item[edge]] = 1
    is_header = is_entry[:]
    for source in range(graph.count):
        for edge in range(graph.first[source], graph.first[source + 1]):
            if graph.item[edge] <= source and not is_entry[source]:
                is_header[graph.item[edge]] = 1
    return is_header


def flag_dependents(cfg: Cfg, flags: vec[u8]) -> None:
    """Extend IRREDUCIBLE to every block that is control dependent on one that has it.

    A wrong split over a cycle's exits stays wrong up to their post-dominator, and no further.
    """
    tree = cfg.post_dominators()
    skip = vec[i64]([NONE] * (cfg.block_count + 1))  # by flagged block: a post-dominator
    pending = vec[i64]()
    for block in cfg.order().blocks:
        if flags[block] & Flag.IRREDUCIBLE:
            skip[block] = tree.parent[block]
            pending = append(pending, block)
    while len(pending):
        pending, branch = pop(pending)
        ipdom_number = tree.start[tree.parent[branch]]
        for edge in range(cfg.first_edge[branch], cfg.first_edge[branch + 1]):
            block = find_root(skip, cfg.target[edge])
            while tree.start[block] > ipdom_number:
                flags[block] |= Flag.IRREDUCIBLE
                skip[block] = tree.parent[block]
                pending = append(pending, block)
                block = find_root(skip, block)
