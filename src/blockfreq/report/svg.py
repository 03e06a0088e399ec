"""One function's heat map as an SVG picture, with a title and a legend."""

from __future__ import annotations

from blockfreq.analysis.views import Analysis
from blockfreq.ir.demangle import demangle
from blockfreq.report.drawing.colours import LIGHT, LINE, NEVER, STEPS
from blockfreq.report.drawing.geometry import Rectangle
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.report.drawing.labels import clip, short_percent
from blockfreq.report.drawing.layout import LayoutRequest, lay_out, text_width
from blockfreq.report.drawing.svg_elements import FONTS, INK, rectangle, render_graph, text
from blockfreq.support.errors import ToolError

_TITLE_LENGTH = 72
_SWATCH = 34
_LEGEND_TITLE = "of the hottest block"
_LEGEND_WIDTH = _SWATCH * (len(LIGHT) - 1) + 8 + text_width(_LEGEND_TITLE, 9)
_MARGIN = 16


def to_svg(analysis: Analysis) -> str:
    """Return the function's graph as SVG: blocks coloured by heat, and loops outlined.

    Of a huge function it draws the hottest part, and says so. It needs Graphviz: either the
    `view` extra, or `dot` on PATH.
    """
    graph = HeatGraph(analysis)
    [layout] = lay_out([LayoutRequest([graph])])
    if layout is None:
        raise ToolError(f"Graphviz failed to lay out {analysis.name}; try the format dot")
    markup, frame = render_graph(graph, layout)

    title = clip(demangle(analysis.name), _TITLE_LENGTH)
    lines = [(title, 14, f'font-weight="bold" fill="{INK}"')]
    lines += [(line, 11, f'fill="{LINE}"') for line in (graph.basis, layout.note) if line]
    widest = max(_LEGEND_WIDTH, *(text_width(line, size) for line, size, _ in lines))
    width = max(frame.width, widest + 2 * _MARGIN)
    legend_top = _MARGIN + 17 * len(lines) + 4
    graph_top = legend_top + 24
    height = graph_top + frame.height
    shift = f"{width / 2 - frame.centre[0]:.0f} {graph_top - frame.top:.0f}"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="{FONTS}">',
            rectangle(Rectangle(0, 0, width, height), 'fill="#fff"'),
            *(
                text(_MARGIN, _MARGIN + 10 + 17 * row, size, line, attributes)
                for row, (line, size, attributes) in enumerate(lines)
            ),
            *_legend(legend_top),
            f'<g transform="translate({shift})">\n{markup}\n</g>\n</svg>\n',
        ]
    )


def _legend(top: float) -> list[str]:
    parts = []
    left: float = _MARGIN
    for shade, start in zip(LIGHT[NEVER + 1 :], (0, *STEPS), strict=True):
        swatch = Rectangle(left, top, left + _SWATCH, top + 9)
        parts.append(rectangle(swatch, f'fill="{shade.fill}"'))
        parts.append(text(left, top + 20, 9, short_percent(start), f'fill="{LINE}"'))
        left += _SWATCH
    return [*parts, text(left + 8, top + 8, 9, _LEGEND_TITLE, f'fill="{LINE}"')]
