"""A sketch and its layout as SVG elements, for a file of their own or for the page.

Colours are presentation attributes, which every viewer knows and which the page's style sheet
overrides. There are no ids, styles or scripts, so that many pictures can share a notebook.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

from blockfreq.report.drawing.colours import LIGHT, LINE, LOOP, NEVER
from blockfreq.report.drawing.geometry import Board, Rectangle, Route, spots_along
from blockfreq.report.drawing.layout import (
    CAPTION_LENGTH,
    CAPTION_SIZE,
    NAME_LENGTH,
    NAME_SIZE,
    PADDING,
    Layout,
    text_width,
)
from blockfreq.report.drawing.sketch import Arrow, Box, Sketch
from blockfreq.report.drawing.wording import clip, short_percent

FONTS = "ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace"
INK = LIGHT[NEVER].ink

_MARGIN = 16
_TOOLTIP_LENGTH = 200
_LABEL_HEIGHT = 23
_ODDS_SIZE = 11
_REASON_SIZE = 9
_OUTLINE_SIZE = 10


class Painting(NamedTuple):
    markup: str
    frame: Rectangle


def paint(sketch: Sketch, layout: Layout, findings: Mapping[int, int] | None = None) -> Painting:
    """`findings` says how many to mark on each block."""
    parts = []
    taken = list(layout.boxes.values())
    for outline, area in zip(sketch.outlines(list(layout.boxes)), layout.outlines, strict=True):
        corner = _corner(area, text_width(outline.label, _OUTLINE_SIZE), layout, outline.header)
        parts.append(_outline(outline.label, area, corner))
        taken.append(corner)

    arrows = [arrow for block in layout.boxes for arrow in sketch.arrows(block)]
    drawn = [arrow for arrow in arrows if (arrow.source, arrow.target) in layout.routes]
    cut = Counter(arrow.source for arrow in arrows)
    cut.subtract(arrow.source for arrow in drawn)
    parts += [_arrow(sketch, arrow, layout.routes[arrow.source, arrow.target]) for arrow in drawn]
    for block, area in layout.boxes.items():
        marks = _stub(area, cut[block]) + _badge(area, findings.get(block, 0) if findings else 0)
        parts.append(_box(block, sketch.box(block), area, marks))

    labels = _place_labels(drawn, layout, Board(taken, layout.routes.values()))
    parts += [_label(arrow, area) for arrow, area in labels]
    frame = Rectangle.enclosing([layout.frame, *(area for _, area in labels)], _MARGIN)
    return Painting("\n".join(parts), frame)


def rectangle(area: Rectangle, attributes: str) -> str:
    return (
        f'<rect x="{area.left:.0f}" y="{area.top:.0f}" width="{area.width:.0f}" '
        f'height="{area.height:.0f}" {attributes}/>'
    )


def text(x: float, y: float, size: int, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" {attributes}>{escape(content)}</text>'


def _corner(area: Rectangle, width: float, layout: Layout, header: int) -> Rectangle:
    """Return room for a loop's label, at the top and away from the arrows into its header."""
    is_header_left = layout.boxes.get(header, area).centre[0] < area.centre[0] - 1
    left = area.right - 7 - width if is_header_left else area.left + 7
    return Rectangle(left, area.top, left + width, area.top + 16)


def _outline(label: str, area: Rectangle, corner: Rectangle) -> str:
    style = f'rx="10" fill-opacity=".045" stroke="{LOOP}" stroke-opacity=".6"'
    title = text(corner.left, corner.top + 13, _OUTLINE_SIZE, label)
    return f'<g class="loop" fill="{LOOP}">{rectangle(area, style)}{title}</g>'


def _box(block: int, box: Box, area: Rectangle, marks: str) -> str:
    fill, ink = LIGHT[box.level]
    dashes = ' stroke-dasharray="4 3"' if box.level == NEVER else ""
    left, right, baseline = area.left + PADDING, area.right - PADDING, area.top + 18
    tooltip = escape(clip(f"{box.name}  {box.amount}  {box.caption}", _TOOLTIP_LENGTH))
    caption = clip(box.caption, CAPTION_LENGTH)
    return (
        f'<g class="block heat{box.level}" data-block="{block}" fill="{ink}">'
        f"<title>{tooltip}</title>"
        + rectangle(area, f'rx="5" fill="{fill}" stroke="{INK}" stroke-opacity=".35"{dashes}')
        + text(left, baseline, NAME_SIZE, clip(box.name, NAME_LENGTH), 'font-weight="bold"')
        + text(right, baseline, NAME_SIZE, box.amount, 'text-anchor="end"')
        + (text(left, baseline + 16, CAPTION_SIZE, caption) if caption else "")
        + f"{marks}</g>"
    )


def _stub(area: Rectangle, arrows: int) -> str:
    """Say that a block has ways out that are not drawn."""
    if not arrows:
        return ""
    attributes = f'class="stub" fill="{LINE}"'
    return text(area.right + 3, area.bottom - 2, _REASON_SIZE, f"+{arrows}", attributes)


def _badge(area: Rectangle, findings: int) -> str:
    if not findings:
        return ""
    x, y = area.right - 1, area.top - 1
    return (
        f'<g class="badge"><circle cx="{x:.0f}" cy="{y:.0f}" r="9" fill="{LOOP}"/>'
        + text(x, y + 4, NAME_SIZE, "!", 'fill="#fff" font-weight="bold" text-anchor="middle"')
        + "</g>"
    )


def _arrow(sketch: Sketch, arrow: Arrow, route: Route) -> str:
    label = sketch.analysis.graph.label
    ends = clip(f"{label(arrow.source)} → {label(arrow.target)}", _TOOLTIP_LENGTH)
    tooltip = f"{ends}: {short_percent(arrow.probability)}; {arrow.reason.explanation}"
    start, *controls = (f"{x:.0f} {y:.0f}" for x, y in route.curve)
    colour = LOOP if arrow.is_back else LINE
    dashes = "" if arrow.heat else ' stroke-dasharray="4 3"'
    return (
        f'<g class="{"edge back" if arrow.is_back else "edge"}" {_ends(arrow)}>'
        f"<title>{escape(tooltip)}</title>"
        f'<path d="M{start}C{" ".join(controls)}" fill="none" stroke="{colour}" '
        f'stroke-width="{arrow.thickness}"{dashes}/>'
        f'<polygon points="{_head(route, arrow.thickness)}" fill="{colour}"/></g>'
    )


def _ends(arrow: Arrow) -> str:
    return f'data-source="{arrow.source}" data-target="{arrow.target}"'


def _head(route: Route, thickness: float) -> str:
    (x, y), (tip_x, tip_y) = route.curve[-1], route.tip
    angle = math.atan2(tip_y - y, tip_x - x)
    x, y = x - math.cos(angle), y - math.sin(angle)  # so that rounding leaves no gap
    across, down = ((2.6 + thickness * 0.8) * part for part in (math.sin(angle), -math.cos(angle)))
    corners = ((tip_x, tip_y), (x + across, y + down), (x - across, y - down))
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)


def _place_labels(
    arrows: list[Arrow], layout: Layout, board: Board
) -> list[tuple[Arrow, Rectangle]]:
    """Short arrows have the least choice, so they go first. A switch is labelled at its cases."""
    fan_out = Counter(arrow.source for arrow in arrows)
    routes = [(arrow, layout.routes[arrow.source, arrow.target]) for arrow in arrows]
    labels = []
    for arrow, route in sorted(routes, key=lambda pair: math.dist(pair[1].curve[0], pair[1].tip)):
        if lines := arrow.label:
            width = max(text_width(lines[0], _ODDS_SIZE), text_width(lines[1], _REASON_SIZE)) + 6
            spots = spots_along(route.curve[::-1] if fan_out[arrow.source] > 3 else route.curve)
            if arrow.source == arrow.target:  # a label on so short an arrow would hide it
                x, y = max(route.curve[::3])
                spots.insert(0, (x + width / 2 + 3, y))
            labels.append((arrow, board.place(route, spots, width, _LABEL_HEIGHT)))
    return labels


def _label(arrow: Arrow, area: Rectangle) -> str:
    odds, reason = arrow.label
    x = area.centre[0]
    return (
        f'<g class="odds" {_ends(arrow)} text-anchor="middle" fill="{INK}">'
        f"<title>{escape(arrow.reason.explanation)}</title>"
        + rectangle(area, 'rx="4" fill="#fff" fill-opacity=".9"')
        + text(x, area.top + 11, _ODDS_SIZE, odds, 'font-weight="bold"')
        + text(x, area.top + 20, _REASON_SIZE, reason, f'class="reason" fill="{LINE}"')
        + "</g>"
    )
