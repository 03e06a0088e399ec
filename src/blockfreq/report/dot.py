"""One function's heat map in Graphviz's language. Writing it needs no Graphviz."""

from __future__ import annotations

from blockfreq.analysis.views import Analysis
from blockfreq.ir.demangle import demangle
from blockfreq.report.drawing.colours import LIGHT, LINE, LOOP, NEVER
from blockfreq.report.drawing.heat_graph import Arc, HeatGraph, Node, nest
from blockfreq.report.drawing.labels import clip

_LINE_LENGTH = 200

_STYLE = f"""\
  graph [fontname="monospace", labelloc=t, labeljust=l];
  node [fontname="monospace", fontsize=12, shape=box, style="rounded,filled", color="{LINE}"];
  edge [fontname="monospace", fontsize=10, color="{LINE}"];"""


def to_dot(analysis: Analysis) -> str:
    """Return the function's whole graph as DOT: blocks coloured by heat, and loops as clusters.

    A block's node is `b` and its id. Edges that share both ends are one, with their sum.
    """
    graph = HeatGraph(analysis)
    blocks = range(len(analysis))
    lines = ["digraph cfg {", _STYLE, f"  label={_quote(demangle(analysis.name), graph.basis)};"]
    lines += [_node(block, graph.node(block)) for block in blocks]
    for index, cluster, ends in nest(graph.clusters(blocks)):
        indent = "  " * cluster.depth
        lines += [
            f"{indent}subgraph cluster_{index} {{",
            f"{indent}  graph [label={_quote(cluster.label)}, fontsize=10, style=rounded, "
            f'color="{LOOP}", fontcolor="{LOOP}"];',
            *(f"{indent}  b{block};" for block in cluster.blocks),
            *("  " * (cluster.depth - closed) + "}" for closed in range(ends)),
        ]
    lines += [_edge(arc) for block in blocks for arc in graph.arcs(block)]
    return "\n".join([*lines, "}\n"])


def _node(block: int, node: Node) -> str:
    fill, ink = LIGHT[node.level]
    label = _quote(node.name, node.amount, node.caption)
    style = ', style="rounded,dashed"' if node.level == NEVER else ""
    return f'  b{block} [label={label}, fillcolor="{fill}", fontcolor="{ink}"{style}];'


def _edge(arc: Arc) -> str:
    attributes = [f"penwidth={arc.thickness}"]
    if arc.label:
        attributes.append(f"label={_quote(*arc.label)}")
    if arc.is_back:
        attributes.append(f'color="{LOOP}"')
    if not arc.heat:
        attributes.append("style=dashed")
    return f"  b{arc.source} -> b{arc.target} [{', '.join(attributes)}];"


def _quote(*lines: str) -> str:
    """Return lines as a DOT label, in which Graphviz reads both backslashes and HTML's entities."""
    escaped = (
        clip(line, _LINE_LENGTH).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
        if line
    )
    return '"' + "\\n".join(escaped) + '"'
