"""Searching a pipeline for the passes at fault, with as few dumps as will do.

opt prints weights only with the whole module, so a dump costs as much as the module is large, and
each round of dumps costs a run of the pipeline. So the pipeline is cut into ranges, and only their
ends are compared. A range with a fault is cut again, until one pass is left. The cuts go by the
runs that reshape a function's graph, since those make most faults, but every run lies in a range.
A small module is simply dumped after every pass.

Known flaw: in a large module, a fault is not seen if another change in its range cancels it, or
excuses it as a proof does.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import pairwise
from typing import NamedTuple

from blockfreq.audit.compare.passes import INLINERS, PROFILE_LOADERS
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.compare.versions import Version, read_version
from blockfreq.toolchain.opt import WHOLE_MODULE, Opt, PassRun, functions_in

# How much opt may print before the first round stops dumping after each pass, and after each
# evident change.
_BYTES_FOR_EVERY_PASS = 2**22
_BYTES_FOR_EVERY_CHANGE = 2**24
_FIRST_RANGES = 40  # about; a dump costs a twentieth of the pipeline, whatever the module's size
_MAX_RESHAPINGS = 12  # of one function in one range, beyond which faults begin to hide each other
_MAX_SET_APART = 4  # runs of one range, at two dumps each
_PARTS_OF_RANGE = 12
_MAX_KEPT_BYTES = 2**26  # of the ends of faulty ranges, which the next round needs again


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
    known = {0: start}  # by the run that each follows
    while ranges:
        faulty: list[_Range] = []
        kept = {0: start}
        for (runs, names), old, new in _ends(ranges, opt, known):
            faults = verifier.compare(old, new, names, [run.name for run in runs])
            if len(runs) == 1:
                verifier.record(faults, runs[0].number, start.module.path)
            elif faults:
                # An entry count goes wrong by what happens to other functions.
                is_local = all(fault.finding.code != "entry-count-wrong" for fault in faults)
                harmed = list(dict.fromkeys(fault.finding.function for fault in faults))
                faulty += _split(runs, harmed if is_local else names)
                if len(kept) * len(opt.start) < _MAX_KEPT_BYTES:
                    kept |= {runs[0].number - 1: old, runs[-1].number: new}
        ranges, known = faulty, kept


def _ends(
    ranges: list[_Range], opt: Opt, known: dict[int, Version]
) -> Iterator[tuple[_Range, Version, Version]]:
    """Yield each range with the module before and after it. Those not `known` are dumped."""
    ending_at = {part.runs[-1].number: part for part in ranges}
    numbers = {*ending_at, *(part.runs[0].number - 1 for part in ranges)}
    dumped = (
        (number, read_version(ir, f"{opt.name} after pass {number}"))
        for number, ir in opt.modules_after(numbers - known.keys())
    )
    versions = merge(sorted(known.items()), dumped)
    for (_, old), (number, new) in pairwise(versions):
        if number in ending_at:
            yield ending_at[number], old, new


def _first_ranges(runs: list[PassRun], size: int, verifier: PassVerifier) -> list[_Range]:
    if len(runs) * size <= _BYTES_FOR_EVERY_PASS:
        return [_range([run]) for run in runs]
    loads = any(run.name.startswith(("PGOInstrumentationUse", "Sample")) for run in runs)
    judged = [_judged_functions(run, verifier, loads) for run in runs]
    changes = [at for at in range(len(runs)) if judged[at]]
    cuts = {0, len(runs)}
    if len(changes) * size <= _BYTES_FOR_EVERY_CHANGE:
        cuts.update(at + 1 for at in changes)
    most = min(sum(_reshapes(runs[at]) for at in changes) / _FIRST_RANGES, _MAX_RESHAPINGS)
    reshapings: Counter[str] = Counter()  # since the last cut
    for at, run in enumerate(runs):
        if _must_stand_alone(run, judged[at]):
            cuts |= {at, at + 1}
        # A callee must be judged before the inliner empties it.
        if run.name in INLINERS and run.shows_change and reshapings:
            cuts.add(at)
        if at in cuts:
            reshapings.clear()
        if _reshapes(run):
            reshapings.update(judged[at])
            if any(reshapings[name] >= most for name in judged[at]):
                cuts.add(at + 1)
    return [_range(runs[first:end]) for first, end in pairwise(sorted(cuts))]


def _must_stand_alone(run: PassRun, judged: list[str]) -> bool:
    """Tell whether a run loads a profile, or moves an entry count, which inlining would excuse."""
    if run.name in PROFILE_LOADERS:
        return run.unit == WHOLE_MODULE
    return run.name == "TailCallElimPass" and run.shows_new_graph and bool(judged)


def _reshapes(run: PassRun) -> bool:
    """Tell whether a run is likely to have changed a function's graph."""
    return run.shows_new_graph or (run.shows_change and run.loop_header is not None)


def _judged_functions(run: PassRun, verifier: PassVerifier, loads_profile: bool) -> list[str]:
    """Return those that a run may have changed, and that are worth a dump."""
    if not (run.shows_change or _reshapes(run)):
        return []
    names = functions_in(run.unit)
    if names is None:
        return [run.unit]
    return [name for name in names if loads_profile or verifier.skip_reasons.get(name) == ""]


def _range(runs: list[PassRun]) -> _Range:
    names: dict[str, None] = {}
    for unit in dict.fromkeys(run.unit for run in runs):
        touched = functions_in(unit)
        if touched is None:
            return _Range(runs, None)
        names |= dict.fromkeys(touched)
    return _Range(runs, list(names))


def _split(runs: list[PassRun], names: list[str] | None) -> list[_Range]:
    """Cut a range by the runs that are most likely to have harmed these functions.

    A few are each set apart, which ends the search if one is at fault. More are shared out evenly.
    """
    touches = [
        names is None or not set(functions_in(run.unit) or names).isdisjoint(names) for run in runs
    ]
    own = [index for index, touch in enumerate(touches) if touch]
    likely = (
        [index for index in own if _reshapes(runs[index])]
        or [index for index in own if runs[index].shows_change]
        or own
    )
    if len(likely) <= _MAX_SET_APART:
        cuts = {cut for index in likely for cut in (index, index + 1)}
    else:
        cuts = {index + 1 for index in likely[:: math.ceil(len(likely) / _PARTS_OF_RANGE)]}
    parts = pairwise(sorted({0, len(runs), *cuts}))
    return [
        _Range(runs[first:end], names) if names else _range(runs[first:end])
        for first, end in parts
        if any(touches[first:end])
    ]
