"""The work that a job does on one module, in whichever process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import matching_patterns
from blockfreq.analysis.views import Analysis
from blockfreq.driver.diagnostics import Diagnostics
from blockfreq.ir.module import Function, Module

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

T = TypeVar("T")


class ModuleContext:
    """One module, with the options and the diagnostics of its job."""

    def __init__(
        self,
        module: Module,
        options: Options,
        diagnostics: Diagnostics,
        on_progress: Callable[[], None] | None = None,
    ) -> None:
        self.module = module
        self.options = options
        self.diagnostics = diagnostics
        self._on_progress = on_progress

    def functions(self, every: bool = False) -> Iterator[Function]:
        """Yield the functions that the options choose, or `every` one, in file order.

        The caller counts each in the diagnostics before it asks for the next.
        """
        patterns, profile, _, inference = self.options
        diagnostics = self.diagnostics
        functions_before = diagnostics.functions
        for function in self.module:
            if patterns:
                matched = matching_patterns(function.name, patterns)
                diagnostics.patterns_matched |= matched
                if not (matched or every):
                    continue
            yield function
            if self._on_progress is not None:
                self._on_progress()
        has_any = diagnostics.functions > functions_before
        if profile is not None and has_any:
            self._seek_new_names(profile)
        if profile is not None and has_any and not diagnostics.profile_matches["matched"]:
            binding = profile.bind(self.module, inference)
            if not (patterns and binding.matches_any):
                diagnostics.no_match_advice[self.module.path] = binding.explain_no_match()

    def _seek_new_names(self, profile: Profile) -> None:
        diagnostics, module = self.diagnostics, self.module
        diagnostics.symbols |= {*module.symbols, *module.aliases}
        missing = [module[name] for name in diagnostics.missing if name in module]
        diagnostics.missing.clear()
        if missing:
            from blockfreq.profile.unmatched import guess_new_names

            binding = profile.bind(module, self.options.inference)
            diagnostics.new_names |= guess_new_names(profile, binding, missing)

    def analyses(self, every: bool = False) -> Iterator[Analysis]:
        """Yield the analysis of each of `functions` in turn, and keep the diagnostics."""
        for function in self.functions(every):
            analysis = analyze_function(function, self.options)
            self.diagnostics.count_analysis(analysis)
            yield analysis


# To run on an executor, a task and its values must pickle.
Task: TypeAlias = Callable[[ModuleContext], Iterable[T]]
