"""`analyze` and `analyze_files`: the probabilities and frequencies of functions."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from blockfreq.analysis import views
from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.api.arguments import as_modules, as_paths, checked_options
from blockfreq.driver.batch import FileResult
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Diagnostics, warnings_in
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.task import ModuleContext
from blockfreq.driver.workers import Workers, run_parts
from blockfreq.ir.module import Function, Module
from blockfreq.source.ownership import comes_after_own_code
from blockfreq.support.errors import BlockfreqError, InvalidValueError
from blockfreq.support.files import StrPath

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import networkx
    import pandas

    from blockfreq.predict.given import Predictor
    from blockfreq.profile.measurement import Profile


T = TypeVar("T")


class Analysis(views.Analysis):
    """How often each block of one function runs, and why. Index it by a block's name."""

    def __init__(self, result: views.Analysis, options: Options) -> None:
        vars(self).update(vars(result))
        self._options = options

    @property
    def warnings(self) -> list[str]:
        """What `blockfreq show` warns of for this function, such as a profile that is stale."""
        diagnostics = Diagnostics()
        diagnostics.count_analysis(self)
        _, profile, _, inference = self._options
        module = self.function.module
        if profile is not None and module is not None and self.profile_match != "matched":
            binding = profile.bind(module, inference)
            if not binding.matches_any:
                diagnostics.no_match_advice[module.path] = binding.explain_no_match()
        return warnings_in(diagnostics.report(self._options))

    def to_pandas(self, rows: str = "blocks") -> pandas.DataFrame:
        """Return a row for each of the "blocks" or "edges", as in `show --format csv`."""
        from blockfreq.report.pandas import analysis_frame

        return analysis_frame(self, rows)

    def to_networkx(self) -> networkx.MultiDiGraph[Hashable]:
        """Return the graph, with block names for nodes and the numbers as attributes."""
        from blockfreq.report.networkx import analysis_graph

        return analysis_graph(self)

    def __str__(self) -> str:
        """The table that `blockfreq show` prints."""
        from blockfreq.report.table import render_table

        return render_table(self).decode().rstrip()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A notebook shows the heat map, or else the table and why there is no picture."""
        from blockfreq.report.svg import to_svg

        try:
            return {"image/svg+xml": to_svg(self)}
        except BlockfreqError as error:
            return {"text/plain": f"{self}\n\n{error}"}


def analyze(
    function: Function,
    *,
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
    predictor: Predictor | None = None,
) -> Analysis:
    """Return a function's edge probabilities and block frequencies: by default, LLVM 22's.

    For each branch, `profile` beats the IR's own weights, which beat `predictor`, which beats
    LLVM's heuristics. `predictor(block, successors)` gets labels, and returns one weight for each
    successor, or None to pass. `solver` is "llvm", "exact" or "llvm2014". `inference` is how a
    sample profile becomes edge counts: "profi", "classic" or "llvm2015".
    """
    if not isinstance(function, Function):
        raise TypeError(f"analyze takes one function, such as module['main'], not {function!r}")
    options = checked_options((), profile, solver, inference)
    return Analysis(analyze_function(function, options, predictor), options)


def analyze_one(
    modules: Module | Iterable[Module],
    functions: str | Sequence[str] = (),
    *,
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
) -> Analysis:
    """Return the analysis of the one function of a program that matches some names or globs.

    Of the copies of an inline function, it takes the one that ran. Several others are an error.
    """
    from blockfreq.driver.lookup import sole_analysis

    context = Context(as_modules(modules), checked_options(functions, profile, solver, inference))
    return Analysis(sole_analysis(context), context.options)


class FileResults(Iterator[FileResult[T]]):
    """The results of `analyze_files`: take them a file at a time, or take the `values`."""

    def __init__(self, inputs: Inputs, task: Callable[[Analysis], T], options: Options) -> None:
        self._context = Context(inputs, options)
        self._task = task
        options = self._context.options
        each = partial(_each_function, task)
        self._results = run_parts(inputs.parts(), each, options, inputs.workers, inputs.listener)

    def __next__(self) -> FileResult[T]:
        return next(self._results)

    def values(self) -> Generator[T, None, None]:
        """Yield each function's value as soon as it is known. A bad file raises.

        In a captured build, those of libraries' functions wait until the end.
        """
        waiting = []
        task = partial(_each_function, partial(_with_owner, self._task))
        with closing(self._context.stream(task)) as values:
            for is_library, value in values:
                if is_library:
                    waiting.append(value)
                else:
                    yield value
        yield from waiting
        self._context.conclude()

    def close(self) -> None:
        """Cancel the work that has not begun."""
        self._results.close()


def analyze_files(
    paths: StrPath | Iterable[StrPath] | Inputs,
    task: Callable[[Analysis], T],
    *,
    executor: Executor | None = None,
    max_pending: int | None = None,
    functions: str | Sequence[str] = (),
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
) -> FileResults[T]:
    """Call `task` on the analysis of each function in some files, directories and archives.

    Yields a result per file with IR, in a stable order. A bad file does not stop the others.
    With an `executor`, `task` runs on its workers, and at most `max_pending` groups of files are
    submitted at a time: by default, twice this machine's cores. `functions` are names or globs.
    The other options are those of `analyze`. `paths` may also be the result of `load_all`.
    """
    options = checked_options(functions, profile, solver, inference)
    if max_pending is not None and max_pending < 1:
        raise InvalidValueError(f"max_pending must be at least 1, not {max_pending}")
    inputs = paths if isinstance(paths, Inputs) else Inputs(as_paths(paths), profile=profile)
    if executor is not None:
        inputs.workers = Workers(executor=executor, max_pending=max_pending)
    return FileResults(inputs, task, options)


def _with_owner(task: Callable[[Analysis], T], analysis: Analysis) -> tuple[bool, T]:
    return comes_after_own_code(analysis.function), task(analysis)


def _each_function(task: Callable[[Analysis], T], context: ModuleContext) -> Iterator[T]:
    return context.map(lambda result: task(Analysis(result, context.options)))
