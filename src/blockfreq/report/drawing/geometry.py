"""Rectangles, curves, and finding room for a label beside a curve.

Graphviz can make room for edge labels itself, but that takes it up to fifty times as long.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise, product
from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]

_CELL = 64  # the side of a square of the grid by which neighbours are found
_STRIDE = 7  # between the spots that are tried along a curve
_MAX_SPOTS = 28
_LONGEST_LEAD = 70
_MAX_AVOIDED_ARROWS = 100  # among more, a clear spot is seldom worth the search


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def around(centre: Point, width: float, height: float) -> Rectangle:
        x, y = centre
        return Rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @staticmethod
    def enclosing(parts: Iterable[Rectangle], margin: float) -> Rectangle:
        lefts, tops, rights, bottoms = zip(*parts, strict=True)
        return Rectangle(
            min(lefts) - margin, min(tops) - margin, max(rights) + margin, max(bottoms) + margin
        )

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def overlap(self, other: Rectangle) -> float:
        """Return the area that two rectangles share."""
        width = min(self.right, other.right) - max(self.left, other.left)
        if width <= 0:
            return 0
        return width * max(0, min(self.bottom, other.bottom) - max(self.top, other.top))


class Route(NamedTuple):
    """The way of an arrow, from its source to its target."""

    curve: list[Point]  # cubic Béziers that share their ends; the last ends at the arrow's head
    tip: Point


class Board:
    """What is in the way of a label: boxes, other labels, and other arrows."""

    def __init__(self, boxes: Iterable[Rectangle], routes: Collection[Route]) -> None:
        self._cells: dict[tuple[int, int], list[tuple[Rectangle, Route | None]]] = {}
        for box in boxes:
            self._take(box)
        for route in routes:
            self._take(Rectangle.around(route.tip, 12, 14))
            if len(routes) <= _MAX_AVOIDED_ARROWS:
                for point in _walk(route.curve):
                    self._take(Rectangle.around(point, 3, 3), route)

    def place(self, route: Route, spots: list[Point], width: float, height: float) -> Rectangle:
        """Take the first free spot for a route's label, or one beside it, or the least crowded."""
        best, least = Rectangle.around(route.tip, width, height), math.inf
        for shift, (x, y) in product((0, width / 2 - 2, 2 - width / 2), spots):
            spot = Rectangle.around((x + shift, y), width, height)
            crowding = sum(
                spot.overlap(other)
                for cell in _cells_of(spot)
                for other, owner in self._cells.get(cell, ())
                if owner is not route
            )
            if crowding < least:
                best, least = spot, crowding
            if not crowding:
                break
        self._take(best)
        return best

    def _take(self, rectangle: Rectangle, owner: Route | None = None) -> None:
        for cell in _cells_of(rectangle):
            self._cells.setdefault(cell, []).append((rectangle, owner))


def spots_along(curve: list[Point]) -> list[Point]:
    """Return places for a label, best first: near the start, but past the crowd that is there."""
    lead = min(_LONGEST_LEAD, math.dist(curve[0], curve[-1]) * 0.45)
    spots = islice(_walk(curve), _MAX_SPOTS)
    return sorted(spots, key=lambda spot: abs(math.dist(spot, curve[0]) - lead))


def _cells_of(rectangle: Rectangle) -> Iterable[tuple[int, int]]:
    left, top, right, bottom = (int(side // _CELL) for side in rectangle)
    return product(range(left, right + 1), range(top, bottom + 1))


def _walk(curve: list[Point]) -> Iterator[Point]:
    """Yield points of a curve, about `_STRIDE` apart."""
    for start in range(0, len(curve) - 1, 3):
        controls = curve[start : start + 4]
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = controls
        steps = math.ceil(sum(math.dist(*leg) for leg in pairwise(controls)) / _STRIDE)
        for step in range(1, steps + 1):
            t = step / steps
            a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            yield a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3
