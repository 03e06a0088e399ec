"""Analysing a whole build, in this process or on any `concurrent.futures.Executor`.

This process finds and reads the files, and sends workers their IR, so workers need no shared
file system. Small parts travel in groups, which pays for the trip. Only a few groups are under
way at a time, and results come back in the order of the input, so memory stays flat however
large the build is, and the output does not depend on who did what.
"""

from __future__ import annotations

import gc
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from blockfreq.analysis.analyze import check_choices
from blockfreq.analysis.options import Diagnostics, Options, analyze_module
from blockfreq.analysis.selection import as_patterns
from blockfreq.analysis.views import Analysis
from blockfreq.driver.inputs import Inputs
from blockfreq.ir.containers import Part
from blockfreq.ir.load import read_part
from blockfreq.support.errors import BlockfreqError, InputError, InvalidValueError
from blockfreq.support.files import StrPath
from blockfreq.toolchain.sources import Build

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from blockfreq.driver.pickled import PickledOptions
    from blockfreq.profile.measurement import Profile

T = TypeVar("T")
Item = Part | InputError

_GROUP_BYTES = 1 << 18
_GROUP_PARTS = 64
_BYTES_BETWEEN_COLLECTIONS = 1 << 23


class FileResult(Generic[T]):
    """What became of one file, or of one member of an archive, such as `libz.a(inflate.o)`.

    `values` has one item per function. If the file is bad, it is empty and `error` says why.
    `diagnostics` serves blockfreq's own command line, and is not part of the public API.
    """

    def __init__(
        self,
        file: str,
        values: list[T],
        diagnostics: Diagnostics,
        error: BlockfreqError | None = None,
    ) -> None:
        self.file = file
        self.values = values
        self.error = error
        self.diagnostics = diagnostics

    @property
    def warnings(self) -> list[str]:
        return self.diagnostics.warnings

    def __repr__(self) -> str:
        return f"<FileResult {self.file!r}: {self.error or f'{len(self.values)} functions'}>"


def analyze_files(
    paths: StrPath | Iterable[StrPath],
    task: Callable[[Analysis], T],
    *,
    executor: Executor | None = None,
    max_pending: int | None = None,
    functions: str | Sequence[str] = (),
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
) -> Iterator[FileResult[T]]:
    """Call `task` on the analysis of each function in some files, directories and archives.

    Yields a result per file with IR, in a stable order. A bad file does not stop the others.
    With an `executor`, `task` runs on its workers, and at most `max_pending` groups of files are
    submitted at a time: by default, twice this machine's cores. `functions` are names or globs.
    The other options are those of `analyze`.
    """
    check_choices(solver, inference)
    if max_pending is not None and max_pending < 1:
        raise InvalidValueError(f"max_pending must be at least 1, not {max_pending}")
    patterns = as_patterns(functions)
    settings = Options(patterns, profile, solver, inference)
    build = Build(for_samples=profile is not None and profile.kind == "sample")
    parts = Inputs([paths] if isinstance(paths, str | os.PathLike) else paths, build).parts()
    if executor is None:
        return run_here(parts, task, settings)
    return run_on(executor, max_pending or 2 * (os.cpu_count() or 1), parts, task, settings)


def values_of(
    part: Part, task: Callable[[Analysis], T], settings: Options, diagnostics: Diagnostics
) -> Iterator[T]:
    for module in read_part(part):
        yield from map(task, analyze_module(module, settings, diagnostics))


def run_here(
    parts: Iterable[Item], task: Callable[[Analysis], T], settings: Options
) -> Iterator[FileResult[T]]:
    for part in parts:
        if isinstance(part, InputError):
            yield FileResult(part.path, [], Diagnostics(), part)
            continue
        diagnostics = Diagnostics()
        try:
            result = FileResult(
                part.name, list(values_of(part, task, settings, diagnostics)), diagnostics
            )
        except BlockfreqError as error:
            result = FileResult(part.name, [], Diagnostics(), error.with_traceback(None))
        _sweeper.note(len(part.ir))
        yield result


def run_on(
    executor: Executor,
    max_pending: int,
    parts: Iterable[Item],
    task: Callable[[Analysis], T],
    settings: Options,
) -> Generator[FileResult[T], None, None]:
    from concurrent.futures import BrokenExecutor

    from blockfreq.driver.pickled import PickledOptions

    parcel = PickledOptions(settings)
    pending: deque[Future[list[FileResult[T]]]] = deque()
    try:
        # A profile goes with every group, so groups grow until it is the lesser part of the load.
        for group in _groups(parts, max(1, len(parcel) // _GROUP_BYTES)):
            if len(pending) == max_pending:
                yield from pending[0].result()
                pending.popleft()
            pending.append(executor.submit(_run_group, group, task, parcel))
        while pending:
            yield from pending[0].result()
            pending.popleft()
    except BrokenExecutor:
        pending.clear()  # it is failing them itself, and would trip over a cancelled one
        raise
    finally:
        for future in pending:
            future.cancel()


def _run_group(
    group: list[Item], task: Callable[[Analysis], T], parcel: PickledOptions
) -> list[FileResult[T]]:
    return list(run_here(group, task, parcel.open()))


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
    return len(part.ir) if isinstance(part, Part) else 0


class _Sweeper:
    """A module and its functions refer to each other, so only the cycle collector frees them.

    It is woken by counts of objects, and a module is few objects that hold many bytes.
    """

    def __init__(self) -> None:
        self._unswept = 0

    def note(self, size: int) -> None:
        self._unswept += size
        if self._unswept >= _BYTES_BETWEEN_COLLECTIONS:
            self._unswept = 0
            gc.collect()


_sweeper = _Sweeper()
