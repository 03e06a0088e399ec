"""Passing over the branches that are too cold for `check`, in IR that has no front end's beside it.

Such a branch is known by its place alone. So the runs of all its copies can be added up before
any is looked at, unless other modules may hold more of them.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from blockfreq.audit.hints.front_end import FrontEnd
from blockfreq.audit.hints.records import min_hot_runs
from blockfreq.audit.hints.runs import MeasuredFunction
from blockfreq.ir.module import Module
from blockfreq.source.locations import nearest_location, own_location

_Place: TypeAlias = tuple[str, object]  # the name of a file, and where in it


class Screen(NamedTuple):
    """Asks for only those conditions that can bear on a finding."""

    min_count: float
    is_alone: bool  # the job has no other module


def busy_tests(
    module: Module, fronts: Iterable[tuple[FrontEnd, MeasuredFunction]], screen: Screen
) -> dict[FrontEnd, list[int]]:
    """Return the tests that may run often enough to matter, with all their copies."""
    places: dict[tuple[FrontEnd, int], _Place] = {}
    runs: Counter[_Place] = Counter()
    max_count = 0
    for front, counted in fronts:
        body, counts = front.body, counted.total_counts
        max_count = max(max_count, counted.max_count)
        for test in front.tests:
            places[front, test] = place = _place_of(front, test)
            runs[place] += counts[body.block_of(test)] if counts else 0
    least = min_hot_runs(screen.min_count, max_count)
    private = os.path.basename(module.source_filename)
    busy: dict[FrontEnd, list[int]] = {}
    for (front, test), place in places.items():
        is_shared = not screen.is_alone and place[0] not in ("", private)
        if is_shared or runs[place] >= least:
            busy.setdefault(front, []).append(test)
    return busy


def _place_of(front: FrontEnd, test: int) -> _Place:
    """Two spellings of one file must add up, and two files of one name do no harm if they do."""
    at = own_location(nearest_location(front.function, front.body, test))
    return ("", front) if at is None else (at.file.rpartition("/")[2], (at.line, at.column))
