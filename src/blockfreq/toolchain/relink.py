"""Building a program again from changed IR, in the place where its workloads look for it."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from blockfreq.support.signals import uninterrupted
from blockfreq.support.threads import map_in_threads
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.replay import Replay, ReplayResult, replay_all

_MAX_COMPILERS = 4
# The code generator's optimisations make a build about this many times as long, and a run as short.
_COST_OF_OPTIMIZING = 3


class Link(NamedTuple):
    """How one executable or shared library is made."""

    words: Sequence[str]  # the command, without the units' objects and without `-o`
    directory: str
    output: Path  # where the workloads look for it
    units: Sequence[int]


class Relinker:
    """Compiles units with no pass on their IR, so that each block runs just as the IR has it."""

    def __init__(
        self, links: Sequence[Link], replays: Sequence[Replay], runtime: bytes, folder: Path
    ) -> None:
        """`runtime` is C to link into each program. Scratch files go into `folder`."""
        self._links = links
        self._replays = replays
        self._folder = folder
        self._compiled: dict[int, bytes] = {}  # by unit: the IR that its object was made from
        self._optimizes: bool | None = None  # until one build has been timed
        self._runtime = folder / "runtime.o"
        run_tool([*_compiler(links[0]), "-xc", "-", "-o", str(self._runtime)], input=runtime)

    def run(self, modules: Sequence[bytes], seconds: float) -> ReplayResult:
        """Build from each unit's IR, and give the workloads at most `seconds` on the result."""
        start = time.monotonic()
        changed = [(unit, ir) for unit, ir in enumerate(modules) if self._compiled.get(unit) != ir]
        map_in_threads(lambda pair: self._compile(*pair), changed, _MAX_COMPILERS)
        building = time.monotonic() - start
        with ExitStack() as stack:
            for number, link in enumerate(self._links):
                program = self._folder / f"program-{number}"
                linker, *words = link.words
                ours = [*map(self._object, link.units), str(self._runtime), "-o", str(program)]
                command = [linker, *ours, *words, "-Wl,--allow-multiple-definition"]
                run_tool(command, directory=link.directory, doing=f"to link {link.output.name}")
                stack.enter_context(_substituted(program, link.output))
            result = replay_all(self._replays, seconds)
        if self._optimizes is None:
            self._optimizes = result.seconds > _COST_OF_OPTIMIZING * building
        return result

    def _compile(self, unit: int, ir: bytes) -> None:
        # The passes of -O0 split coroutines, which the code generator cannot take whole.
        is_fast = self._optimizes and b"@llvm.coro." not in ir
        level = ["-O1", "-Xclang", "-disable-llvm-passes"] if is_fast else ["-O0"]
        link = next(link for link in self._links if unit in link.units)
        command = [*_compiler(link), *level, "-xir", "-", "-o", self._object(unit)]
        run_tool(command, input=ir, doing="to compile a snapshot")
        self._compiled[unit] = ir

    def _object(self, unit: int) -> str:
        return str(self._folder / f"{unit}.o")


def _compiler(link: Link) -> list[str]:
    target = [word for word in link.words if word == "-m32" or word.startswith("--target=")]
    return [link.words[0], *target, "-w", "-fPIC", "-c"]


@contextmanager
def _substituted(program: Path, original: Path) -> Iterator[None]:
    """Put a program in another's place for a while, with its time so that make leaves it alone."""
    aside = original.with_name(f"{original.name}.blockfreq-original")
    try:
        with uninterrupted():
            if original.exists() and not aside.exists():
                original.rename(aside)
            shutil.move(program, original)
            if aside.exists():
                shutil.copystat(aside, original)
        yield
    finally:
        with uninterrupted():
            original.unlink(missing_ok=True)
            if aside.exists():
                aside.rename(original)
