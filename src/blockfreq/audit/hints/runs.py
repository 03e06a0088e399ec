"""The workloads' counts for one function of the IR that was counted, and LLVM's guesses in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from blockfreq.audit.coverage import MISFIT, why_unmeasured
from blockfreq.audit.hints.front_end import GUARD_WEIGHTS, add_up_slots, targets
from blockfreq.audit.hints.records import Guess
from blockfreq.audit.swapped import find_swapped_counts
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function
from blockfreq.predict.expect import lower_hints
from blockfreq.predict.probabilities import predict
from blockfreq.profile.measurement import Binding, Measurement

ByWorkload = dict[str, list[int]]  # a count for each slot of a test

NO_BELIEF = (Reason.UNCONDITIONAL, Reason.UNIFORM, Reason.TIE, Reason.DEAD)


class MeasuredFunction:
    """One function, with the measurement of each workload in which it ran."""

    def __init__(
        self,
        function: Function,
        body: Body,
        bindings: Mapping[str, Binding],
        known: Measurement | None = None,
    ) -> None:
        """What is `known` of the sum of all workloads saves measuring the only one again."""
        self.function, self.body = function, body
        self.measurements: dict[str, Measurement] = {}
        causes = set()
        for workload, binding in bindings.items():
            run = known if known and len(bindings) == 1 else binding.measure(function, body)
            cause = why_unmeasured(run)
            if not cause and any(find_swapped_counts(body, self._guess.reason, run, binding)):
                cause = MISFIT
            causes.add(cause)
            if not cause:
                self.measurements[workload] = run
        if causes & {None, "never ran"}:  # then a workload without it is of another program
            causes -= {None, "never ran", "not in the profile"}
        self.why_unmeasured = min(filter(None, causes), default="")
        if self.why_unmeasured:
            self.measurements = {}

    @property
    def calls(self) -> int | None:
        return None if self.why_unmeasured else sum(self.block_counts(0).values())

    @cached_property
    def total_counts(self) -> list[int]:
        """By block, the sum of all workloads. It is empty if none ran the function."""
        by_workload = [run.block_counts or [] for run in self.measurements.values()]
        return list(map(sum, zip(*by_workload, strict=True)))

    @property
    def max_count(self) -> int:
        return max(self.total_counts, default=0)

    def block_counts(self, block: int) -> dict[str, int]:
        runs = self.measurements.items()
        return {name: run.block_counts[block] for name, run in runs if run.block_counts}

    def line_runs(self, place: Location) -> int:
        """Return the count of the busiest block that has code from a source line."""
        return self._line_runs.get((place.file, place.line), 0)

    def condition_counts(self, tests: Sequence[int]) -> ByWorkload | None:
        """Return the counts of a condition, or None if they do not add up to its runs."""
        counts = {}
        for name, run in self.measurements.items():
            by_test = [self._slot_counts(run, test) for test in tests]
            if not all(by_test):
                return None
            counts[name] = add_up_slots(self.body, tests, by_test)
            if sum(counts[name]) != sum(by_test[0]) and run.sampled is None:
                return None
        return counts

    def guess(self, tests: Sequence[int], slot: int) -> Guess | None:
        """Return how likely LLVM's rules make a slot of a condition's last test.

        Return None if a hint or the compiler has weighed one of the tests, or one is no branch.
        """
        body, cfg, guess = self.body, self.body.cfg, self._guess
        if any(body.opcode[test] != Op.BR for test in tests):
            return None
        blocks = [body.block_of(test) for test in tests]
        reasons = [guess.reason[block] for block in blocks]
        if any(self._is_weighed(block) for block in blocks):
            return None
        ends = targets(body, tests[-1])
        mass = {blocks[0]: 1.0}
        for block in blocks:
            inflow = mass.pop(block, None)
            for edge in cfg.out_edges(block) if inflow is not None else ():
                share = (inflow or 0.0) * int(guess.prob[edge]) / 2**31
                mass[cfg.target[edge]] = mass.get(cfg.target[edge], 0.0) + share
        if set(mass) != set(ends):
            return None
        reason = next((reason for reason in reasons if reason not in NO_BELIEF), reasons[0])
        before = cfg.predecessors().of
        joins = tuple(not set(before(ends[side])) <= set(blocks) for side in (1 - slot, slot))
        return Guess(mass[ends[slot]], reason, joins)

    @cached_property
    def _line_runs(self) -> dict[tuple[str, int], int]:
        runs: dict[tuple[str, int], int] = {}
        for block, count in enumerate(self.total_counts):
            for at in filter(None, map(self.body.location, self.body.instructions(block))):
                runs[at.file, at.line] = max(count, runs.get((at.file, at.line), 0))
        return runs

    @cached_property
    def _guess(self) -> Probabilities:
        hints = lower_hints(self.body)
        return predict(hints.body, hints.weights, Reason.HINT)

    def _is_weighed(self, block: int) -> bool:
        """Weights from an earlier profile are a guess like any other."""
        guess = self._guess
        if guess.reason[block] is not Reason.METADATA:
            return guess.reason[block] is Reason.HINT
        weights = sorted(guess.weight[edge] for edge in self.body.cfg.out_edges(block))
        return self.function.entry_count is None or weights in GUARD_WEIGHTS

    def _slot_counts(self, run: Measurement, test: int) -> list[int]:
        """Return no counts if the profile does not tell them."""
        assert run.edge_counts is not None and run.block_counts is not None
        block = self.body.block_of(test)
        if not run.block_counts[block]:
            return [0] * len(targets(self.body, test))
        if self.body.opcode[test] == Op.SELECT:
            return run.instruction_weights.get(test, [])
        is_inferred = run.sampled is not None and not _is_told_by_samples(self.body, block, run)
        if is_inferred or block in run.estimated:
            return []
        return [run.edge_counts[edge] for edge in self.body.cfg.out_edges(block)]


def _is_told_by_samples(body: Body, block: int, measurement: Measurement) -> bool:
    """Tell whether a branch's busiest successor has samples, and each its own probe or line.

    Otherwise its counts are only what inference filled in.
    """
    assert measurement.sampled is not None and measurement.edge_counts is not None
    cfg = body.cfg
    busiest = cfg.target[max(cfg.out_edges(block), key=measurement.edge_counts.__getitem__)]
    places = [body.branch_location(block), *map(body.block_location, cfg.successors.of(block))]
    lines = [None if at is None else (at.line, at.discriminator) for at in places]
    return bool(measurement.sampled[busiest]) and (
        measurement.has_probes or len(set(lines)) == len(lines)
    )
