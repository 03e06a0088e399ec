"""Checks of `!prof` metadata: that it is well formed, is there, and agrees with itself.

Branch weights are ratios, so the flow that they give balances whatever they are. But the counts on
calls and in value profiles are absolute, and must agree with the entry count times the frequency.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

from blockfreq.audit.check.context import Check, CheckContext
from blockfreq.audit.finding import Finding
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Attachment, Metadata
from blockfreq.ir.instructions import OPCODE_NAMES, Op
from blockfreq.numeric.digits import U64_MAX
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.support.formatting import format_amount, format_share

_BRANCHES = (Op.BR, Op.SWITCH, Op.INDIRECTBR)
_CALLS = (Op.CALL, Op.INVOKE, Op.CALLBR)
_OTHER_TAGS = ("VP", "unknown")  # "unknown" is how a pass says that it could not know
_LARGEST_WEIGHT = 2**32 - 1
# Inlining and cloning scale counts by rounded ratios, and samples are rougher still.
_AGREEING_RATIO = 1.5
_AGREEING_SAMPLE_RATIO = 3.0
_NOISE_DEVIATIONS = 3
_REGENERATE = "Mend the pass or the tool that wrote them"


def _inspect(context: CheckContext) -> Iterator[Finding]:
    body = context.body
    if not body.has_attachments and not context.function.entry_count:
        return
    min_count, is_sampled = context.facts.min_count, context.facts.has_sampled_weights
    counts = _Counts(context, min_count, is_sampled)
    for instruction in body.find_opcodes(*range(Op.LAST_TERMINATOR + 1), Op.CALL, Op.SELECT):
        opcode = int(body.opcode[instruction])
        prof = body.metadata(instruction, Attachment.PROF)
        if prof is None:
            if opcode in _BRANCHES and context.guess.entry_count:
                yield from _missing(context, instruction, min_count if is_sampled else 0.5)
            continue
        fault = _fault(context, instruction, prof)
        if fault:
            block = body.block_of(instruction)
            message = f"The !prof of this `{OPCODE_NAMES[opcode]}` is malformed: {fault}. "
            message += "Mend the pass or the tool that wrote it."
            yield context.finding("weights-malformed", instruction, message, _cost(context, block))
        elif prof[0] == "VP":
            yield from counts.check_values(instruction, prof)
        elif (found := parse_branch_weights(prof)) is not None:
            if len(found.weights) > 1 and not any(found.weights):
                yield from _all_zero(context, instruction)
            elif opcode in _CALLS and len(found.weights) == 1 and not found.is_hint:
                yield from counts.check_call(instruction, found.weights[0])


def _fault(context: CheckContext, instruction: int, prof: Metadata) -> str:
    body = context.body
    opcode = body.opcode[instruction]
    found = parse_branch_weights(prof)
    if found is None:
        if not prof or prof[0] not in _OTHER_TAGS:
            return 'it does not begin with "branch_weights"'
        if prof[0] == "VP" and opcode not in _CALLS:
            return "a value profile belongs on a call"
        is_whole = len(prof) >= 3 and len(prof) % 2 and all(isinstance(n, int) for n in prof[1:])
        return (
            "" if prof[0] != "VP" or is_whole else "expected a kind, a total and pairs of numbers"
        )
    if found.fault:
        return found.fault
    for weight in prof:
        if isinstance(weight, int) and not -(2**31) <= weight <= _LARGEST_WEIGHT:
            return f"the weight {weight:,} does not fit in 32 bits"
    if opcode in (Op.CALL, Op.SELECT):
        needed = 1 if opcode == Op.CALL else 2
    else:
        needed = context.cfg.out_degree(body.block_of(instruction))
    if len(found.weights) == needed or (opcode == Op.INVOKE and len(found.weights) == 1):
        return ""
    given = "1 weight" if len(found.weights) == 1 else f"{len(found.weights)} weights"
    return f"it has {given} and needs {needed}"


def _cost(context: CheckContext, block: int) -> float:
    """An endless loop has no count but LLVM's."""
    runs = context.runs(block)
    return runs if math.isfinite(runs) else context.in_all(context.guess.frequencies.freq[block])


def _all_zero(context: CheckContext, instruction: int) -> Iterator[Finding]:
    runs = _cost(context, context.body.block_of(instruction))
    if runs:
        per_call = " per call" if context.guess.entry_count is None else ""
        message = (
            f"All weights here are 0, yet the block runs {format_amount(runs)} times{per_call}, "
            f"so LLVM splits it evenly. {_REGENERATE}; scaling counts down must not round them all "
            "away."
        )
        yield context.finding("weights-zero", instruction, message, runs)


def _missing(context: CheckContext, branch: int, least_runs: float) -> Iterator[Finding]:
    """LLVM leaves a branch that never ran without weights, so only one that runs is at fault."""
    body, cfg = context.body, context.cfg
    block = body.block_of(branch)
    ways = {cfg.target[edge] for edge in cfg.out_edges(block)}
    ways = {way for way in ways if body.opcode[body.first_instruction[way]] != Op.UNREACHABLE}
    if len(ways) < 2 or body.decode(branch).operands[0].is_constant():
        return
    runs = _cost(context, block)
    if runs >= least_runs:
        shares = context.guess.shares
        edge = max(cfg.out_edges(block), key=shares.__getitem__)
        message = (
            f"This branch runs about {format_amount(runs)} times in a profiled function but has no "
            f"weights, so LLVM guesses {format_share(shares[edge])} for "
            f"{context.label(cfg.target[edge])}. "
            "`blockfreq blame` finds the pass that dropped them."
        )
        yield context.finding("weights-missing", branch, message, runs)


class _Counts:
    """Holds the absolute counts in a function against those that its weights give."""

    def __init__(self, context: CheckContext, min_count: float, is_sampled: bool) -> None:
        self._context = context
        self._min_count = min_count
        self._is_sampled = is_sampled
        self._ratio = _AGREEING_SAMPLE_RATIO if is_sampled else _AGREEING_RATIO

    def check_call(self, call: int, count: int) -> Iterator[Finding]:
        claim = f"The call of {self._callee(call)} carries the count {count:,}"
        yield from self._compare("call-count-mismatch", call, count, _LARGEST_WEIGHT, claim)

    def check_values(self, call: int, prof: Metadata) -> Iterator[Finding]:
        _, total, *pairs = (item & U64_MAX for item in prof[1:] if isinstance(item, int))
        # The largest count only marks a target as promoted already.
        listed = sum(count for count in pairs[1::2] if count != U64_MAX)
        # Scaling may round each value up. Samples give a total that is only an estimate.
        slack = max(self._min_count, total / 100) if self._is_sampled else len(pairs) // 2
        if listed - total > slack:
            message = (
                f"The values of this value profile add up to {listed:,}, which is more than its "
                f"total of {total:,}. {_REGENERATE}."
            )
            yield self._context.finding("value-count-mismatch", call, message, listed - total)
        elif total or U64_MAX not in pairs[1::2]:
            claim = f"The value profile on the call of {self._callee(call)} counts {total:,} calls"
            yield from self._compare("value-count-mismatch", call, total, U64_MAX, claim)

    def _compare(self, code: str, call: int, count: int, cap: int, claim: str) -> Iterator[Finding]:
        context = self._context
        calls = context.guess.entry_count
        block = context.body.block_of(call)
        if calls is None or context.cfg.order().rank[block] == NONE:
            return
        runs = context.runs(block)
        if math.isinf(runs) or self._agree(count, min(runs, cap)):
            return
        bound = ""
        if calls and self._rests_on_a_guess(block):
            if self._is_in_cycle(block) or count < calls or self._agree(count, calls):
                return
            runs, bound = calls, "at most "
        message = (
            f"{claim}, but by the entry count and the branch weights its block runs {bound}"
            f"{format_amount(runs)} times. A pass that copies code or moves a branch must "
            "scale both."
        )
        yield context.finding(code, call, message, abs(count - runs))

    def _agree(self, one: float, other: float) -> bool:
        low, high = sorted((one, other))
        noise = max(self._min_count, _NOISE_DEVIATIONS * math.sqrt(high))
        return high <= self._ratio * low or high - low < noise

    def _callee(self, call: int) -> str:
        name = self._context.body.callee_name(call)
        return f"@{name}" if name else "a pointer"

    def _is_in_cycle(self, block: int) -> bool:
        cfg = self._context.cfg
        components = cfg.components()
        is_alone = components.members.degree(components.component[block]) == 1
        return not is_alone or block in cfg.successors.of(block)

    def _rests_on_a_guess(self, block: int) -> bool:
        frequency = self._context.exact.frequencies.freq[block]
        return not math.isclose(frequency, self._guessed_otherwise[block], rel_tol=0.01)

    @cached_property
    def _guessed_otherwise(self) -> list[float]:
        """The frequencies if each guess leaned another way. What does not move rests on data."""
        context = self._context
        shares = context.exact.shares
        tilted = {
            block: [shares[edge] * 3 ** (edge % 3) for edge in context.cfg.out_edges(block)]
            for block, reason in enumerate(context.reason)
            if reason.is_guess and reason is not Reason.DEAD
        }
        return list(context.solve_with(tilted).frequencies.freq)


CHECK = Check(
    {
        "weights-malformed": "!prof metadata has the wrong form, or the wrong number of weights",
        "weights-zero": "all weights of a branch that runs are zero",
        "weights-missing": "a branch that runs in a profiled function has no weights",
        "call-count-mismatch": "a call's count contradicts that of its block",
        "value-count-mismatch": "a value profile contradicts its own total, or its block's count",
    },
    _inspect,
)
