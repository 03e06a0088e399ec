"""Running the user's `opt`, and getting the module as it is between two passes.

opt's own `-print-changed` prints the IR twice for each pass that it runs, and each print walks the
whole module: minutes for a few thousand lines of C. So a first run only lists the passes, and
later ones print at chosen passes, by number. That takes LLVM 22.
"""

from __future__ import annotations

import os
import re
import time
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from itertools import combinations
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from tempfile import mkdtemp
from typing import Any, BinaryIO, NamedTuple, cast

from blockfreq.support.children import running
from blockfreq.support.errors import ToolError
from blockfreq.toolchain.find import find_tool, llvm_version
from blockfreq.toolchain.process import run_tool, tool_failure

WHOLE_MODULE = "[module]"

_FIRST_TO_PRINT_BY_NUMBERS = 22
_MAX_NUMBERS = 5000  # in one argument, of which Linux allows 128 kB
_PIPE_BYTES = 2**14  # opt waits for us once it has announced this much, some 200 passes
_CHUNK_BYTES = 2**16
_PAUSE_SECONDS = 0.002
_WAIT_SECONDS = 0.1
_MAX_LISTED_NAMES = 16  # opt shortens a longer list of functions, so these commas are in names

_NEXT_RUN = " Running pass "
_RUN = re.compile(r"(?P<number>\d+) (?P<name>.+?) on (?P<unit>.*)")
_SIZE = re.compile(r"Running pass: .* \((\d+) instructions?\)$", re.MULTILINE)
# These depend on the graph alone, so a pass that leaves it as it is keeps them.
_NEW_GRAPH = re.compile(r"Invalidating analysis: (?:DominatorTree|PostDominatorTree|Loop)Analysis ")
_ROTATE = "LoopRotatePass"
_UNNAMED = "<unnamed loop>"
_LOOP = re.compile(r"loop %?(?P<header>.*?) in function ?(?P<function>.*)")


class PassRun(NamedTuple):
    """One run of a pass. It can change the IR with no sign of that in opt's log."""

    number: int
    name: str  # LLVM's class name
    unit: str  # what it ran on: "f", "loop %l in function f", "(f, g)" or "[module]"
    shows_change: bool = False  # loop passes show theirs on the last of them, if at all
    shows_new_graph: bool = False

    @property
    def loop_header(self) -> str | None:
        """The label of the loop that it ran on, if it is a loop pass."""
        loop = _LOOP.fullmatch(self.unit)
        return None if loop is None else loop["header"]

    @property
    def is_interprocedural(self) -> bool:
        """Whether it ran on the module or on a component of the call graph."""
        return self.unit == WHOLE_MODULE or (self.unit[:1], self.unit[-1:]) == ("(", ")")


class Opt:
    """One pipeline over one module, which can be run again and again with the same result."""

    def __init__(
        self,
        program: str | None,
        passes: str,
        flags: Sequence[str],
        folder: Path,
        timeout: float | None = None,
    ) -> None:
        """Scratch files go into `folder`, which the caller removes.

        A `timeout`, in seconds, is for a pipeline that the user has not seen. It then also runs
        inside `folder`, since passes such as `dot-cfg` write files.
        """
        self._timeout = timeout
        self.program = find_tool("opt", program, "--opt")
        self.passes = passes
        self.flags = list(flags)
        self.folder = Path(mkdtemp(dir=folder))
        self.name = ""  # of the input, for messages
        self.start = b""  # the input, as text
        self._directory = None if timeout is None else self.folder
        self._input = self.folder / "input"

    @property
    def prints_by_number(self) -> bool:
        return llvm_version(self.program) >= _FIRST_TO_PRINT_BY_NUMBERS

    def load(self, ir: bytes, name: str) -> None:
        """Take the module to run on.

        Types and variables are most of the debug information, and would be printed with every
        dump. They change no optimisation, so they go, unless a sample profile needs their scopes.
        """
        strip = "verify" if self._reads_samples else "strip-nonlinetable-debuginfo"
        self._load(ir.removeprefix(BOM_UTF8), name, f"-passes={strip}")

    def without_lines(self) -> Opt:
        """Return the same pipeline over a copy of the module that is quicker to print.

        The copy has no debug information, and its blocks and globals all have names.
        """
        copy = Opt(self.program, self.passes, self.flags, self.folder)
        strip = [] if self._reads_samples else ["-strip-debug"]
        passes = "-passes=name-anon-globals,function(instnamer)"
        copy._load(self._input.read_bytes(), self.name, passes, *strip)
        copy.runs = self.runs
        return copy

    @cached_property
    def runs(self) -> list[PassRun]:
        """Every run of a pass, in order. They are numbered from 1."""
        try:
            log = self.run("-print-pass-numbers", "-debug-pass-manager")
        except ToolError:
            self.run()  # so that the failure is told in opt's words alone, with no log before them
            raise
        return _read_log(log.decode("utf-8", "surrogateescape"))

    def modules_after(self, numbers: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        """Yield the whole module as it is after each of these runs, in order. 0 is the start.

        We ask for the module before the next pass. opt crashes when asked for it after one that is
        the last inside another, as with coroutines, and prints none after a loop was deleted.
        """
        wanted, last = set(numbers), len(self.runs)
        if 0 in wanted:
            yield 0, self.start
        following = sorted(number + 1 for number in wanted - {0, last})
        flags = [
            f"-print-before-pass-number={','.join(map(str, following[at : at + _MAX_NUMBERS]))}"
            for at in range(0, len(following), _MAX_NUMBERS)
        ]
        if wanted <= {0}:
            return
        folder = Path(mkdtemp(dir=self.folder))
        result = self.folder / "result"
        flags += ["-print-module-scope", f"-ir-dump-directory={folder}", "-print-pass-numbers"]
        flags += ["-S", "-o", str(result)] if last in wanted else ["-disable-output"]
        flags += ["-disable-verify"]  # the run that listed the passes has done that
        streams = {"stdout": DEVNULL, "stderr": PIPE, "pipesize": _PIPE_BYTES}
        with self._running(*flags, **streams) as process:
            for begun in _runs_begun(process):
                if following and following[0] < begun:
                    del following[: bisect_left(following, begun)]
                    yield from _take_dumps(folder, begun)
                if not following and last not in wanted:
                    process.kill()
                    return
        if process.returncode:
            raise tool_failure(self.program, process.returncode, b"", self._doing)
        yield from _take_dumps(folder, last + 1)
        if last in wanted:
            yield last, result.read_bytes()

    def stream_changes(self) -> Iterator[bytes]:
        """Yield the lines of `-print-changed`, the slow way that every version knows."""
        self.run()
        flags = "-disable-output", "-print-changed=quiet", "-print-module-scope"
        with self._running(*flags, stderr=PIPE) as process:
            yield from cast(BinaryIO, process.stderr)
        if process.returncode:
            raise tool_failure(self.program, process.returncode, b"", self._doing)

    def run(self, *flags: str) -> bytes:
        """Run the pipeline, and return what it printed to standard error."""
        try:
            with self._running("-disable-output", *flags, stdout=DEVNULL, stderr=PIPE) as process:
                log = b"".join(_read_chunks(process, self._timeout))
        except TimeoutExpired as error:
            raise ToolError(f"opt did not end in time when asked {self._doing}") from error
        if process.returncode:
            raise tool_failure(self.program, process.returncode, log, self._doing)
        return log

    def list_passes(self) -> str:
        """Return the pipeline with every pass and parameter spelled out."""
        flags = "-disable-output", "-print-pipeline-passes", "-disable-pipeline-verification"
        return os.fsdecode(run_tool(self._command(*flags)).stdout).strip()

    def known_passes(self) -> set[str]:
        """Return the name of each pass that this opt can run on IR."""
        listing = os.fsdecode(run_tool([self.program, "-print-passes"]).stdout)
        sections = re.findall(r"(?m)^(?!Machine)\w+ passes.*\n((?:  .*\n)*)", listing)
        return set(re.findall(r"(?m)^  ([\w-]+)", "".join(sections)))

    def as_text(self, ir: bytes, name: str, *flags: str) -> bytes:
        ir = ir.removeprefix(BOM_UTF8)
        return run_tool([self.program, "-S", *flags], input=ir, doing=f"to read {name}").stdout

    def transform(self, ir: bytes, passes: str) -> bytes:
        return run_tool([self.program, "-S", f"-passes={passes}", *self.flags], input=ir).stdout

    def without_debug_info(self, ir: bytes) -> bytes:
        return run_tool([self.program, "-S", "-strip-debug"], input=ir).stdout

    def find_sibling(self, name: str) -> str:
        """Return another of LLVM's tools: the one that came with this opt, or else PATH's."""
        beside = os.path.join(os.path.dirname(os.path.realpath(self.program)), name)
        return find_tool(name, beside if os.path.exists(beside) else None)

    def extract(self, ir: bytes, function: str, with_callees: bool) -> bytes:
        """Return a module of one function."""
        command = [self.find_sibling("llvm-extract"), "-S", f"--func={function}"]
        command += ["--recursive"] if with_callees else []
        return run_tool(command, input=ir, doing=f"to extract @{function}").stdout

    @property
    def _reads_samples(self) -> bool:
        return any("sample" in word for word in (self.passes, *self.flags))

    @property
    def _doing(self) -> str:
        return f"to run '{self.passes}' on {self.name}"

    def _load(self, ir: bytes, name: str, *flags: str) -> None:
        self.name = name
        run_tool([self.program, *flags, "-o", str(self._input)], input=ir, doing=f"to read {name}")
        if not self._input.exists():
            raise ToolError(f"{self.program} wrote no module; name LLVM's opt with --opt")
        self.start = self.as_text(self._input.read_bytes(), name)

    def _running(self, *flags: str, **streams: Any) -> AbstractContextManager[Popen[bytes]]:
        return running(self._command(*flags), stdin=DEVNULL, cwd=self._directory, **streams)

    def _command(self, *flags: str) -> list[str]:
        return [self.program, f"-passes={self.passes}", *self.flags, *flags, str(self._input)]


def _read_log(log: str) -> list[PassRun]:
    """A change shows in the analyses that a pass invalidates, or in what the next one runs on."""
    runs: list[PassRun] = []
    sized: dict[str, tuple[int, str]] = {}  # by function: its latest run, and its size before that
    for text in f"\n{log}".split(f"\n{_NEXT_RUN}")[1:]:
        if (run := _RUN.match(text)) is None:
            continue
        number, name, unit = run.groups()
        if runs and runs[-1].name == _ROTATE and (unit != runs[-1].unit or _UNNAMED in unit):
            runs[-1] = runs[-1]._replace(shows_new_graph=True)  # its loop has another header now
        if (size := _SIZE.search(text)) is not None:
            at, earlier = sized.get(unit, (-1, ""))
            if earlier == size[1] and runs[at].shows_new_graph:
                runs[at] = runs[at]._replace(shows_new_graph=False)
            elif earlier not in ("", size[1]) and at == len(runs) - 1:
                runs[at] = runs[at]._replace(shows_change=True)
            sized[unit] = len(runs), size[1]
        shows_change = "\nInvalidating analysis: " in text or "\nClearing all analysis" in text
        shows_new_graph = shows_change and _NEW_GRAPH.search(text) is not None
        runs.append(PassRun(int(number), name, unit, shows_change, shows_new_graph))
    return runs


def _runs_begun(process: Popen[bytes]) -> Iterator[int]:
    """Yield now and then the number of the latest run that opt has announced, until it ends.

    All the dumps of one run can take gigabytes. But opt cannot get far ahead of the caller, as it
    waits whenever the pipe is full.
    """
    unread = b""
    for chunk in _read_chunks(process):
        lines, _, unread = (unread + chunk).rpartition(b"\n")
        run = _RUN.match(lines.rpartition(_NEXT_RUN.encode())[2].decode("latin-1"))
        if run is not None:
            yield int(run["number"])


def _read_chunks(process: Popen[bytes], timeout: float | None = None) -> Iterator[bytes]:
    """Yield what opt prints to standard error, or raise `TimeoutExpired`.

    It writes word by word, so we pause between reads. To be woken for each word costs more than
    the passes do.
    """
    pipe, started = cast(BinaryIO, process.stderr).fileno(), time.monotonic()
    with DefaultSelector() as selector:
        selector.register(pipe, EVENT_READ)
        while timeout is None or time.monotonic() < started + timeout:
            if selector.select(_WAIT_SECONDS):
                if not (chunk := os.read(pipe, _CHUNK_BYTES)):
                    return
                yield chunk
                time.sleep(_PAUSE_SECONDS)
    raise TimeoutExpired(process.args, timeout)


def _take_dumps(folder: Path, begun: int) -> Iterator[tuple[int, bytes]]:
    """Yield and delete the dumps from before the run `begun`, each with the run that it follows."""
    for path in sorted(folder.iterdir(), key=_number):
        if _number(path) < begun:
            with path.open("rb") as file:
                file.readline()  # the banner
                ir = file.read()
            path.unlink()
            yield _number(path) - 1, ir


def _number(dump: Path) -> int:
    return int(dump.name.partition("-")[0])


@lru_cache(maxsize=2**10)
def functions_in(unit: str) -> tuple[str, ...] | None:
    """Return names that include each function that a pass on `unit` may change, or None for all.

    opt does not quote names, so every reading is given. It prints nothing for a numbered function.
    """
    names = [unit]
    if (loop := _LOOP.fullmatch(unit)) is not None:
        names.append(loop["function"])
    elif unit.startswith("(") and unit.endswith(")"):
        parts = unit[1:-1].split(", ")
        if "..." in unit or len(parts) > _MAX_LISTED_NAMES:
            return None
        spans = combinations(range(len(parts) + 1), 2)
        names += [", ".join(parts[first:end]) for first, end in spans]
    return None if unit == WHOLE_MODULE or "" in names else tuple(names)
