"""The work that a job does on one module, in whichever process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import matching_patterns
from blockfreq.analysis.views import Analysis
from blockfreq.driver.diagnostics import Diagnostics
from blockfreq.ir.module import Function, Module
from blockfreq.support.errors import BlockfreqError

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

T = TypeVar("T")

# Batches of functions pay for the trip between processes. Many small ones even out the load.
_MAX_BATCH = 32
_BATCHES_PER_JOB = 16


class ModuleContext:
    """One module, with the options and the diagnostics of its job."""

    def __init__(
        self,
        module: Module,
        options: Options,
        diagnostics: Diagnostics,
        on_progress: Callable[[], None] | None = None,
        jobs: int = 1,
        is_alone: bool = False,
    ) -> None:
        """`jobs` is how many processes `map` may use. A module `is_alone` in its job."""
        self.module = module
        self.is_alone = is_alone
        self.options = options
        self.diagnostics = diagnostics
        self._on_progress = on_progress
        self._jobs = jobs

    def functions(self, every: bool = False) -> Iterator[Function]:
        """Yield the functions that the options choose, or `every` one, in file order.

        The caller counts each in the diagnostics before it asks for the next.
        """
        functions_before = self.diagnostics.functions
        for function in self._chosen(every):
            yield function
            if self._on_progress is not None:
                self._on_progress()
        self._note_symbols()
        if self.diagnostics.functions > functions_before:
            self._explain_misses()

    def analyses(self, every: bool = False) -> Iterator[Analysis]:
        """Yield the analysis of each of `functions` in turn, and keep the diagnostics."""
        for function in self.functions(every):
            analysis = analyze_function(function, self.options)
            self.diagnostics.count_analysis(analysis)
            yield analysis

    def map(self, work: Callable[[Analysis], T], every: bool = False) -> Iterator[T]:
        """Yield what `work` makes of each of `analyses`.

        It may run in several processes, so it must keep no state, and its results must pickle.
        """
        if self._jobs > 1 and len(functions := list(self._chosen(every))) > 1:
            return self._map_in_forks(work, functions)
        return (work(analysis) for analysis in self.analyses(every))

    def _map_in_forks(
        self, work: Callable[[Analysis], T], functions: list[Function]
    ) -> Iterator[T]:
        from blockfreq.driver.forks import map_in_forks

        if self.options.profile is not None:
            self.options.profile.bind(self.module, self.options.inference)  # once, for all forks
        size = min(_MAX_BATCH, 1 + len(functions) // (_BATCHES_PER_JOB * self._jobs))
        batches = [functions[start : start + size] for start in range(0, len(functions), size)]
        jobs = min(self._jobs, len(batches))
        with closing(map_in_forks(partial(self._run_batch, work), batches, jobs)) as results:
            for values, diagnostics, error in results:
                self.diagnostics.add(diagnostics)
                yield from values
                if error is not None:
                    raise error
                if self._on_progress is not None:
                    self._on_progress()
        self._note_symbols()
        self._explain_misses()

    def _run_batch(
        self, work: Callable[[Analysis], T], functions: list[Function]
    ) -> tuple[list[T], Diagnostics, BlockfreqError | None]:
        """Return the results up to any bad function, as one process would have yielded them."""
        values: list[T] = []
        diagnostics = Diagnostics()
        try:
            for function in functions:
                analysis = analyze_function(function, self.options)
                diagnostics.count_analysis(analysis)
                values.append(work(analysis))
        except BlockfreqError as error:
            return values, diagnostics, error
        return values, diagnostics, None

    def _chosen(self, every: bool) -> Iterator[Function]:
        patterns = self.options.patterns
        for function in self.module:
            if patterns:
                matched = matching_patterns(function.name, patterns)
                self.diagnostics.patterns_matched |= matched
                if not (matched or every):
                    continue
            yield function

    def _note_symbols(self) -> None:
        """Note what the profile's records may fit, even if none of it was chosen."""
        if self.options.profile is not None:
            self.diagnostics.symbols |= {*self.module.symbols, *self.module.aliases}

    def _explain_misses(self) -> None:
        """Note why the profile may have missed functions, once all of them are counted."""
        patterns, profile, _, inference = self.options
        if profile is None:
            return
        self._seek_new_names(profile)
        if not self.diagnostics.profile_matches["matched"]:
            binding = profile.bind(self.module, inference)
            if not (patterns and binding.matches_any):
                self.diagnostics.no_match_advice[self.module.path] = binding.explain_no_match()

    def _seek_new_names(self, profile: Profile) -> None:
        diagnostics, module = self.diagnostics, self.module
        missing = [module[name] for name in diagnostics.missing if name in module]
        diagnostics.missing.clear()
        if missing:
            from blockfreq.profile.unmatched import guess_new_names

            binding = profile.bind(module, self.options.inference)
            diagnostics.new_names |= guess_new_names(profile, binding, missing)


# To run on an executor, a task and its values must pickle.
Task: TypeAlias = Callable[[ModuleContext], Iterable[T]]
