"""What the compiler believes of one function without the profile, and how much of that is data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.views import Analysis
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason

# Weights that no run gave, light side first. Before LLVM 19, and after some passes, a hint's are
# not marked as such. The guards are those that clang puts around a static variable's first use.
_GUARD_WEIGHTS = ([1, 2**10 - 1], [1, 2**20 - 1])
_HINT_WEIGHTS = ([1, 2000], [1, 2**20], [1, 2**31 - 1])


class Beliefs:
    def __init__(self, analysis: Analysis) -> None:
        """`analysis` is made by LLVM's solver, from LLVM IR."""
        self._analysis = analysis
        self.function = analysis.function
        self.body = analysis.body
        self.cfg = analysis.graph.cfg

    @cached_property
    def guess(self) -> Analysis:
        analysis = self._analysis
        return analysis if analysis.measurement is None else static_guess(analysis)

    @cached_property
    def reason(self) -> list[Reason]:
        return self.guess.probabilities.reason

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
