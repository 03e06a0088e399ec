"""`check`: what is wrong with the profile data in IR, and with its hints and guesses in a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from blockfreq.analysis.analyze import analyze, static_guess
from blockfreq.analysis.options import Diagnostics, Options, checked_settings, require_matches
from blockfreq.analysis.selection import as_modules, matches
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.context import CheckContext
from blockfreq.audit.check.contradictions import Contradictions
from blockfreq.audit.check.fit import check_fit
from blockfreq.audit.check.hint_branches import HintBranchMap
from blockfreq.audit.check.lost_hints import LostHint, find_lost_hints
from blockfreq.audit.check.saturation import check_saturation
from blockfreq.audit.check.weights import check_weights
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.audit.scope import Scope, why_unmeasured
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InvalidValueError

MIN_COUNT = 10


def check(
    module: Module | Iterable[Module],
    profile: Profile | None = None,
    *,
    functions: str | Sequence[str] = (),
    min_count: float = MIN_COUNT,
    inference: str = "profi",
) -> Findings:
    """Return the faults in a module's profile data and hints, costliest first.

    With a `profile`, also return the hints and guesses that the run contradicts, and the functions
    that the profile does not fit. Fewer than `min_count` executions are taken for noise.
    `functions` are names or globs.
    """
    if not (isinstance(min_count, int | float) and min_count >= 0):
        raise InvalidValueError(f"min_count must be a number of 0 or more, not {min_count!r}")
    settings, diagnostics = checked_settings(functions, profile, "llvm", inference), Diagnostics()
    findings = check_modules(as_modules(module), settings, diagnostics, min_count)
    require_matches(settings, diagnostics)
    return findings


def check_modules(
    modules: Iterable[Module], settings: Options, diagnostics: Diagnostics, min_count: float
) -> Findings:
    audit = _Audit(settings, diagnostics, min_count)
    found = [finding for module in modules for finding in audit.check_module(module)]
    found += audit.contradictions.findings()
    # A hint that is both lost and wrong is to be removed, not to be made to work.
    wrong = {_spot(finding) for finding in found if finding.code == "wrong-hint"}
    found += [finding for spot, finding in audit.lost.items() if spot not in wrong]
    return Findings(found, audit.judged, audit.not_judged)


class _Audit:
    def __init__(self, settings: Options, diagnostics: Diagnostics, min_count: float) -> None:
        self._settings = settings
        self._scope = Scope(settings, diagnostics)
        self._min_count = min_count
        self.contradictions = Contradictions(min_count)
        self.lost: dict[object, Finding] = {}  # by spot, since modules share headers
        self.judged = 0
        self.not_judged: list[Unjudged] = []

    def check_module(self, module: Module) -> Iterator[Finding]:
        lost = find_lost_hints(module)
        counterparts = HintBranchMap(lost)
        is_sampled = _has_sample_summary(module)
        for analysis in self._scope.analyses(module):
            context = CheckContext(
                analysis if analysis.measurement is None else static_guess(analysis)
            )
            counterparts.note_guesses(context.guess)
            yield from check_weights(context, self._min_count, is_sampled)
            if not analysis.is_measured:  # or else a run's counts have replaced the stand-ins
                yield from check_saturation(context)
            yield from self._check_run(analysis, context, counterparts)
        for hint in lost:
            self._note_lost(hint, counterparts)

    def _check_run(
        self, analysis: Analysis, context: CheckContext, counterparts: HintBranchMap
    ) -> Iterator[Finding]:
        profile, measurement = self._settings.profile, analysis.measurement
        if profile is not None and measurement is not None:
            if (misfit := check_fit(analysis, context, profile)) is not None:
                yield misfit
            elif (cause := why_unmeasured(measurement)) is not None:
                self.not_judged.append(Unjudged(analysis.name, cause))
                return
            else:
                self.contradictions.add(context, measurement, counterparts)
                counterparts.count(analysis)
        self.judged += 1

    def _note_lost(self, hint: LostHint, counterparts: HintBranchMap) -> None:
        patterns = self._settings.patterns
        if patterns and not any(matches(hint.function, pattern) for pattern in patterns):
            return
        runs = counterparts.runs(hint)
        if runs is None:
            block = hint.body.block_of(hint.instruction)
            frequency = analyze(hint.function).frequencies.freq[block]
            runs = frequency * (hint.function.entry_count or 1)
        finding = hint.finding(runs, counterparts.guessed.get(hint))
        self.lost.setdefault(_spot(finding), finding)


def _spot(finding: Finding) -> object:
    at = finding.location
    if at is None:
        return finding.file, finding.function, finding.block, finding.line
    return at.directory, at.file, at.line, at.column


def _has_sample_summary(module: Module) -> bool:
    return any(
        flag[1:2] == ("ProfileSummary",) and "SampleProfile" in str(flag[2:])
        for flag in module.read_named_metadata("llvm.module.flags")
    )
