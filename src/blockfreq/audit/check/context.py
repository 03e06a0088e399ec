"""What a check is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.beliefs import Beliefs
from blockfreq.audit.check.hint_branches import HintBranchMap
from blockfreq.audit.coverage import why_unmeasured
from blockfreq.audit.finding import Finding, finding_at
from blockfreq.profile.measurement import Binding


class Check(NamedTuple):
    """One kind of fault, or a few related ones.

    `inspect` sees one function. It yields findings, or else evidence that pickles. `conclude` then
    gets the evidence of the whole program, and the count below which all is noise.
    """

    codes: dict[str, str]  # with what each means
    inspect: Callable[[CheckContext], Iterable[object]]
    conclude: Callable[[list[Any], float], Iterable[Finding]] = lambda *_: ()


class ModuleFacts(NamedTuple):
    """What the checks of all functions in one module share."""

    min_count: float  # fewer executions are noise
    has_sampled_weights: bool  # the IR's own profile data came from samples
    hint_branches: HintBranchMap
    binding: Binding | None


class CheckContext(Beliefs):
    """One function under `check`."""

    def __init__(self, analysis: Analysis, facts: ModuleFacts) -> None:
        super().__init__(analysis)
        self.facts = facts
        self.measurement = measurement = analysis.measurement
        self.skip_reason = (
            self._why_no_run() if measurement is None else why_unmeasured(measurement)
        )
        self.run = None if self.skip_reason else measurement  # if its counts can be trusted

    def _why_no_run(self) -> str | None:
        """Return what cannot be judged without a profile, or None if the IR holds one."""
        blocks = range(self.cfg.block_count)
        if self.guess.entry_count is not None or any(map(self.is_recorded, blocks)):
            return None
        return "no profile to hold hints and guesses against"

    def reject_run(self) -> None:
        """Keep later checks from a profile that has been found not to fit, which is a verdict."""
        self.run = self.skip_reason = None

    def label(self, block: int) -> str:
        return f"%{self.body.label(block)}"

    def finding(self, code: str, instruction: int, message: str, cost: float) -> Finding:
        return finding_at(self.function, self.body, code, instruction, message, cost)

    def finding_at_end(self, code: str, block: int, message: str, cost: float) -> Finding:
        return self.finding(code, self.body.terminator(block), message, cost)
