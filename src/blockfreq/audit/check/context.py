"""One function under `check`: what the compiler believes of it, and what is really known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from blockfreq.analysis.views import Analysis
from blockfreq.audit.finding import Finding
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.module import Function
from blockfreq.source.ownership import own_location

# Weights that no run gave, light side first. Before LLVM 19, and after some passes, a hint's are
# not marked as such. The guards are those that clang puts around a static variable's first use.
_GUARD_WEIGHTS = ([1, 2**10 - 1], [1, 2**20 - 1])
_HINT_WEIGHTS = ([1, 2000], [1, 2**20], [1, 2**31 - 1])
_DOMINATORS_ASKED = 4


class CheckContext:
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
        return self._distinct_weights(block) not in (*_HINT_WEIGHTS, *_GUARD_WEIGHTS)

    def is_guard(self, block: int) -> bool:
        """Tell whether the compiler weighed this branch itself, so that no user can change it."""
        is_unmeasured = self.reason[block] is Reason.METADATA and not self.is_recorded(block)
        return is_unmeasured and self._distinct_weights(block) in _GUARD_WEIGHTS

    def is_hinted(self, block: int) -> bool:
        """A hint that the front end or an early pass has lowered is only weights by now."""
        if self.reason[block] is Reason.METADATA:
            return not self.is_recorded(block) and not self.is_guard(block)
        return self.reason[block] is Reason.HINT

    def _distinct_weights(self, block: int) -> list[float]:
        return sorted({self.guess.probabilities.weight[edge] for edge in self.cfg.out_edges(block)})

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
    block = body.block_of(instruction)
    for _ in range(_DOMINATORS_ASKED):  # passes make blocks that have no line of their own
        location = body.branch_location(block)
        block = body.cfg.dominators().parent[block]
        if location is not None or block == NONE:
            break
    return location


def amount(count: float) -> str:
    """Return a count as a message gives it."""
    return f"{count:,.0f}" if 100 <= count < 1e15 else f"{count:.3g}"


def percent(share: float) -> str:
    """Only never and always read as 0% and 100%."""
    distance = min(share, 1 - share)
    if 0 < distance < 1e-4:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    return f"{round(100 * share, 1 if distance >= 0.01 else 2):g}%"
