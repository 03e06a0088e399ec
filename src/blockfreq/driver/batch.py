"""Analysing a whole build, in this process or on any `concurrent.futures.Executor`.

This process finds and reads the files, and sends workers their IR, so workers need no shared
file system. Small parts travel in groups, which pays for the trip. Only a few groups are under
way at a time, and results come back in the order of the input, so memory stays flat however
large the build is, and the output does not depend on who did what.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from blockfreq.analysis.options import Options
from blockfreq.driver.diagnostics import Diagnostics, warnings_in
from blockfreq.driver.task import ModuleContext, Task
from blockfreq.ir.containers import Part
from blockfreq.ir.load import read_part
from blockfreq.support.errors import BlockfreqError, InputError
from blockfreq.support.sweeper import Sweeper

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from blockfreq.driver.sent_options import SentOptions

T = TypeVar("T")
Item = Part | InputError

_GROUP_BYTES = 1 << 18
_GROUP_PARTS = 64

_sweeper = Sweeper(1 << 23)


class FileResult(Generic[T]):
    """What became of one file, or of one member of an archive, such as `libz.a(inflate.o)`.

    `values` has one item per function. If the file is bad, it is empty and `error` says why.
    `warnings` are those that the command would print for this file alone.
    """

    def __init__(self, file: str, error: BlockfreqError | None = None) -> None:
        self.file = file
        self.values: list[T] = []
        self.error = error
        self.warnings: list[str] = []
        self.diagnostics = Diagnostics()

    def __repr__(self) -> str:
        return f"<FileResult {self.file!r}: {self.error or f'{len(self.values)} functions'}>"


def run_here(parts: Iterable[Item], task: Task[T], options: Options) -> Iterator[FileResult[T]]:
    for part in parts:
        if isinstance(part, InputError):
            yield FileResult(part.path, part)
            continue
        try:
            result = _run_part(part, task, options)
        except BlockfreqError as error:
            result = FileResult(part.name, error.with_traceback(None))
        _sweeper.note(size_of(part))
        yield result


def _run_part(part: Part, task: Task[T], options: Options) -> FileResult[T]:
    result: FileResult[T] = FileResult(part.name)
    for module in read_part(part):
        result.values += task(ModuleContext(module, options, result.diagnostics))
    result.warnings = warnings_in(result.diagnostics.report(options, is_whole_job=False))
    return result


def run_on(
    executor: Executor,
    max_pending: int,
    parts: Iterable[Item],
    task: Task[T],
    options: SentOptions,
) -> Generator[FileResult[T], None, None]:
    from concurrent.futures import BrokenExecutor

    pending: deque[Future[list[FileResult[T]]]] = deque()
    try:
        # Where a profile goes with every group, groups grow until it is the lesser load.
        for group in _groups(parts, max(1, options.size // _GROUP_BYTES)):
            if len(pending) == max_pending:
                yield from pending[0].result()
                pending.popleft()
            pending.append(executor.submit(_run_group, group, task, options))
        while pending:
            yield from pending[0].result()
            pending.popleft()
    except BrokenExecutor:
        pending.clear()  # it is failing them itself, and would trip over a cancelled one
        raise
    finally:
        for future in pending:
            future.cancel()


def _run_group(group: list[Item], task: Task[T], options: SentOptions) -> list[FileResult[T]]:
    return list(run_here(group, task, options.open()))


def _groups(parts: Iterable[Item], scale: int) -> Iterator[list[Item]]:
    group: list[Item] = []
    size = 0
    for part in parts:
        group.append(part)
        size += size_of(part)
        if size >= scale * _GROUP_BYTES or len(group) >= scale * _GROUP_PARTS:
            yield group
            group = []
            size = 0
    if group:
        yield group


def size_of(part: Item) -> int:
    """Return the bytes of its IR, with the front end's."""
    if not isinstance(part, Part):
        return 0
    return len(part.ir) + len((part.origin and part.origin.front_end) or b"")
