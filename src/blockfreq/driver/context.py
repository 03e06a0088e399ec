"""One job: its options, its inputs and its diagnostics. The command and Python both build one."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import require_matches
from blockfreq.driver.batch import FileResult
from blockfreq.driver.diagnostics import Diagnostic, Diagnostics, Kind, warnings_in
from blockfreq.driver.entry_points import program_ran
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.listener import Listener
from blockfreq.driver.task import ModuleContext, Task
from blockfreq.driver.workers import resume, run_parts
from blockfreq.ir.load import read_part
from blockfreq.ir.module import Module
from blockfreq.support.errors import BlockfreqError, InputError
from blockfreq.support.formatting import plural

if TYPE_CHECKING:
    from blockfreq.driver.module_store import ModuleStore

T = TypeVar("T")


class Context:
    """Runs one task over all modules, with `stream` or `summarize`, and then `conclude`s.

    `Inputs` bring their own workers and listener, and a profile if the options have none.
    """

    def __init__(self, modules: Iterable[Module], options: Options) -> None:
        self._modules = modules
        self._inputs = inputs = modules if isinstance(modules, Inputs) else None
        self._listener = Listener() if inputs is None else inputs.listener
        if inputs is not None and options.profile is None:
            options = options._replace(profile=inputs.profile)
        self.options = options
        self.diagnostics = Diagnostics()
        self.store: ModuleStore | None = None  # keeps the modules, for a job that needs them again

    @property
    def is_heard(self) -> bool:
        """Whether anyone listens to the diagnostics."""
        return type(self._listener) is not Listener

    def require_counts(self, command: str) -> None:
        """Raise `InputError` if there is a profile, and it cannot say how branches went."""
        if self.options.profile is not None:
            self.options.profile.require_counts(command)

    def set_programs_aside(self) -> tuple[list[str], bool]:
        """Do as `Inputs.set_programs_aside`, if the modules are yet to be read from files."""
        return ([], True) if self._inputs is None else self._inputs.set_programs_aside()

    def stream(self, task: Task[T], *, is_local: bool = False) -> Generator[T, None, None]:
        """Yield the task's values in the order of the input. Close this, so that workers stop.

        A task whose values do not pickle `is_local`. Raises if a pattern matches no function.
        """
        try:
            if self._inputs is None or self._inputs.is_started or is_local:
                modules = self._modules
                yield from self._run_here(self.store.keep(modules) if self.store else modules, task)
            else:
                yield from self._run_files(self._inputs, task)
        finally:
            self._listener.stop_progress()
        require_matches(self.options.patterns, self.diagnostics.patterns_matched)

    def summarize(self, task: Callable[[ModuleContext], T], *, is_local: bool = False) -> list[T]:
        """Return the task's summary of each module, in an order that the input's cannot change.

        If the profile is of one program among several, the others' main modules are left out.
        """
        summaries = list(self.stream(partial(_summarize, task), is_local=is_local))
        summaries.sort(key=lambda summary: summary.order)
        any_ran = any(summary.program_ran for summary in summaries)
        values = []
        for summary in summaries:
            if summary.held_back is not None:
                if any_ran:
                    self.diagnostics.leave_out(summary.path)
                    continue
                self.diagnostics.add(summary.held_back)
            values.append(summary.value)
        self.diagnostics.items.sort(key=lambda item: file_order(item.file))
        return values

    def conclude(self, without: Kind | None = None) -> list[str]:
        """Tell the listener all diagnostics but those of one kind, and return the warnings."""
        said = [item for item in self.diagnostics.report(self.options) if item.kind is not without]
        if self._inputs is not None and self._inputs.skipped:
            files = plural(self._inputs.skipped, "file")
            said.insert(0, Diagnostic(Kind.NOTE, f"skipped {files} without LLVM IR"))
        if self._inputs is not None:
            said = [*self._inputs.diagnostics, *said]
        self._listener.tell(said)
        return warnings_in(said)

    def _run_here(self, modules: Iterable[Module], task: Task[T], jobs: int = 1) -> Iterator[T]:
        is_alone = isinstance(modules, Sized) and len(modules) == 1
        for module in modules:
            yield from task(
                ModuleContext(
                    module, self.options, self.diagnostics, self._progress, jobs, is_alone
                )
            )

    def _run_files(self, inputs: Inputs, task: Task[T]) -> Iterator[T]:
        parts = self.store.keep_parts(inputs.parts()) if self.store else inputs.parts()
        first = list(islice(parts, 2))
        if len(first) != 1 or inputs.workers.are_given:
            parts = resume(first, parts)
            results = run_parts(parts, task, self.options, inputs.workers, self._listener)
            with closing(results):
                yield from self._gather(results)
        elif isinstance(first[0], InputError):
            raise first[0]
        else:  # nothing else would finish after a fault, so the values need not be held back
            yield from self._run_here(read_part(first[0]), task, inputs.workers.forks_for(first[0]))

    def _gather(self, results: Iterable[FileResult[T]]) -> Iterator[T]:
        is_good = set[bool]()
        for result in results:
            is_good.add(result.error is None)
            if result.error is not None:
                self._listener.bad_file(result.error)
            self.diagnostics.add(result.diagnostics)
            self._progress()
            yield from result.values
        if is_good == {False}:
            raise BlockfreqError("no input could be read")

    def _progress(self) -> None:
        if (inputs := self._inputs) is not None:
            self._listener.progress(
                inputs.files_read, inputs.file_count, self.diagnostics.functions
            )


def file_order(path: str) -> str:
    """Return the key by which modules are merged. An archive's members keep their own order."""
    return path.partition("(")[0] if path.endswith(")") else path


class _Summary(NamedTuple, Generic[T]):
    value: T
    path: str
    order: tuple[str, str]
    program_ran: bool | None
    held_back: Diagnostics | None  # of a module that may be left out


def _summarize(task: Callable[[ModuleContext], T], context: ModuleContext) -> Iterator[_Summary[T]]:
    module, held_back = context.module, None
    ran = program_ran(module, context.options)
    if ran is False:
        held_back = Diagnostics()
        held_back.patterns_matched = context.diagnostics.patterns_matched  # shared, as they exist
        context.diagnostics = held_back
    is_in_memory = module.path.startswith("<")  # so that its path tells it from no other
    order = file_order(module.path), module.source_filename if is_in_memory else ""
    yield _Summary(task(context), module.path, order, ran, held_back)
