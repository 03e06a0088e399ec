"""The choices that every command shares, and a tally of how they fared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.analyze import analyze, bind
from blockfreq.analysis.selection import matches, select_functions
from blockfreq.analysis.views import Analysis
from blockfreq.ir.module import Module

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


class Settings(NamedTuple):
    """Which functions to analyse, and how."""

    patterns: tuple[str, ...] = ()
    profile: Profile | None = None
    solver: str = "llvm"
    inference: str = "profi"


class Tally:
    """What a user should hear besides the results. Tallies from several processes add up."""

    def __init__(self) -> None:
        self.functions = 0
        self.patterns_matched: set[str] = set()
        self.profile_matches: Counter[str] = Counter()
        self.no_match_advice = ""
        self.warnings: list[str] = []

    def add(self, other: Tally) -> None:
        self.functions += other.functions
        self.patterns_matched |= other.patterns_matched
        self.profile_matches += other.profile_matches
        self.no_match_advice = self.no_match_advice or other.no_match_advice
        self.warnings += other.warnings


def analyze_module(module: Module, settings: Settings, tally: Tally) -> Iterator[Analysis]:
    """Yield the analysis of each chosen function in turn, and keep the tally."""
    patterns, profile, solver, inference = settings
    for function in select_functions(module, patterns):
        analysis = analyze(function, profile=profile, solver=solver, inference=inference)
        tally.functions += 1
        tally.warnings += analysis.warnings
        if patterns:
            tally.patterns_matched |= {p for p in patterns if matches(function, p)}
        if analysis.profile_match is not None:
            tally.profile_matches[analysis.profile_match] += 1
        yield analysis
    if profile is not None and tally.functions and not tally.profile_matches["matched"]:
        tally.no_match_advice = bind(profile, module, inference).explain_no_match()
