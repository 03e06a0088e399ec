"""Searching a pipeline for the passes at fault, with as few dumps as will do.

A dump costs as much as the module is large, and most runs of a pass change nothing. So the
pipeline is cut into stretches, with a few evident changes to a function in each, and only their
ends are compared. A stretch with a fault is cut again, until one pass is left. A small module is
simply dumped after every pass.

Known flaw: in a large module, two faults in one stretch that cancel are not seen.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from blockfreq.audit.compare.verifier import PROFILE_LOADERS, PassVerifier
from blockfreq.audit.compare.versions import Version, read_version
from blockfreq.driver.blame.dumps import whole_module
from blockfreq.toolchain.opt import Opt, PassRun, functions_in

# How much opt may print before the first round stops dumping after each pass, and after each
# evident change.
_BYTES_FOR_EVERY_PASS = 2**22
_BYTES_FOR_EVERY_CHANGE = 2**29
_MAX_CHANGES_IN_STRETCH = 4
_PARTS_OF_STRETCH = 4


class _Stretch(NamedTuple):
    runs: list[PassRun]  # with no gap in their numbers
    names: list[str] | None  # the functions to compare, or None for all


def search_passes(opt: Opt, start: Version, judge: PassVerifier) -> None:
    """Give the judge each fault, with the run of a pass that it is down to."""
    judge.register(start)
    stretches = _first_stretches(opt.list_runs(), opt.size, judge)
    while stretches:
        faulty = []
        for (runs, names), old, new in _ends(stretches, opt, start):
            faults = judge.compare(old, new, names, runs[0].name if len(runs) == 1 else "")
            if len(runs) == 1:
                judge.record(faults, runs[0].number, start.module.path)
            elif faults:
                faulty += _split(runs, list(dict.fromkeys(f.finding.function for f in faults)))
        stretches = faulty


def _ends(
    stretches: list[_Stretch], opt: Opt, start: Version
) -> Iterator[tuple[_Stretch, Version, Version]]:
    """Yield each stretch with the module before and after it. Two are in memory at a time."""
    ending_at = {stretch.runs[-1].number: stretch for stretch in stretches}
    numbers = {*ending_at, *(stretch.runs[0].number - 1 for stretch in stretches)} - {0}
    old = start
    for number, ir in opt.modules_after(sorted(numbers)):
        new = read_version(whole_module(ir), f"{start.module.path} after pass {number}")
        if number in ending_at:
            yield ending_at[number], old, new
        old = new


def _first_stretches(runs: list[PassRun], size: int, judge: PassVerifier) -> list[_Stretch]:
    if len(runs) * size <= _BYTES_FOR_EVERY_PASS:
        return [_stretch([run]) for run in runs]
    loads = any(run.name.startswith(("PGO", "Sample")) for run in runs)
    changed = [_changed_functions(run, judge, loads) for run in runs]
    dumped = sum(map(bool, changed)) * size
    most = min(math.ceil(dumped / _BYTES_FOR_EVERY_CHANGE), _MAX_CHANGES_IN_STRETCH)
    cuts = {0, len(runs)}
    changes: Counter[str] = Counter()
    for index, (run, names) in enumerate(zip(runs, changed, strict=True)):
        changes.update(names)
        if run.name in PROFILE_LOADERS and run.unit == "[module]":
            cuts |= {index, index + 1}
        if any(changes[name] >= most for name in names):
            cuts.add(index + 1)
            changes.clear()
    return [_stretch(runs[first:end]) for first, end in pairwise(sorted(cuts))]


def _changed_functions(run: PassRun, judge: PassVerifier, loads_profile: bool) -> list[str]:
    """Return those that the run evidently changed, and that are worth a dump."""
    if not run.shows_change:
        return []
    names = functions_in(run.unit)
    if names is None:
        return [run.unit]
    return [name for name in names if loads_profile or judge.skip_reasons.get(name) == ""]


def _stretch(runs: list[PassRun]) -> _Stretch:
    names: dict[str, None] = {}
    for run in runs:
        touched = functions_in(run.unit)
        if touched is None:
            return _Stretch(runs, None)
        names |= dict.fromkeys(touched)
    return _Stretch(runs, list(names))


def _split(runs: list[PassRun], names: list[str]) -> list[_Stretch]:
    """Set apart each run that evidently changed one of the functions, or else cut evenly."""
    touches = [not set(functions_in(run.unit) or names).isdisjoint(names) for run in runs]
    own = [index for index, touch in enumerate(touches) if touch]
    evident = [index for index in own if runs[index].shows_change]
    if len(own) == 1 or 0 < len(evident) <= 2 * _PARTS_OF_STRETCH:
        cuts = {cut for index in evident or own for cut in (index, index + 1)}
    else:
        cuts = set(own[:: math.ceil(len(own) / _PARTS_OF_STRETCH)])
    parts = pairwise(sorted({0, len(runs), *cuts}))
    return [_Stretch(runs[first:end], names) for first, end in parts if any(touches[first:end])]
