"""`check`: what is wrong with the profile data in IR, and with its hints and guesses in a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from blockfreq.analysis.analyze import analyze, static_guess
from blockfreq.analysis.selection import as_modules, matches
from blockfreq.analysis.settings import Settings, Tally, checked_settings, require_matches
from blockfreq.analysis.views import Analysis
from blockfreq.audit.checks.counterparts import Counterparts
from blockfreq.audit.checks.fit import check_fit
from blockfreq.audit.checks.guesses import Contradictions
from blockfreq.audit.checks.lost_hints import LostHint, find_lost_hints
from blockfreq.audit.checks.stand_ins import check_stand_ins
from blockfreq.audit.checks.subject import Subject
from blockfreq.audit.checks.weights import check_weights
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.audit.scope import Scope, why_unmeasured
from blockfreq.errors import InvalidValueError
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Profile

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
    settings, tally = checked_settings(functions, profile, "llvm", inference), Tally()
    findings = check_modules(as_modules(module), settings, tally, min_count)
    require_matches(settings, tally)
    return findings


def check_modules(
    modules: Iterable[Module], settings: Settings, tally: Tally, min_count: float
) -> Findings:
    audit = _Audit(settings, tally, min_count)
    found = [finding for module in modules for finding in audit.check_module(module)]
    found += audit.contradictions.findings()
    # A hint that is both lost and wrong is to be removed, not to be made to work.
    wrong = {_spot(finding) for finding in found if finding.code == "wrong-hint"}
    found += [finding for spot, finding in audit.lost.items() if spot not in wrong]
    return Findings(found, audit.judged, audit.not_judged)


class _Audit:
    def __init__(self, settings: Settings, tally: Tally, min_count: float) -> None:
        self._settings = settings
        self._scope = Scope(settings, tally)
        self._min_count = min_count
        self.contradictions = Contradictions(min_count)
        self.lost: dict[object, Finding] = {}  # by spot, since modules share headers
        self.judged = 0
        self.not_judged: list[Unjudged] = []

    def check_module(self, module: Module) -> Iterator[Finding]:
        lost = find_lost_hints(module)
        counterparts = Counterparts(lost)
        is_sampled = _has_sample_summary(module)
        for analysis in self._scope.analyses(module):
            subject = Subject(analysis if analysis.measurement is None else static_guess(analysis))
            counterparts.note_guesses(subject.guess)
            yield from check_weights(subject, self._min_count, is_sampled)
            if not analysis.is_measured:  # or else a run's counts have replaced the stand-ins
                yield from check_stand_ins(subject)
            yield from self._check_run(analysis, subject, counterparts)
        for hint in lost:
            self._note_lost(hint, counterparts)

    def _check_run(
        self, analysis: Analysis, subject: Subject, counterparts: Counterparts
    ) -> Iterator[Finding]:
        profile, measurement = self._settings.profile, analysis.measurement
        if profile is not None and measurement is not None:
            if (misfit := check_fit(analysis, subject, profile)) is not None:
                yield misfit
            elif (cause := why_unmeasured(measurement)) is not None:
                self.not_judged.append(Unjudged(analysis.name, cause))
                return
            else:
                self.contradictions.add(subject, measurement, counterparts)
                counterparts.count(analysis)
        self.judged += 1

    def _note_lost(self, hint: LostHint, counterparts: Counterparts) -> None:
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
