"""One function under `check`: what the compiler believes of it, and what is really known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from blockfreq.analysis.views import Analysis
from blockfreq.audit.checks.places import own_location
from blockfreq.audit.finding import Finding
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.module import Function

# Before LLVM 19, and after some passes, a hint's weights are not marked as such. These are the
# heavy sides of `__builtin_expect`, and of the guards that clang weighs itself.
_HINT_WEIGHTS = (2000.0, 1023.0, 2.0**20 - 1, 2.0**20, 2.0**31 - 1)


class Subject:
    def __init__(self, guess: Analysis) -> None:
        """`guess` is made by LLVM's solver, from the IR alone."""
        self.guess = guess
        self.function = guess.function
        self.body = guess.body
        self.cfg = guess.body.cfg
        self.reason = guess.probabilities.reason

    @cached_property
    def exact(self) -> Analysis:
        """The same probabilities without LLVM's approximations: a weight of 0 means never."""
        return self.solve_with({})

    def solve_with(self, weights: Mapping[int, Sequence[float]]) -> Analysis:
        """Solve exactly, with other weights for some blocks."""
        old = self.guess.probabilities
        new = Probabilities(old.prob, old.weight[:], old.reason)
        for block, slots in weights.items():
            for edge, weight in zip(self.cfg.out_edges(block), slots, strict=True):
                new.weight[edge] = weight
        return Analysis(self.function, self.body, new, solve_exact(self.cfg, new), "exact", {})

    def runs(self, block: int) -> float:
        """How often the weights say that a block runs: in all, or else per call."""
        return self.in_all(self.exact.frequencies.freq[block])

    def in_all(self, frequency: float) -> float:
        calls = self.guess.entry_count
        return frequency if calls is None else calls and calls * frequency

    def is_recorded(self, block: int) -> bool:
        """Tell whether a block's weights come from a run, and not from a hint or a rule."""
        if self.reason[block] is not Reason.METADATA:
            return False
        if self.guess.entry_count is not None:
            return True
        module = self.function.module
        if module is not None and module.origin is not None:  # we compiled it without a profile
            return False
        weights = [self.guess.probabilities.weight[edge] for edge in self.cfg.out_edges(block)]
        return not (min(weights) == 1 and max(weights) in _HINT_WEIGHTS)

    def label(self, block: int) -> str:
        return f"%{self.body.label(block)}"

    def finding(self, code: str, instruction: int, message: str, cost: float) -> Finding:
        return finding_at(self.function, self.body, code, instruction, message, cost)

    def finding_at_end(self, code: str, block: int, message: str, cost: float) -> Finding:
        return self.finding(code, self.body.terminator(block), message, cost)


def finding_at(
    function: Function, body: Body, code: str, instruction: int, message: str, cost: float
) -> Finding:
    module = function.module
    assert module is not None
    return Finding(
        code,
        function.name,
        body.label(body.block_of(instruction)),
        own_location(location_near(body, instruction)),
        message,
        cost,
        file=module.path,
        line=body.line(instruction) if module.origin is None else None,
    )


def location_near(body: Body, instruction: int) -> Location | None:
    location = body.location(instruction)
    if location is not None and location.line:
        return location
    return body.branch_location(body.block_of(instruction))


def amount(count: float) -> str:
    """Return a count as a message gives it."""
    return f"{count:,.0f}" if 100 <= count < 1e15 else f"{count:.3g}"
