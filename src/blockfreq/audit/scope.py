"""Which functions `check` and `score` look at, and which of those a profile lets them judge."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from blockfreq.analysis.analyze import check_choices
from blockfreq.analysis.settings import Settings, Tally, analyze_module
from blockfreq.analysis.views import Analysis
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Match, Measurement, Profile

_COPIED_LINKAGES = ("linkonce", "linkonce_odr", "weak_odr", "available_externally")


class Scope:
    """An inline function is in every module that uses it, and is looked at in the first."""

    def __init__(self, settings: Settings, tally: Tally) -> None:
        self._settings = settings
        self._tally = tally
        self._seen: set[str] = set()

    def analyses(self, module: Module) -> Iterator[Analysis]:
        for analysis in analyze_module(module, self._settings, self._tally):
            if analysis.function.linkage not in _COPIED_LINKAGES or analysis.name not in self._seen:
                self._seen.add(analysis.name)
                yield analysis


def why_unmeasured(measurement: Measurement) -> str | None:
    """Return why a function's counts say nothing of its branches, or None if they do."""
    if measurement.match is Match.MISSING:
        return "not in the profile"
    if measurement.match is Match.STALE or measurement.misfits or measurement.drift:
        return "the profile does not fit"
    if measurement.edge_counts is None or not any(measurement.block_counts or ()):
        return "never ran"
    return None


def as_modules(module: Module | Iterable[Module]) -> Iterator[Module]:
    is_many = isinstance(module, Iterable) and not isinstance(module, Module | str)
    for each in module if is_many else [module]:
        if not isinstance(each, Module):
            raise TypeError(f"expected a module from `load`, or several, not {each!r}")
        yield each


def settings_for(
    profile: Profile | None, functions: str | Sequence[str], inference: str
) -> Settings:
    if profile is not None and not isinstance(profile, Profile):
        raise TypeError(f"expected a profile from `load_profile` or `record`, not {profile!r}")
    check_choices("llvm", inference)
    patterns = (functions,) if isinstance(functions, str) else tuple(functions)
    return Settings(patterns, profile, "llvm", inference)
