"""One function's heat map in Graphviz's language. Writing it needs no Graphviz."""

from __future__ import annotations

from blockfreq.analysis.views import Analysis
from blockfreq.ir.demangle import demangle
from blockfreq.report.drawing.colours import LIGHT, LINE, LOOP, NEVER
from blockfreq.report.drawing.sketch import Arrow, Box, Sketch, nest
from blockfreq.report.drawing.wording import clip

_LINE_LENGTH = 200

_STYLE = f"""\
  graph [fontname="monospace", labelloc=t, labeljust=l];
  node [fontname="monospace", fontsize=12, shape=box, style="rounded,filled", color="{LINE}"];
  edge [fontname="monospace", fontsize=10, color="{LINE}"];"""


def to_dot(analysis: Analysis) -> str:
    """Return the function's whole graph as DOT: blocks coloured by heat, and loops as clusters.

    A block's node is `b` and its id. Edges that share both ends are one, with their sum.
    """
    sketch = Sketch(analysis)
    blocks = range(len(analysis))
    lines = ["digraph cfg {", _STYLE, f"  label={_quote(demangle(analysis.name), sketch.basis)};"]
    lines += [_node(block, sketch.box(block)) for block in blocks]
    for index, outline, ends in nest(sketch.outlines(blocks)):
        indent = "  " * outline.depth
        lines += [
            f"{indent}subgraph cluster_{index} {{",
            f"{indent}  graph [label={_quote(outline.label)}, fontsize=10, style=rounded, "
            f'color="{LOOP}", fontcolor="{LOOP}"];',
            *(f"{indent}  b{block};" for block in outline.blocks),
            *("  " * (outline.depth - closed) + "}" for closed in range(ends)),
        ]
    lines += [_edge(arrow) for block in blocks for arrow in sketch.arrows(block)]
    return "\n".join([*lines, "}\n"])


def _node(block: int, box: Box) -> str:
    fill, ink = LIGHT[box.level]
    label = _quote(box.name, box.amount, box.caption)
    style = ', style="rounded,dashed"' if box.level == NEVER else ""
    return f'  b{block} [label={label}, fillcolor="{fill}", fontcolor="{ink}"{style}];'


def _edge(arrow: Arrow) -> str:
    attributes = [f"penwidth={arrow.thickness}"]
    if arrow.label:
        attributes.append(f"label={_quote(*arrow.label)}")
    if arrow.is_back:
        attributes.append(f'color="{LOOP}"')
    if not arrow.heat:
        attributes.append("style=dashed")
    return f"  b{arrow.source} -> b{arrow.target} [{', '.join(attributes)}];"


def _quote(*lines: str) -> str:
    """Graphviz reads both backslash escapes and HTML's entities in a label."""
    escaped = (
        clip(line, _LINE_LENGTH).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
        if line
    )
    return '"' + "\\n".join(escaped) + '"'
