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
_STRIDE = 7  # between the positions that are tried along a curve
_MAX_POSITIONS = 28
_MAX_LEAD = 70
_MAX_AVOIDED_ARCS = 100  # among more, a clear position is seldom worth the search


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


class Spline(NamedTuple):
    """The curve of an arc, from its source to its target."""

    curve: list[Point]  # cubic Béziers that share their ends; the last ends at the arc's head
    tip: Point


class LabelPlacer:
    """Places each label where it overlaps no node, no other label and no other arc."""

    def __init__(self, boxes: Iterable[Rectangle], splines: Collection[Spline]) -> None:
        self._cells: dict[tuple[int, int], list[tuple[Rectangle, Spline | None]]] = {}
        for box in boxes:
            self._take(box)
        for spline in splines:
            self._take(Rectangle.around(spline.tip, 12, 14))
            if len(splines) <= _MAX_AVOIDED_ARCS:
                for point in _walk(spline.curve):
                    self._take(Rectangle.around(point, 3, 3), spline)

    def place(
        self, spline: Spline, positions: list[Point], width: float, height: float
    ) -> Rectangle:
        """Return and reserve the first free position for a label, or else the least crowded."""
        best, least = Rectangle.around(spline.tip, width, height), math.inf
        for shift, (x, y) in product((0, width / 2 - 2, 2 - width / 2), positions):
            position = Rectangle.around((x + shift, y), width, height)
            crowding = sum(
                position.overlap(other)
                for cell in _cells_of(position)
                for other, owner in self._cells.get(cell, ())
                if owner is not spline
            )
            if crowding < least:
                best, least = position, crowding
            if not crowding:
                break
        self._take(best)
        return best

    def _take(self, rectangle: Rectangle, owner: Spline | None = None) -> None:
        for cell in _cells_of(rectangle):
            self._cells.setdefault(cell, []).append((rectangle, owner))


def label_positions(curve: list[Point]) -> list[Point]:
    """Return places for a label, best first: near the start, but past the crowd that is there."""
    lead = min(_MAX_LEAD, math.dist(curve[0], curve[-1]) * 0.45)
    positions = islice(_walk(curve), _MAX_POSITIONS)
    return sorted(positions, key=lambda position: abs(math.dist(position, curve[0]) - lead))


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
