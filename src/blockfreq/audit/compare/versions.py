"""One version of a module, whose functions are read and solved once, on first use."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import TYPE_CHECKING

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.changes import Comparison
from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.inlining import CalleeSummary
from blockfreq.audit.compare.structure import StructuralKey
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.sweeper import Sweeper

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

NO_WEIGHTS = "no branch weights"
NEVER_RAN = "never ran"
ENDLESS = "has a loop that by its weights never ends"

_sweeper = Sweeper(1 << 26)


class Version:
    """A module, with the profile that gives it weights if it has none of its own."""

    def __init__(
        self, module: Module, profile: Profile | None = None, inference: str = "profi"
    ) -> None:
        self.module = module
        self.profile = profile
        self._options = Options((), profile, "exact", inference)
        self._analyses: dict[str, Analysis] = {}
        self._effects: dict[str, FunctionEffects] = {}
        self._keys: dict[str, StructuralKey] = {}
        self._summaries: dict[str, CalleeSummary] = {}
        self._freq: dict[str, list[float]] = {}  # these three are never forgotten

    def analysis(self, name: str) -> Analysis:
        if name not in self._analyses:
            self._analyses[name] = analyze_function(self.module[name], self._options)
            self._freq[name] = list(self._analyses[name].frequencies.freq)
        return self._analyses[name]

    def calls(self, name: str) -> defaultdict[str, float]:
        """Return how often a function is believed to call each other, with "" for a pointer."""
        calls = defaultdict[str, float](float)
        if name in self.module and (entries := self.module[name].entry_count):
            freq = self._freq.get(name) or self.analysis(name).frequencies.freq
            key = self.structural_key(name)
            for callee, block in zip(key.call_order, key.call_blocks, strict=True):
                calls[callee] += entries * freq[block]
        return calls

    def effects(self, name: str) -> FunctionEffects | None:
        if name not in self._effects and name in self.module:
            self._effects[name] = FunctionEffects(self.analysis(name))
        return self._effects.get(name)

    def summary(self, name: str) -> CalleeSummary | None:
        if name not in self._summaries and (effects := self.effects(name)) is not None:
            self._summaries[name] = CalleeSummary(effects)
        return self._summaries.get(name)

    @property
    def fits_profile(self) -> bool:
        _, profile, _, inference = self._options
        return profile is None or profile.bind(self.module, inference).matches_any

    def require_matching_profile(self) -> None:
        """Raise if the profile fits no function, which would look as if nothing had changed."""
        _, profile, _, inference = self._options
        if profile is not None and not self.fits_profile:
            raise InputError(profile.path, profile.bind(self.module, inference).explain_no_match())

    def forget(self, name: str) -> None:
        """Free a function that has been compared. It is read again if a caller has inlined it."""
        self._effects.pop(name, None)
        self._analyses.pop(name, None)

    def body(self, name: str) -> Body:
        analysis = self._analyses.get(name)
        return self.module[name].read_body() if analysis is None else analysis.body

    def structural_key(self, name: str) -> StructuralKey:
        if name not in self._keys:
            has_entry_count = self.module[name].entry_count is not None
            self._keys[name] = StructuralKey(self.body(name), has_entry_count)
        return self._keys[name]


def read_version(ir: bytes, path: str) -> Version:
    """Return one of a series of dumps. Now and then, those that were let go are freed first."""
    _sweeper.note(len(ir))
    return Version(read_modules(ir, path)[0])


def compare(old: Version, new: Version, name: str, tolerance: float) -> Comparison:
    """Return the comparison of a function that both versions define."""
    was, now = old.effects(name), new.effects(name)
    assert was is not None
    assert now is not None
    return Comparison(was, now, (old, new), tolerance)


def skip_reason(version: Version, name: str) -> str:
    """Return why a version of a function is no standard to hold another to, or nothing."""
    analysis = version.analysis(name)
    if analysis.entry_count == 0:
        return NEVER_RAN
    has_branch = any(reason != Reason.UNCONDITIONAL for reason in analysis.probabilities.reason)
    is_weighted = any(weight != NO_WEIGHT for weight in analysis.probabilities.weight)
    if has_branch and not is_weighted and not version.structural_key(name).weights:
        return NO_WEIGHTS
    return ENDLESS if any(map(math.isinf, analysis.frequencies.freq)) else ""


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise InvalidValueError(f"the tolerance is a share from 0 to below 1, not {tolerance!r}")
