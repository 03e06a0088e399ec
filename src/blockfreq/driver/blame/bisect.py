"""Searching a pipeline for the passes at fault, with as few dumps as will do.

A dump costs as much as the module is large, and most runs of a pass change nothing. So the
pipeline is cut into ranges, with a few evident changes to a function in each, and only their
ends are compared. A range with a fault is cut again, until one pass is left. A small module is
simply dumped after every pass.

Known flaw: in a large module, two faults in one range that cancel are not seen.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from blockfreq.audit.compare.passes import PROFILE_LOADERS
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.compare.versions import Version, read_version
from blockfreq.toolchain.opt import Opt, PassRun, functions_in

# How much opt may print before the first round stops dumping after each pass, and after each
# evident change.
_BYTES_FOR_EVERY_PASS = 2**22
_BYTES_FOR_EVERY_CHANGE = 2**27
_MAX_CHANGES_IN_RANGE = 4
_PARTS_OF_RANGE = 8


class JudgedModule(NamedTuple):
    """A module in its pipeline, and what the rules have found."""

    opt: Opt
    verifier: PassVerifier


class _Range(NamedTuple):
    runs: list[PassRun]  # with no gap in their numbers
    names: list[str] | None  # the functions to compare, or None for all


def search_passes(opt: Opt, verifier: PassVerifier) -> None:
    """Give the verifier each fault, with the run of a pass that it is down to."""
    start = read_version(opt.start, opt.name)
    verifier.register(start)
    ranges = _first_ranges(opt.runs, len(opt.start), verifier)
    while ranges:
        faulty = []
        for (runs, names), old, new in _ends(ranges, opt, start):
            faults = verifier.compare(old, new, names, [run.name for run in runs])
            if len(runs) == 1:
                verifier.record(faults, runs[0].number, start.module.path)
            elif faults:
                # An entry count goes wrong by what happens to other functions.
                is_local = all(fault.finding.code != "entry-count-wrong" for fault in faults)
                harmed = list(dict.fromkeys(fault.finding.function for fault in faults))
                faulty += _split(runs, harmed if is_local else names)
        ranges = faulty


def _ends(
    ranges: list[_Range], opt: Opt, start: Version
) -> Iterator[tuple[_Range, Version, Version]]:
    """Yield each range with the module before and after it. Two are in memory at a time."""
    ending_at = {part.runs[-1].number: part for part in ranges}
    numbers = {*ending_at, *(part.runs[0].number - 1 for part in ranges)} - {0}
    old = start
    for number, ir in opt.modules_after(sorted(numbers)):
        new = read_version(ir, f"{start.module.path} after pass {number}")
        if number in ending_at:
            yield ending_at[number], old, new
        old = new


def _first_ranges(runs: list[PassRun], size: int, verifier: PassVerifier) -> list[_Range]:
    if len(runs) * size <= _BYTES_FOR_EVERY_PASS:
        return [_range([run]) for run in runs]
    loads = any(run.name.startswith(("PGOInstrumentationUse", "Sample")) for run in runs)
    changed = [_changed_functions(run, verifier, loads) for run in runs]
    dumped = sum(map(bool, changed)) * size
    most = min(math.ceil(dumped / _BYTES_FOR_EVERY_CHANGE), _MAX_CHANGES_IN_RANGE)
    cuts = {0, len(runs)}
    changes: Counter[str] = Counter()
    for index, (run, names) in enumerate(zip(runs, changed, strict=True)):
        changes.update(names)
        if run.name in PROFILE_LOADERS and run.unit == "[module]":
            cuts |= {index, index + 1}
        if any(changes[name] >= most for name in names):
            cuts.add(index + 1)
            changes.clear()
    return [_range(runs[first:end]) for first, end in pairwise(sorted(cuts))]


def _changed_functions(run: PassRun, verifier: PassVerifier, loads_profile: bool) -> list[str]:
    """Return those that the run evidently changed, and that are worth a dump."""
    if not run.shows_change:
        return []
    names = functions_in(run.unit)
    if names is None:
        return [run.unit]
    return [name for name in names if loads_profile or verifier.skip_reasons.get(name) == ""]


def _range(runs: list[PassRun]) -> _Range:
    names: dict[str, None] = {}
    for run in runs:
        touched = functions_in(run.unit)
        if touched is None:
            return _Range(runs, None)
        names |= dict.fromkeys(touched)
    return _Range(runs, list(names))


def _split(runs: list[PassRun], names: list[str] | None) -> list[_Range]:
    """Set apart each run that evidently changed one of the functions, or else cut evenly."""
    touches = [
        names is None or not set(functions_in(run.unit) or names).isdisjoint(names) for run in runs
    ]
    own = [index for index, touch in enumerate(touches) if touch]
    evident = [index for index in own if runs[index].shows_change]
    if len(own) == 1 or 0 < len(evident) <= 2 * _PARTS_OF_RANGE:
        cuts = {cut for index in evident or own for cut in (index, index + 1)}
    else:
        cuts = set(own[:: math.ceil(len(own) / _PARTS_OF_RANGE)])
    parts = pairwise(sorted({0, len(runs), *cuts}))
    return [
        _Range(runs[first:end], names) if names else _range(runs[first:end])
        for first, end in parts
        if any(touches[first:end])
    ]
