"""The choices that every command shares, and a diagnostics of how they fared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.analyze import analyze, bind, check_choices, check_profile
from blockfreq.analysis.selection import as_patterns, matches, select_functions
from blockfreq.analysis.views import Analysis
from blockfreq.ir.body import Body
from blockfreq.ir.module import Function, Module
from blockfreq.support.errors import NotFoundError

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Measurement, Profile


class Options(NamedTuple):
    """Which functions to analyse, and how."""

    patterns: tuple[str, ...] = ()
    profile: Profile | None = None
    solver: str = "llvm"
    inference: str = "profi"


def checked_settings(
    functions: str | Sequence[str], profile: Profile | None, solver: str, inference: str
) -> Options:
    """Return the settings for the arguments of a public function, or say what is wrong."""
    if profile is not None:
        check_profile(profile)
    check_choices(solver, inference)
    return Options(as_patterns(functions), profile, solver, inference)


class Diagnostics:
    """What a user should hear besides the results. Tallies from several processes add up."""

    def __init__(self) -> None:
        self.functions = 0
        self.patterns_matched: set[str] = set()
        self.profile_matches: Counter[str] = Counter()
        self.no_match_advice = ""
        self.warnings: list[str] = []

    def count(
        self,
        function: Function,
        body: Body,
        measurement: Measurement | None,
        patterns: tuple[str, ...],
    ) -> None:
        """Take note of one function, and of how the profile fits it."""
        self.functions += 1
        if patterns:
            self.patterns_matched |= {p for p in patterns if matches(function, p)}
        if measurement is None:
            return
        self.profile_matches[measurement.match] += 1
        if measurement.match == "stale":
            self.warnings.append(
                f"{function.name} is stale, and keeps its guess: {measurement.detail}"
            )
        for block, count in measurement.misfits[:1]:
            self.warnings.append(
                f"{function.name} has counters that do not fit its edges: they leave {count:,} at "
                f"%{body.label(block)}. If a hint or the compiler has changed, record the run again"
            )

    def add(self, other: Diagnostics) -> None:
        self.functions += other.functions
        self.patterns_matched |= other.patterns_matched
        self.profile_matches += other.profile_matches
        self.no_match_advice = self.no_match_advice or other.no_match_advice
        self.warnings += other.warnings


def analyze_module(
    module: Module, settings: Options, diagnostics: Diagnostics
) -> Iterator[Analysis]:
    """Yield the analysis of each chosen function in turn, and keep the diagnostics."""
    patterns, profile, solver, inference = settings
    for function in select_functions(module, patterns):
        analysis = analyze(function, profile=profile, solver=solver, inference=inference)
        diagnostics.warnings += analysis.warnings
        diagnostics.count(function, analysis.body, analysis.measurement, patterns)
        yield analysis
    if profile is not None and diagnostics.functions and not diagnostics.profile_matches["matched"]:
        diagnostics.no_match_advice = bind(profile, module, inference).explain_no_match()


def require_matches(settings: Options, diagnostics: Diagnostics) -> None:
    for pattern in settings.patterns:
        if pattern not in diagnostics.patterns_matched:
            raise NotFoundError(f"no function that the input defines matches {pattern!r}")
