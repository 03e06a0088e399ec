"""A minimum-cost maximum flow, by successive shortest paths, split evenly among equal ones.

Many flows are equally cheap, and the one that we pick becomes branch weights. So each tie falls
as in LLVM 22: by the order in which arcs were added. One round goes:

1. Bellman-Ford, first in first out, finds every node's distance and one shortest path.
2. While that path has room, take all arcs that lie on some shortest path and have at least half
   as much room, keep an acyclic part of them, and send as much as an even split allows.
3. If that fills no arc, fill the plain path instead.

A round takes O(nodes * arcs) at worst and about O(arcs) in practice. The number of rounds grows
with the number of sampled blocks, so one function takes about quadratic time.

This matches `MinCostMaxFlow` in LLVM 22's SampleProfileInference.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, group_by
from blockfreq.support.signals import check_signals

UNBOUNDED: Final = 1 << 50

# How often the search for an acyclic part may enter a node that has failed to lead to the sink.
_MAX_VISITS: Final = 10
# What that search holds in place of a count of visits.
_ON_PATH: Final = _MAX_VISITS + 1
_ACCEPTED: Final = _MAX_VISITS + 2


@final
class Network:
    """Arcs in the order of `add`. Each is followed by its reverse, so `arc ^ 1` is its twin."""

    def __init__(self, node_count: i64, expected_arcs: i64) -> None:
        self.node_count = node_count
        self.tail = vec[i64](capacity=2 * expected_arcs)
        self.cost = vec[i64](capacity=2 * expected_arcs)
        self.capacity = vec[i64](capacity=2 * expected_arcs)

    def add(self, tail: i64, head: i64, cost: i64, capacity: i64 = UNBOUNDED) -> i64:
        """Return the new arc."""
        self.tail = append(append(self.tail, tail), head)
        self.cost = append(append(self.cost, cost), -cost)
        self.capacity = append(append(self.capacity, capacity), 0)
        return len(self.tail) - 2


def min_cost_max_flow(network: Network, source: i64, sink: i64) -> vec[i64]:
    """Return the flow by arc. No arc may cost less than 0."""
    residual = _Residual(network, source, sink)
    dag = _Dag(residual)
    while residual.find_distances():
        room = residual.path_capacity()
        while room:
            check_signals()
            dag.rebuild(room >> 1 if room > 1 else 1)
            filled = dag.send_evenly()
            room = residual.path_capacity()
            if not filled:
                residual.send_along_path(room)
                break
    flow = vec[i64]([0] * len(network.tail))
    for arc in range(len(flow)):
        flow[arc] = network.capacity[arc] - residual.room[residual.slot_of[arc]]
    return flow


@final
class _Residual:
    """The network with each node's arcs in adjacent slots, and the latest shortest paths."""

    def __init__(self, network: Network, source: i64, sink: i64) -> None:
        nodes = network.node_count
        arcs: i64 = len(network.tail)
        by_tail = group_by(network.tail, nodes)
        slot_of = vec[i64]([0] * arcs)
        for slot in range(arcs):
            slot_of[by_tail.item[slot]] = slot
        self.source = source
        self.sink = sink
        self.node_count = nodes
        self.first = by_tail.first  # by node
        self.slot_of = slot_of  # by arc
        self.head = vec[i64]([0] * arcs)  # this and the next four are by slot
        self.twin = vec[i64]([0] * arcs)
        self.cost = vec[i64]([0] * arcs)
        self.room = vec[i64]([0] * arcs)
        self.bounded = vec[bool]([False] * arcs)
        for arc in range(arcs):
            slot = slot_of[arc]
            self.head[slot] = network.tail[arc ^ 1]
            self.twin[slot] = slot_of[arc ^ 1]
            self.cost[slot] = network.cost[arc]
            self.room[slot] = network.capacity[arc]
            self.bounded[slot] = network.capacity[arc] != UNBOUNDED
        self.distance = vec[i64]([0] * nodes)
        self.arrival = vec[i64]([NONE] * nodes)  # by node: the last slot of its shortest path
        self.queue = vec[i64]([0] * nodes)  # a ring; no node is in it twice
        self.queued = vec[bool]([False] * nodes)

    def find_distances(self) -> bool:
        """Tell whether the sink is in reach. Nodes farther away than it are not expanded."""
        first, head, cost, room = self.first, self.head, self.cost, self.room
        distance, arrival, queue, queued = self.distance, self.arrival, self.queue, self.queued
        nodes = self.node_count
        sink = self.sink
        for node in range(nodes):
            distance[node] = UNBOUNDED
        distance[self.source] = 0
        queue[0] = self.source
        front: i64 = 0
        back: i64 = 1
        while front != back:
            node = queue[front]
            front = front + 1 if front + 1 < nodes else 0
            queued[node] = False
            so_far = distance[node]
            if so_far > distance[sink]:
                continue
            for slot in range(first[node], first[node + 1]):
                if room[slot]:
                    other = head[slot]
                    further = so_far + cost[slot]
                    if further < distance[other]:
                        distance[other] = further
                        arrival[other] = slot
                        if not queued[other]:
                            queued[other] = True
                            queue[back] = other
                            back = back + 1 if back + 1 < nodes else 0
        return distance[sink] != UNBOUNDED

    def path_capacity(self) -> i64:
        least: i64 = UNBOUNDED
        node = self.sink
        while node != self.source:
            slot = self.arrival[node]
            if self.room[slot] < least:
                least = self.room[slot]
            node = self.head[self.twin[slot]]
        return least

    def send_along_path(self, amount: i64) -> None:
        node = self.sink
        while node != self.source:
            slot = self.arrival[node]
            self.room[slot] -= amount
            self.room[self.twin[slot]] += amount
            node = self.head[self.twin[slot]]


@final
class _Dag:
    """The augmenting DAG: arcs with capacity on shortest paths. All rounds share its arrays."""

    def __init__(self, residual: _Residual) -> None:
        nodes = residual.node_count
        arcs: i64 = len(residual.head)
        self.residual = residual
        self.size: i64 = 0
        self.node = vec[i64]([0] * nodes)  # by place: the sink first, and the source last
        self.first = vec[i64]([0] * (nodes + 1))  # by place: where its members start
        self.slot = vec[i64]([0] * arcs)  # by member arc
        self.sent = vec[i64]([0] * arcs)  # by member arc

        self.build: i64 = 0  # stamps the next two, so that they are never cleared
        self.usable = vec[i64]([0] * arcs)  # by slot
        self.leads_to_sink = vec[i64]([0] * nodes)
        self.visits = vec[i64]([0] * nodes)
        self.tried = vec[i64]([0] * arcs)  # a stack: the usable slots of the nodes on the path
        self.first_tried = vec[i64]([0] * nodes)  # this and the next two are by node on the path
        self.earlier_visits = vec[i64]([0] * nodes)
        self.parent = vec[i64]([0] * nodes)
        self.stack = vec[i64]([0] * nodes)
        self.fraction = vec[float]([0.0] * nodes)
        self.held = vec[i64]([0] * nodes)

    def rebuild(self, min_capacity: i64) -> None:
        self.build += 1
        self._mark_usable(min_capacity)
        self._break_cycles()

    def _mark_usable(self, min_capacity: i64) -> None:
        """Search back from the sink, and reset each node that is met.

        LLVM marks arcs all over the network, and then walks into each dead end ten times. Dead
        ends cannot change what it accepts, so leaving them out gives the same result.
        """
        residual = self.residual
        first, head, twin, cost = residual.first, residual.head, residual.twin, residual.cost
        room, distance = residual.room, residual.distance
        usable, leads_to_sink, stack = self.usable, self.leads_to_sink, self.stack
        visits, held, fraction = self.visits, self.held, self.fraction
        build = self.build
        source, sink = residual.source, residual.sink
        limit = distance[sink]
        stack[0] = sink
        depth: i64 = 1
        while depth:
            depth -= 1
            node = stack[depth]
            visits[node] = 0
            held[node] = 0
            fraction[node] = 0.0
            if node == source:
                continue
            here = distance[node]
            for slot in range(first[node], first[node + 1]):
                other = head[slot]
                there = here + cost[slot]
                if distance[other] == there and there <= limit and other != sink:
                    inward = twin[slot]
                    if room[inward] >= min_capacity:
                        usable[inward] = build
                        if leads_to_sink[other] != build:
                            leads_to_sink[other] = build
                            stack[depth] = other
                            depth += 1

    def _break_cycles(self) -> None:
        """Search depth first, and accept each node that ends with an arc to an accepted one."""
        first, head = self.residual.first, self.residual.head
        usable, visits, tried, members = self.usable, self.visits, self.tried, self.slot
        parent, first_tried, earlier_visits = self.parent, self.first_tried, self.earlier_visits
        build = self.build
        source, sink = self.residual.source, self.residual.sink
        size: i64 = 0
        member_count: i64 = 0
        tried_count: i64 = 0
        node = source
        slot = first[node]
        visits[node] = _ON_PATH
        while True:
            end = first[node + 1]
            while slot < end and usable[slot] != build:
                slot += 1
            if slot < end:
                tried[tried_count] = slot
                tried_count += 1
                other = head[slot]
                slot += 1
                if visits[other] < _MAX_VISITS:
                    parent[other] = node
                    node = other
                    slot = first[node]
                    first_tried[node] = tried_count
                    earlier_visits[node] = visits[node]
                    visits[node] = _ON_PATH
                continue
            start = member_count
            for index in range(first_tried[node], tried_count):
                if visits[head[tried[index]]] == _ACCEPTED:
                    members[member_count] = tried[index]
                    member_count += 1
            if member_count > start or node == sink:
                visits[node] = _ACCEPTED
                self.node[size] = node
                size += 1
                self.first[size] = member_count
            else:
                visits[node] = earlier_visits[node] + 1
            if node == source:
                self.size = size
                return
            tried_count = first_tried[node]
            slot = tried[tried_count - 1] + 1
            node = parent[node]

    def send_evenly(self) -> bool:
        """Tell whether some arc was filled."""
        amount = self._even_amount()
        if amount == 0:
            return False
        self._push(amount)
        return self._return_excess()

    def _even_amount(self) -> i64:
        """Return the most that the source can send if every node splits it exactly."""
        head, room, bounded = self.residual.head, self.residual.room, self.residual.bounded
        first, slots, fraction = self.first, self.slot, self.fraction
        fraction[self.residual.source] = 1.0
        most = float(UNBOUNDED)
        place = self.size
        while place > 1:  # mypyc boxes the numbers of a descending range
            place -= 1
            share = fraction[self.node[place]] / float(first[place + 1] - first[place])
            for member in range(first[place], first[place + 1]):
                slot = slots[member]
                fraction[head[slot]] += share
                if bounded[slot] and share > 0.0:
                    allowed = float(room[slot]) / share
                    if allowed < most:
                        most = allowed
        return i64(most)

    def _push(self, amount: i64) -> None:
        """Shares round up, so a node can be left holding what its arcs had no room for."""
        head, room = self.residual.head, self.residual.room
        first, slots, sent, held = self.first, self.slot, self.sent, self.held
        held[self.residual.source] = amount
        place = self.size
        while place > 1:
            place -= 1
            node = self.node[place]
            left = held[node]
            ways = first[place + 1] - first[place]
            share = left if ways == 1 else (left + ways - 1) // ways
            for member in range(first[place], first[place + 1]):
                slot = slots[member]
                part = share if share < left else left
                if room[slot] < part:
                    part = room[slot]
                sent[member] = part
                held[head[slot]] += part
                left -= part
            held[node] = left
        held[self.residual.sink] = 0

    def _return_excess(self) -> bool:
        """Take back what did not arrive, commit the rest, and tell whether an arc was filled."""
        head, room, twin = self.residual.head, self.residual.room, self.residual.twin
        first, slots, sent, held = self.first, self.slot, self.sent, self.held
        filled = False
        for place in range(1, self.size):
            for member in range(first[place], first[place + 1]):
                slot = slots[member]
                part = sent[member]
                excess = held[head[slot]]
                if excess:
                    back = excess if excess < part else part
                    held[head[slot]] -= back
                    held[self.node[place]] += back
                    part -= back
                if part:
                    room[slot] -= part
                    room[twin[slot]] += part
                    if room[slot] == 0:
                        filled = True
        return filled
