"""Where the parts of a picture go. Graphviz is given only sizes, never the user's text."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from blockfreq.report.drawing.geometry import Point, Rectangle, Spline
from blockfreq.report.drawing.graphviz import GraphvizJson, place_graphs
from blockfreq.report.drawing.heat_graph import Arc, HeatGraph, Node, nest
from blockfreq.report.drawing.labels import clip
from blockfreq.report.drawing.pruning import Subgraph, prune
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
    """A function to draw. Its graphs, such as a measurement and a guess, share one layout."""

    graphs: Sequence[HeatGraph]  # the first decides what is hot enough to draw
    wanted: Collection[int] = ()  # blocks to draw however cold they are
    max_blocks: int | None = None  # by default, as many as any picture may have


class Layout(NamedTuple):
    """In pixels, with y pointing down."""

    frame: Rectangle
    boxes: dict[int, Rectangle]  # by block
    splines: dict[tuple[int, int], Spline]  # by source and target
    clusters: list[Rectangle]  # as `HeatGraph.clusters` orders them
    note: str


def lay_out(requests: Sequence[LayoutRequest]) -> list[Layout | None]:
    """Return a layout for each request, or None where Graphviz fails even on a small part of it."""
    layouts: list[Layout | None] = [None] * len(requests)
    for divisor in (1, 10):
        subgraphs = {
            index: prune(graphs[0], (max_blocks or MAX_DRAWN_BLOCKS) // divisor, wanted)
            for index, (graphs, wanted, max_blocks) in enumerate(requests)
            if layouts[index] is None
        }
        inputs = [_dot_input(requests[index].graphs, part) for index, part in subgraphs.items()]
        for (index, subgraph), placed in zip(subgraphs.items(), place_graphs(inputs), strict=True):
            if placed is not None:
                layouts[index] = _read(placed, subgraph)
    return layouts


def text_width(text: str, size: float) -> float:
    """Return the width of a text in pixels. Monospaced fonts are all close to 0.6 em wide."""
    wide = 0 if text.isascii() else sum(east_asian_width(letter) in "WF" for letter in text)
    return (len(text) + wide) * size * 0.605


def _dot_input(graphs: Sequence[HeatGraph], subgraph: Subgraph) -> str:
    parts = ["digraph{", _STYLE]
    for block in subgraph.blocks:
        width, height = max(_size(graph.node(block)) for graph in graphs)
        parts.append(
            f"{block}[width={width / _POINTS_PER_INCH:.2f} height={height / _POINTS_PER_INCH:.2f}]"
        )
    for index, cluster, ends in nest(graphs[0].clusters(subgraph.blocks)):
        parts += [f"subgraph cluster{index}{{margin=20", *map(str, cluster.blocks), "}" * ends]
    parts += [_dot_edge(index, arc) for index, arc in enumerate(subgraph.arcs)]
    return " ".join([*parts, "}"])


def _dot_edge(index: int, arc: Arc) -> str:
    """Return an arc as DOT. Hot ones come out straight, and loop headers stay on top."""
    if arc.is_back:
        return f"{arc.target}->{arc.source}[id={index} dir=back]"
    weight = 1 + round(4 * arc.probability + 4 * arc.heat)
    return f"{arc.source}->{arc.target}[id={index} weight={weight}]"


def _size(node: Node) -> tuple[float, float]:
    top = text_width(f"{clip(node.name, NAME_LENGTH)}  {node.amount}", NAME_SIZE)
    bottom = text_width(clip(node.caption, CAPTION_LENGTH), CAPTION_SIZE)
    return max(top, bottom, 96) + 2 * PADDING, 42 if node.caption else 28


def _read(placed: GraphvizJson, subgraph: Subgraph) -> Layout:
    boxes: dict[int, Rectangle] = {}
    clusters: dict[int, Rectangle] = {}
    for item in placed["objects"]:
        if "pos" in item:
            width, height = (float(item[side]) * _POINTS_PER_INCH for side in ("width", "height"))
            boxes[int(item["name"])] = Rectangle.around(_point(item["pos"]), width, height)
        elif "bb" in item:
            clusters[int(item["name"].removeprefix("cluster"))] = _rectangle(item["bb"])
    splines = {}
    for edge in placed.get("edges", ()):
        arc = subgraph.arcs[int(edge["id"])]
        ends = boxes[arc.source], boxes[arc.target]
        splines[arc.source, arc.target] = _read_spline(edge.get("pos"), *ends)
    return Layout(
        _rectangle(placed["bb"]),
        dict(sorted(boxes.items())),
        splines,
        [clusters[index] for index in sorted(clusters)],
        subgraph.note,
    )


def _read_spline(text: str | None, source: Rectangle, target: Rectangle) -> Spline:
    """Read "e,TIP CURVE...", or "s,TIP CURVE..." where the edge was turned round."""
    if text is None:  # now and then Graphviz finds no path between the boxes, and says nothing
        start, tip = (source.centre[0], source.bottom), (target.centre[0], target.top)
        end = (tip[0], tip[1] - 8)
        return Spline([start, (start[0], start[1] + 20), (end[0], end[1] - 20), end], tip)
    head, *words = text.split()
    curve = [_point(word) for word in words]
    return Spline(curve[::-1] if head.startswith("s") else curve, _point(head[2:]))


def _point(text: str) -> Point:
    x, y = text.split(",")
    return float(x), -float(y)  # Graphviz's y points up


def _rectangle(text: str) -> Rectangle:
    left, bottom, right, top = map(float, text.split(","))
    return Rectangle(left, -top, right, -bottom)
