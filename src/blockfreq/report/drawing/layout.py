"""Where the parts of a picture go. Graphviz is given only sizes, never the user's text."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from blockfreq.report.drawing.geometry import Point, Rectangle, Route
from blockfreq.report.drawing.graphviz import Placed, place_graphs
from blockfreq.report.drawing.pruning import Excerpt, prune
from blockfreq.report.drawing.sketch import Arrow, Box, Sketch, nest
from blockfreq.report.drawing.wording import clip
from blockfreq.support.limits import MAX_DRAWN_BLOCKS

NAME_LENGTH = 26
CAPTION_LENGTH = 32
NAME_SIZE = 12
CAPTION_SIZE = 11
PADDING = 9

_POINTS_PER_INCH = 72
# The limits on effort keep big graphs quick, at little cost in looks.
_STYLE = (
    "graph[nodesep=.4 ranksep=.66 nslimit=3 mclimit=.5]"
    'node[shape=box fixedsize=true label=""]edge[arrowsize=.8]'
)


class LayoutRequest(NamedTuple):
    """A function to draw. Its sketches, such as a measurement and a guess, share one layout."""

    sketches: Sequence[Sketch]  # the first decides what is hot enough to draw
    wanted: Collection[int] = ()  # blocks to draw however cold they are


class Layout(NamedTuple):
    """In pixels, with y pointing down."""

    frame: Rectangle
    boxes: dict[int, Rectangle]  # by block
    routes: dict[tuple[int, int], Route]  # by source and target
    outlines: list[Rectangle]  # as `Sketch.outlines` orders them
    note: str


def lay_out(subjects: Sequence[LayoutRequest]) -> list[Layout | None]:
    """Return a layout for each subject, or None where Graphviz fails even on a small part of it."""
    layouts: list[Layout | None] = [None] * len(subjects)
    for most_blocks in (MAX_DRAWN_BLOCKS, MAX_DRAWN_BLOCKS // 10):
        excerpts = {
            index: prune(subject.sketches[0], most_blocks, subject.wanted)
            for index, subject in enumerate(subjects)
            if layouts[index] is None
        }
        graphs = [_skeleton(subjects[index].sketches, part) for index, part in excerpts.items()]
        for (index, excerpt), placed in zip(excerpts.items(), place_graphs(graphs), strict=True):
            if placed is not None:
                layouts[index] = _read(placed, excerpt)
    return layouts


def text_width(text: str, size: float) -> float:
    """Monospaced fonts are all close to 0.6 em wide."""
    wide = 0 if text.isascii() else sum(east_asian_width(letter) in "WF" for letter in text)
    return (len(text) + wide) * size * 0.605


def _skeleton(sketches: Sequence[Sketch], excerpt: Excerpt) -> str:
    parts = ["digraph{", _STYLE]
    for block in excerpt.blocks:
        width, height = max(_size(sketch.box(block)) for sketch in sketches)
        parts.append(
            f"{block}[width={width / _POINTS_PER_INCH:.2f} height={height / _POINTS_PER_INCH:.2f}]"
        )
    for index, outline, ends in nest(sketches[0].outlines(excerpt.blocks)):
        parts += [f"subgraph cluster{index}{{margin=20", *map(str, outline.blocks), "}" * ends]
    parts += [_skeleton_edge(index, arrow) for index, arrow in enumerate(excerpt.arrows)]
    return " ".join([*parts, "}"])


def _skeleton_edge(index: int, arrow: Arrow) -> str:
    """Heavy edges come out straight. Back edges are turned round, so that headers stay on top."""
    if arrow.is_back:
        return f"{arrow.target}->{arrow.source}[id={index} dir=back]"
    weight = 1 + round(4 * arrow.probability + 4 * arrow.heat)
    return f"{arrow.source}->{arrow.target}[id={index} weight={weight}]"


def _size(box: Box) -> tuple[float, float]:
    top = text_width(f"{clip(box.name, NAME_LENGTH)}  {box.amount}", NAME_SIZE)
    bottom = text_width(clip(box.caption, CAPTION_LENGTH), CAPTION_SIZE)
    return max(top, bottom, 96) + 2 * PADDING, 42 if box.caption else 28


def _read(placed: Placed, excerpt: Excerpt) -> Layout:
    boxes: dict[int, Rectangle] = {}
    outlines: dict[int, Rectangle] = {}
    for item in placed["objects"]:
        if "pos" in item:
            width, height = (float(item[side]) * _POINTS_PER_INCH for side in ("width", "height"))
            boxes[int(item["name"])] = Rectangle.around(_point(item["pos"]), width, height)
        elif "bb" in item:
            outlines[int(item["name"].removeprefix("cluster"))] = _rectangle(item["bb"])
    routes = {}
    for edge in placed.get("edges", ()):
        arrow = excerpt.arrows[int(edge["id"])]
        ends = boxes[arrow.source], boxes[arrow.target]
        routes[arrow.source, arrow.target] = _route(edge.get("pos"), *ends)
    return Layout(
        _rectangle(placed["bb"]),
        dict(sorted(boxes.items())),
        routes,
        [outlines[index] for index in sorted(outlines)],
        excerpt.note,
    )


def _route(spline: str | None, source: Rectangle, target: Rectangle) -> Route:
    """Read "e,TIP CURVE...", or "s,TIP CURVE..." where the edge was turned round."""
    if spline is None:  # now and then Graphviz finds no way between the boxes, and says nothing
        start, tip = (source.centre[0], source.bottom), (target.centre[0], target.top)
        end = (tip[0], tip[1] - 8)
        return Route([start, (start[0], start[1] + 20), (end[0], end[1] - 20), end], tip)
    head, *words = spline.split()
    curve = [_point(word) for word in words]
    return Route(curve[::-1] if head.startswith("s") else curve, _point(head[2:]))


def _point(text: str) -> Point:
    x, y = text.split(",")
    return float(x), -float(y)  # Graphviz's y points up


def _rectangle(text: str) -> Rectangle:
    left, bottom, right, top = map(float, text.split(","))
    return Rectangle(left, -top, right, -bottom)
