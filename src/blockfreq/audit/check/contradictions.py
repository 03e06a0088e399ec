"""Hints and heuristic guesses that a run contradicts.

A belief is wrong when it points the wrong way, not when it is merely too sure: `[[unlikely]]` says
0.05%, and is right about a test that holds 20% of the time. Inlining and templates copy a test,
but the user can only edit it once, so all its copies are added up before it is judged.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from blockfreq.audit.check.context import Check, CheckContext
from blockfreq.audit.check.lost_hints import LostHint
from blockfreq.audit.finding import Finding
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.demangle import demangle
from blockfreq.ir.instructions import Op, Trait
from blockfreq.predict.expect import lower_hints
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.profile.measurement import Measurement
from blockfreq.source.locations import nearest_location, own_location
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import format_share

_NO_BELIEF = (Reason.UNCONDITIONAL, Reason.UNIFORM, Reason.TIE, Reason.DEAD)
_FAVOURED_SHARE = 0.9  # of the likeliest way's probability, for a way to count as expected too
_MIN_GAP = 0.2  # between the believed share and the measured one
# Rules apply to every branch and claim little, so they must miss clearly, and in busier code.
_GUESS_MISS_SHARE = 2 / 3
_GUESS_COUNT_FACTOR = 10
# Shares of the hottest block's count, below which a guess or a cold call does not matter.
_GUESS_HEAT = 0.001
_COLD_CALL_HEAT = 0.05
_SELECT_OUTCOMES = ("the true value of a select", "the false value of a select")
_BLOCKS_SEARCHED = 64


class _Belief(NamedTuple):
    code: str
    holder: str  # the subject of the sentence
    remedy: str


_HINT = _Belief("wrong-hint", "The hint", "Reverse the hint or remove it")
_OLD_WEIGHTS = _Belief("wrong-guess", "The IR's own profile", "Build again with this profile")


class _Outcome(NamedTuple):
    name: str
    weight: float  # as believed
    taken: int  # as measured


class _Test(NamedTuple):
    instruction: int
    key: object  # that all copies of it share
    belief: _Belief
    outcomes: list[_Outcome]


class _Verdict(NamedTuple):
    """How one belief fared."""

    hits: int
    misses: int
    believed_misses: float  # the share that it gave to the ways that it does not expect
    belief: _Belief
    way: str  # the one to speak of
    is_way_expected: bool
    rival: str  # the unexpected way that was taken most
    where: Finding


class _Evidence(NamedTuple):
    """What one function's run says of the beliefs about it."""

    max_count: int
    verdicts: list[tuple[object, _Verdict]]  # each with a key for its test in the source
    cold_calls: list[tuple[_Belief, Finding]]


def _inspect(context: CheckContext) -> Iterator[_Evidence]:
    run = context.run
    if run is None:
        return
    assert run.block_counts is not None
    seen = Counter[object]()
    verdicts = []
    for test, key, belief, outcomes in chain(
        _branches(context, run, seen), _selects(context, run, seen)
    ):
        if (verdict := _judge(context, test, belief, outcomes)) is not None:
            verdicts.append((key, verdict))
    cold_calls = list(_usual_cold_calls(context, run.block_counts))
    yield _Evidence(max(run.block_counts), verdicts, cold_calls)


def _conclude(functions: list[_Evidence], min_count: float) -> Iterator[Finding]:
    max_count = max((function.max_count for function in functions), default=0)
    by_test: dict[object, list[_Verdict]] = defaultdict(list)
    for key, verdict in chain.from_iterable(function.verdicts for function in functions):
        by_test[key, verdict.belief].append(verdict)
    blamed: set[object] = set()  # beliefs, and the outcomes that they wronged
    for copies in by_test.values():
        hits, misses = sum(v.hits for v in copies), sum(v.misses for v in copies)
        worst = max(copies, key=lambda verdict: verdict.misses)
        if _is_wrong(worst, hits, misses, min_count, max_count):
            blamed |= {worst.belief, *((v.where.function, v.rival) for v in copies)}
            yield _describe(worst, hits + misses, misses, len(copies))
    least = max(_COLD_CALL_HEAT * max_count, min_count * _GUESS_COUNT_FACTOR)
    for belief, finding in chain.from_iterable(function.cold_calls for function in functions):
        outcome = finding.function, f"%{finding.block}"
        if finding.cost > least and blamed.isdisjoint([belief, outcome]):
            yield finding


def _branches(context: CheckContext, run: Measurement, seen: Counter[object]) -> Iterator[_Test]:
    counts, runs, body = run.edge_counts, run.block_counts, context.body
    assert counts is not None and runs is not None
    for block in range(body.cfg.block_count):
        if body.cfg.out_degree(block) < 2:
            continue
        key = _source_test(context, body.terminator(block), seen)
        if not runs[block]:
            continue
        edges = body.cfg.out_edges(block)
        weights = [context.guess.shares[edge] for edge in edges]
        if (found := context.facts.hint_branches.find(context.function, body, block)) is not None:
            hint, slot = found
            belief, weights = _lost_belief(hint), hint.weights(slot)
        elif context.reason[block] in _NO_BELIEF or context.is_guard(block):
            continue
        else:
            belief = _belief(context, block)
        if run.is_exact or _is_told_by_samples(body, block, run):
            # In file order, so that the body of an `if` comes first even if it was inverted.
            slots = sorted(zip(body.cfg.successors.of(block), weights, edges, strict=True))
            outcomes = [_Outcome(context.label(to), weight, counts[e]) for to, weight, e in slots]
            yield _Test(body.terminator(block), key, belief, outcomes)


def _selects(context: CheckContext, run: Measurement, seen: Counter[object]) -> Iterator[_Test]:
    """Yield the hinted selects. A small `if` has often become one, and taken its hint along."""
    body = context.body
    selects = [i for i in run.instruction_weights if body.opcode[i] == Op.SELECT]
    hinted = lower_hints(body).select_weights if selects else {}
    for select in selects:
        in_ir = parse_branch_weights(body.metadata(select, Attachment.PROF))
        is_hint = in_ir is not None and (in_ir.is_hint or context.guess.entry_count is None)
        weights = hinted.get(select, in_ir.weights if in_ir is not None and is_hint else [])
        if len(weights) == 2 and any(weights):
            outcomes = list(
                map(_Outcome, _SELECT_OUTCOMES, weights, run.instruction_weights[select])
            )
            yield _Test(select, _source_test(context, select, seen), _HINT, outcomes)


def _judge(
    context: CheckContext, test: int, belief: _Belief, outcomes: Sequence[_Outcome]
) -> _Verdict | None:
    """Return how a belief fared, or None for code that is all a library's and guesses in one."""
    where = context.finding(belief.code, test, "", 0)
    inner = nearest_location(context.function, context.body, test)
    if inner is not None and where.location is not None and is_library(inner):
        if belief.code != _HINT.code or is_library(where.location):
            return None
        holder = f"{belief.holder} that is inlined from {inner.file.rpartition('/')[2]}"
        belief = _Belief(belief.code, holder, "Build with the profile, which overrides it")
    return _verdict(belief, where, outcomes)


def _is_wrong(verdict: _Verdict, hits: int, misses: int, min_count: float, max_count: int) -> bool:
    total = hits + misses
    if misses <= hits or misses / total - verdict.believed_misses < _MIN_GAP:
        return False
    if verdict.belief.code == _HINT.code:
        return total >= min_count
    least = max(min_count * _GUESS_COUNT_FACTOR, _GUESS_HEAT * max_count)
    return total >= least and misses >= _GUESS_MISS_SHARE * total


def _usual_cold_calls(
    context: CheckContext, counts: list[int]
) -> Iterator[tuple[_Belief, Finding]]:
    """Yield the cold calls that code makes as a matter of course, which contradict no branch."""
    loops = context.cfg.loops()
    for block, runs in enumerate(counts):
        start = 0 if loops.innermost[block] == NONE else loops.header[loops.innermost[block]]
        if 2 * runs <= counts[start] or "cold" in context.function.attributes:
            continue
        for call in _cold_calls(context.body, block):
            belief = _cold_belief(context.body, call)
            message = (
                f"{belief.holder} says that this call is rare, but it ran {runs:,} times in "
                f"{counts[start]:,} {'trips of its loop' if start else 'calls of its function'}. "
                f"{belief.remedy}."
            )
            finding = context.finding(belief.code, call, message, runs)
            if finding.location is None or not is_library(finding.location):
                yield belief, finding


def _verdict(belief: _Belief, where: Finding, ways: Sequence[_Outcome]) -> _Verdict | None:
    """Return None if the belief expects every way alike. Cases of a switch may share a way."""
    likeliest = max(way.weight for way in ways)
    expected = {way.name for way in ways if way.weight >= _FAVOURED_SHARE * likeliest}
    taken: Counter[str] = Counter()
    for way in ways:
        taken[way.name] += way.taken
    others = [name for name in taken if name not in expected]
    if not others:
        return None
    rival = max(others, key=taken.__getitem__)
    misses = sum(taken[name] for name in others)
    if len(taken) == 2:
        shown = ways[0].name
    elif any(taken[name] >= taken[rival] for name in expected):
        shown, misses = rival, 0  # an expected case need not win outright, only lead
    else:
        shown = rival if len(others) == 1 else f"{rival} and the other unexpected ways"
    believed = sum(way.weight for way in ways if way.name not in expected)
    believed /= sum(way.weight for way in ways)
    hits = taken.total() - misses
    return _Verdict(hits, misses, believed, belief, shown, shown in expected, rival, where)


def _source_test(context: CheckContext, instruction: int, seen: Counter[object]) -> object:
    """Return a key that the copies of one test share. A macro's tests all have one position."""
    location = nearest_location(context.function, context.body, instruction)
    if location is None:
        module = context.function.module
        return None if module is None else module.path, context.function.name, instruction
    seen[location] += 1
    own = own_location(location) or location
    places = [(at.directory, at.file, at.line, at.column) for at in (own, location)]
    return *places, seen[location]


def _belief(context: CheckContext, block: int) -> _Belief:
    reason = context.reason[block]
    if reason is Reason.METADATA and context.guess.entry_count is not None:
        return _OLD_WEIGHTS
    if reason in (Reason.HINT, Reason.METADATA):
        return _HINT
    if reason is Reason.COLD and (call := _nearest_cold_call(context, block)) is not None:
        return _cold_belief(context.body, call)
    holder = f"LLVM's `{reason}` rule ({reason.explanation})"
    return _Belief("wrong-guess", holder, "Build with the profile, or add a hint")


def _lost_belief(hint: LostHint) -> _Belief:
    inside = "" if hint.wrapper is None else f" in {demangle(hint.wrapper, parameters=False)}"
    remedy = "Reverse it or remove it. As written it also reaches no branch, so LLVM ignores it"
    return _Belief(_HINT.code, f"The hint{inside}", remedy)


def _cold_belief(body: Body, call: int) -> _Belief:
    name = demangle(body.callee_name(call), parameters=False) or "the callee"
    return _Belief(_HINT.code, f"The `cold` attribute of {name}", "Remove the attribute")


def _cold_calls(body: Body, block: int) -> list[int]:
    both = Trait.COLD | Trait.NORETURN
    return [i for i in body.instructions(block) if body.traits[i] & both == Trait.COLD]


def _nearest_cold_call(context: CheckContext, block: int) -> int | None:
    cfg = context.cfg
    pending = [cfg.target[min(cfg.out_edges(block), key=context.guess.shares.__getitem__)]]
    for reached in pending:
        if calls := _cold_calls(context.body, reached):
            return calls[0]
        if len(pending) < _BLOCKS_SEARCHED:
            pending += [way for way in cfg.successors.of(reached) if way not in pending]
    return None


def _is_told_by_samples(body: Body, block: int, measurement: Measurement) -> bool:
    """Inference fills in the counts of ways that have no samples, or no line, of their own."""
    assert measurement.sampled is not None and measurement.edge_counts is not None
    cfg = body.cfg
    busiest = cfg.target[max(cfg.out_edges(block), key=measurement.edge_counts.__getitem__)]
    places = [body.branch_location(block), *map(body.block_location, cfg.successors.of(block))]
    lines = [None if at is None else (at.line, at.discriminator) for at in places]
    return bool(measurement.sampled[busiest]) and len(set(lines)) == len(lines)


def _describe(worst: _Verdict, total: int, misses: int, copies: int) -> Finding:
    believed, taken = worst.believed_misses, misses
    if worst.is_way_expected:
        believed, taken = 1 - believed, total - misses
    over = f" over {copies} copies" if copies > 1 else ""
    message = (
        f"{worst.belief.holder} gives {format_share(believed)} to {worst.way}, but the "
        f"run went there {format_share(taken / total)} of the time ({taken:,} of {total:,}{over}). "
        f"{worst.belief.remedy}."
    )
    return worst.where._replace(message=message, cost=misses)


CHECK = Check(
    {
        "wrong-hint": "the run contradicts __builtin_expect, [[likely]] or cold",
        "wrong-guess": "the run contradicts one of LLVM's heuristics",
    },
    _inspect,
    _conclude,
)
