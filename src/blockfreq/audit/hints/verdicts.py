"""Adding up each hint's counts over a program's modules, and judging it once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from blockfreq.audit.hints.copies import AMBIGUOUS, MERGED, UNCERTAINTIES
from blockfreq.audit.hints.counting import CHANGED, CopyCounts, ModuleHints, Occurrence
from blockfreq.audit.hints.findings import hint_findings, position_key
from blockfreq.audit.hints.missing import rank_conditions
from blockfreq.audit.hints.operands import OPERATORS
from blockfreq.audit.hints.records import (
    Condition,
    Counts,
    Guess,
    Hint,
    Hints,
    HintUse,
    IrPlace,
    Verdict,
    add_counts,
    min_hot_runs,
)
from blockfreq.ir.debug import Location
from blockfreq.profile.measurement import Profile
from blockfreq.program.linkage import Linkage

_MIN_COLD_CALL_HEAT = 0.05  # of a cold call that no test guards


def merge_hints(modules: Sequence[ModuleHints], profile: Profile | None, min_count: float) -> Hints:
    """Return the hints of a program, in which each inline function counts once."""
    by_key: dict[object, list[Occurrence]] = defaultdict(list)
    for occurrence in _prevailing(modules):
        by_key[occurrence.key].append(occurrence)
    workloads = [] if profile is None else list(profile.workloads)
    max_count = max((module.max_count for module in modules), default=0)
    hot_call = min_hot_runs(min_count, max_count, _MIN_COLD_CALL_HEAT)
    hints, conditions = [], []
    for group in by_key.values():
        if group[0].kind is not None:
            group = [_weigh_unguarded(occurrence, hot_call) for occurrence in group]
            hints.append(_judge(group, workloads, min_count))
        elif (condition := _condition(group, workloads)) is not None:
            conditions.append(condition)
    result = Hints(sorted(hints, key=_rank))
    result.workloads = workloads
    result.is_sampled = profile is not None and not profile.is_exact
    for condition in sorted(conditions, key=lambda each: -each.counts.runs):
        is_operand = condition.written.spelling in OPERATORS
        (result.operands if is_operand else result.conditions).append(condition)
    result.min_hot_runs = min_hot_runs(min_count, max_count)
    result.missing = rank_conditions(result)
    result.findings = hint_findings(result, min_count)
    return result


def _prevailing(modules: Sequence[ModuleHints]) -> Iterator[Occurrence]:
    """Yield the occurrences with the readings that count. Copies of a function share a record."""
    linkage = Linkage([module.hosts for module in modules])
    numbers = filter(linkage.prevails, range(len(linkage.functions)))
    kept = {(linkage.home[number], linkage.functions[number].name) for number in numbers}
    for home, module in enumerate(modules):
        for occurrence in module.occurrences:
            readings = [
                reading
                for reading in occurrence.readings
                if reading.host is None or (home, reading.host) in kept
            ]
            yield occurrence._replace(readings=readings)


def _weigh_unguarded(occurrence: Occurrence, hot_call: float) -> Occurrence:
    """Count a cold call that no test guards against its hint if it is hot, and else not at all."""
    if not occurrence.is_unguarded or _total(occurrence.readings).runs <= hot_call:
        return occurrence
    readings = [
        reading._replace(workloads={n: Counts(0, (c.runs,)) for n, c in reading.workloads.items()})
        for reading in occurrence.readings
        if reading.workloads is not None
    ]
    return occurrence._replace(readings=readings)


def _judge(group: Sequence[Occurrence], workloads: Sequence[str], min_count: float) -> Hint:
    first = next((each for each in group if each.is_compiled), group[0])
    assert first.kind is not None
    readings = _readings(group)
    lost = _why_lost(group)
    verdict, runs, hits, uncertainty = _outcome(group, bool(workloads), min_count)
    by_workload = {} if runs is None else _by_workload(readings, workloads)
    verdicts = {name: c.verdict(min_count, first.probability) for name, c in by_workload.items()}
    wrong_in = tuple(name for name in verdicts if verdicts[name] is Verdict.WRONG)
    holds = any(c.share > 0.5 and c.runs >= max(1, min_count) for c in by_workload.values())
    return Hint(
        first.written,
        first.kind,
        verdict,
        runs,
        hits,
        first.probability,
        lost,
        uncertainty,
        tuple(dict.fromkeys(other for reading in readings for other in reading.merged_with)),
        _uses(group, bool(workloads), min_count),
        by_workload,
        wrong_in if holds and not uncertainty else (),
        _guess(readings) if lost else None,
        max(each.estimated_runs for each in group),
        _busiest(readings, first.ir),
    )


def _why_lost(group: Sequence[Occurrence]) -> str:
    """Return a cause if the hint reaches a branch at none of its uses."""
    causes = [each.lost for each in group if each.is_compiled] or [max(e.lost for e in group)]
    return causes[0] if all(causes) else ""


def _outcome(
    group: Sequence[Occurrence], has_profile: bool, min_count: float
) -> tuple[Verdict, int | None, int | None, str]:
    """Return the verdict, the runs, the hits, and why those are uncertain or missing."""
    readings = _readings(group)
    if any(each.is_compiled for each in group):  # then uses that the compiler decides do not count
        readings = _readings(each for each in group if each.is_compiled or _is_ambiguous(each))
    counts = _total(readings)
    causes = {
        each.uncertainty for each in readings if each.workloads is None or _total([each]).runs
    }
    causes -= {""}
    verdict = counts.verdict(min_count, next(filter(None, (e.probability for e in group)), None))
    is_counted = has_profile and not (causes and all(each.workloads is None for each in readings))
    if (
        not has_profile
        or CHANGED in causes
        or (not is_counted and causes.isdisjoint(UNCERTAINTIES))
    ):
        verdict, is_counted = Verdict.UNMEASURED, False
    elif causes:
        verdict = Verdict.UNCERTAIN
    if _why_lost(group) and verdict is not Verdict.WRONG:
        verdict = Verdict.LOST
    cause = MERGED if MERGED in causes else min(causes, default="")
    return (
        (verdict, counts.runs, counts.hits, cause) if is_counted else (verdict, None, None, cause)
    )


def _is_ambiguous(occurrence: Occurrence) -> bool:
    return any(reading.uncertainty == AMBIGUOUS for reading in occurrence.readings)


def _uses(group: Sequence[Occurrence], has_profile: bool, min_count: float) -> list[HintUse]:
    """Return the uses of a macro, the inlined calls of a function, or a template's instances."""
    by_use: dict[tuple[Location | None, str], list[Occurrence]] = defaultdict(list)
    for occurrence in group:
        for readings in [[each] for each in occurrence.readings] or [[]]:
            use = readings[0].use if readings else occurrence.use
            place = use and use._replace(discriminator=0, subprogram=None, inlined_at=None)
            if occurrence.is_compiled:
                by_use[place, "" if use else occurrence.ir.function].append(
                    occurrence._replace(readings=readings)
                )
    if len(by_use) < 2 and not any(place for place, _ in by_use):
        return []
    uses = []
    for (place, function), own in by_use.items():
        verdict, runs, hits, _ = _outcome(own, has_profile, min_count)
        function = function or _busiest(_readings(own), own[0].ir).function
        uses.append(HintUse(place or own[0].written.location, function, verdict, runs, hits))
    return sorted(uses, key=lambda use: (position_key(use.location), use.function))


def _condition(group: Sequence[Occurrence], workloads: Sequence[str]) -> Condition | None:
    """Return a test that has no hint, unless it never ran or some of its runs are uncertain."""
    readings = _readings(group)
    _, runs, _, uncertainty = _outcome(group, True, 0)
    if not runs or uncertainty:
        return None
    ir = _busiest(readings, group[0].ir)
    counts, is_branch = _by_workload(readings, workloads), any(e.is_branch for e in readings)
    return Condition(group[0].written, counts, _guess(readings), ir, is_branch)


def _readings(group: Iterable[Occurrence]) -> list[CopyCounts]:
    return [reading for occurrence in group for reading in occurrence.readings]


def _total(readings: Iterable[CopyCounts]) -> Counts:
    return add_counts(c for reading in readings for c in (reading.workloads or {}).values())


def _by_workload(readings: Sequence[CopyCounts], workloads: Sequence[str]) -> dict[str, Counts]:
    counted = [reading.workloads for reading in readings if reading.workloads]
    return {name: add_counts(each.get(name, Counts()) for each in counted) for name in workloads}


def _guess(readings: Sequence[CopyCounts]) -> Guess | None:
    return max(readings, key=lambda each: _total([each]).runs).guess if readings else None


def _busiest(readings: Sequence[CopyCounts], default: IrPlace) -> IrPlace:
    placed = [reading for reading in readings if reading.ir.function]
    return max(placed, key=lambda each: _total([each]).runs).ir if placed else default


def _rank(hint: Hint) -> tuple[int, int, int, tuple[str, int, int]]:
    counts = hint.counts
    return (
        list(Verdict).index(hint.verdict),
        -counts.misses,
        -counts.runs,
        position_key(hint.location),
    )
