"""What a check is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.beliefs import Beliefs
from blockfreq.audit.coverage import why_unmeasured
from blockfreq.audit.finding import Finding, finding_at
from blockfreq.profile.measurement import Binding
from blockfreq.source.locations import own_location


class Check(NamedTuple):
    """One kind of fault, or a few related ones. `inspect` yields those of one function."""

    codes: dict[str, str]  # with what each means
    inspect: Callable[[CheckContext], Iterable[Finding]]


class ModuleFacts(NamedTuple):
    """What the checks of all functions in one module share."""

    min_count: float  # fewer executions are noise
    has_sampled_weights: bool  # the IR's own profile data came from samples
    binding: Binding | None
    calls_to_clones: dict[str, float]  # by function; see `clones`


class CheckContext(Beliefs):
    """One function under `check`."""

    def __init__(self, analysis: Analysis, facts: ModuleFacts) -> None:
        super().__init__(analysis)
        self.facts = facts
        self.measurement = measurement = analysis.measurement
        self.skip_reason = (
            self._why_no_run() if measurement is None else why_unmeasured(measurement)
        )

    def _why_no_run(self) -> str | None:
        """Return what cannot be judged without a profile, or None if the IR holds one."""
        blocks = range(self.cfg.block_count)
        if self.guess.entry_count is not None or any(map(self.is_recorded, blocks)):
            return None
        return "no profile to hold hints and guesses against"

    def label(self, block: int) -> str:
        """Return a block's name for a message: its line if the user gave a source, or its label."""
        module, at = self.function.module, own_location(self.body.block_location(block))
        if at is None or module is None or module.origin is None:
            return f"%{self.body.label(block)}"
        return f"line {at.line}"

    def finding(self, code: str, instruction: int, message: str, cost: float) -> Finding:
        return finding_at(self.function, self.body, code, instruction, message, cost)

    def finding_at_end(self, code: str, block: int, message: str, cost: float) -> Finding:
        return self.finding(code, self.body.terminator(block), message, cost)
