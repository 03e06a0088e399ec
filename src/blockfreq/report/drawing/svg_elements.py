"""A graph and its layout as SVG elements, for a file of their own or for the page.

Colours are presentation attributes, which every viewer knows and which the page's style sheet
overrides. There are no ids, styles or scripts, so that many pictures can share a notebook.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

from blockfreq.graph.reason import Reason
from blockfreq.report.drawing.colours import LIGHT, LINE, LOOP, NEVER
from blockfreq.report.drawing.geometry import LabelPlacer, Rectangle, Spline, label_positions
from blockfreq.report.drawing.heat_graph import Arc, HeatGraph, Node
from blockfreq.report.drawing.labels import clip, short_percent
from blockfreq.report.drawing.layout import (
    CAPTION_LENGTH,
    CAPTION_SIZE,
    NAME_LENGTH,
    NAME_SIZE,
    PADDING,
    Layout,
    text_width,
)

FONTS = "ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace"
INK = LIGHT[NEVER].ink

_MARGIN = 16
_TOOLTIP_LENGTH = 200
_LABEL_HEIGHT = 23
_PROBABILITY_SIZE = 11
_REASON_SIZE = 9
_CLUSTER_SIZE = 10


class Picture(NamedTuple):
    markup: str
    frame: Rectangle


def render_graph(
    graph: HeatGraph, layout: Layout, findings: Mapping[int, int] | None = None
) -> Picture:
    """Return the elements of a picture. `findings` says how many to mark on each block."""
    parts = []
    taken = list(layout.boxes.values())
    for cluster, area in zip(graph.clusters(list(layout.boxes)), layout.clusters, strict=True):
        corner = _corner(area, text_width(cluster.label, _CLUSTER_SIZE), layout, cluster.header)
        parts.append(_cluster(cluster.label, area, corner))
        taken.append(corner)

    arcs = [arc for block in layout.boxes for arc in graph.arcs(block)]
    drawn = [arc for arc in arcs if (arc.source, arc.target) in layout.splines]
    cut = Counter(arc.source for arc in arcs)
    cut.subtract(arc.source for arc in drawn)
    parts += [_arc(graph, arc, layout.splines[arc.source, arc.target]) for arc in drawn]
    for block, area in layout.boxes.items():
        marks = _stub(area, cut[block]) + _badge(area, findings.get(block, 0) if findings else 0)
        parts.append(_node(block, graph.node(block), area, marks))

    labels = _place_labels(drawn, layout, LabelPlacer(taken, layout.splines.values()))
    parts += [_label(arc, area) for arc, area in labels]
    frame = Rectangle.enclosing([layout.frame, *(area for _, area in labels)], _MARGIN)
    return Picture("\n".join(parts), frame)


def rectangle(area: Rectangle, attributes: str) -> str:
    return (
        f'<rect x="{area.left:.0f}" y="{area.top:.0f}" width="{area.width:.0f}" '
        f'height="{area.height:.0f}" {attributes}/>'
    )


def text(x: float, y: float, size: int, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" {attributes}>{escape(content)}</text>'


def _corner(area: Rectangle, width: float, layout: Layout, header: int) -> Rectangle:
    """Return room for a loop's label, at the top and away from the arcs into its header."""
    is_header_left = layout.boxes.get(header, area).centre[0] < area.centre[0] - 1
    left = area.right - 7 - width if is_header_left else area.left + 7
    return Rectangle(left, area.top, left + width, area.top + 16)


def _cluster(label: str, area: Rectangle, corner: Rectangle) -> str:
    style = f'rx="10" fill-opacity=".045" stroke="{LOOP}" stroke-opacity=".6"'
    title = text(corner.left, corner.top + 13, _CLUSTER_SIZE, label)
    return f'<g class="loop" fill="{LOOP}">{rectangle(area, style)}{title}</g>'


def _node(block: int, node: Node, area: Rectangle, marks: str) -> str:
    fill, ink = LIGHT[node.level]
    dashes = ' stroke-dasharray="4 3"' if node.level == NEVER else ""
    left, right, baseline = area.left + PADDING, area.right - PADDING, area.top + 18
    tooltip = escape(clip(f"{node.name}  {node.amount}  {node.caption}", _TOOLTIP_LENGTH))
    caption = clip(node.caption, CAPTION_LENGTH)
    kind = "fold" if node.is_fold else "block"
    return (
        f'<g class="{kind} heat{node.level}" data-block="{block}" fill="{ink}">'
        f"<title>{tooltip}</title>"
        + rectangle(area, f'rx="5" fill="{fill}" stroke="{INK}" stroke-opacity=".35"{dashes}')
        + text(left, baseline, NAME_SIZE, clip(node.name, NAME_LENGTH), 'font-weight="bold"')
        + text(right, baseline, NAME_SIZE, node.amount, 'text-anchor="end"')
        + (text(left, baseline + 16, CAPTION_SIZE, caption) if caption else "")
        + f"{marks}</g>"
    )


def _stub(area: Rectangle, arcs: int) -> str:
    """Return a mark that a block has successors that are not drawn."""
    if not arcs:
        return ""
    attributes = f'class="stub" fill="{LINE}"'
    return text(area.right + 3, area.bottom - 2, _REASON_SIZE, f"+{arcs}", attributes)


def _badge(area: Rectangle, findings: int) -> str:
    if not findings:
        return ""
    x, y = area.right - 1, area.top - 1
    return (
        f'<g class="badge"><circle cx="{x:.0f}" cy="{y:.0f}" r="9" fill="{LOOP}"/>'
        + text(x, y + 4, NAME_SIZE, "!", 'fill="#fff" font-weight="bold" text-anchor="middle"')
        + "</g>"
    )


def _arc(graph: HeatGraph, arc: Arc, spline: Spline) -> str:
    tooltip = clip(f"{graph.name(arc.source)} → {graph.name(arc.target)}", _TOOLTIP_LENGTH)
    if arc.reason is not None:
        tooltip += f": {short_percent(arc.probability)}; {arc.reason.explanation}"
    start, *controls = (f"{x:.0f} {y:.0f}" for x, y in spline.curve)
    colour = LOOP if arc.is_back else LINE
    dashes = "" if arc.heat or not graph.counts_edges else ' stroke-dasharray="4 3"'
    return (
        f'<g class="{"edge back" if arc.is_back else "edge"}" {_ends(arc)}>'
        f"<title>{escape(tooltip)}</title>"
        f'<path d="M{start}C{" ".join(controls)}" fill="none" stroke="{colour}" '
        f'stroke-width="{arc.thickness}"{dashes}/>'
        f'<polygon points="{_head(spline, arc.thickness)}" fill="{colour}"/></g>'
    )


def _ends(arc: Arc) -> str:
    return f'data-source="{arc.source}" data-target="{arc.target}"'


def _head(spline: Spline, thickness: float) -> str:
    (x, y), (tip_x, tip_y) = spline.curve[-1], spline.tip
    angle = math.atan2(tip_y - y, tip_x - x)
    x, y = x - math.cos(angle), y - math.sin(angle)  # so that rounding leaves no gap
    across, down = ((2.6 + thickness * 0.8) * part for part in (math.sin(angle), -math.cos(angle)))
    corners = ((tip_x, tip_y), (x + across, y + down), (x - across, y - down))
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)


def _place_labels(
    arcs: list[Arc], layout: Layout, placer: LabelPlacer
) -> list[tuple[Arc, Rectangle]]:
    """Return where each label goes. Short arcs go first, and a switch is labelled at its cases."""
    fan_out = Counter(arc.source for arc in arcs)
    splines = [(arc, layout.splines[arc.source, arc.target]) for arc in arcs]
    labels = []
    for arc, spline in sorted(splines, key=lambda pair: math.dist(pair[1].curve[0], pair[1].tip)):
        if lines := arc.label:
            width = max(map(text_width, lines, (_PROBABILITY_SIZE, _REASON_SIZE))) + 6
            curve = spline.curve[::-1] if fan_out[arc.source] > 3 else spline.curve
            positions = label_positions(curve)
            if arc.source == arc.target:  # a label on so short an arc would hide it
                x, y = max(spline.curve[::3])
                positions.insert(0, (x + width / 2 + 3, y))
            labels.append((arc, placer.place(spline, positions, width, _LABEL_HEIGHT)))
    return labels


def _label(arc: Arc, area: Rectangle) -> str:
    probability, reason = arc.label
    x = area.centre[0]
    return (
        f'<g class="probability" {_ends(arc)} text-anchor="middle" fill="{INK}">'
        f"<title>{escape(Reason(reason).explanation)}</title>"
        + rectangle(area, 'rx="4" fill="#fff" fill-opacity=".9"')
        + text(x, area.top + 11, _PROBABILITY_SIZE, probability, 'font-weight="bold"')
        + text(x, area.top + 20, _REASON_SIZE, reason, f'class="reason" fill="{LINE}"')
        + "</g>"
    )
