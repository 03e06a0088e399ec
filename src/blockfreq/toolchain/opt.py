"""Running the user's `opt`, and getting the module as it is between two passes.

opt's own `-print-changed` prints the IR twice for each pass that it runs, and each print walks the
whole module: minutes for a few thousand lines of C. So a first run only lists the passes, and
later ones print after chosen passes, by number. That takes LLVM 22.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import BinaryIO, NamedTuple, cast

from blockfreq.support.errors import ToolError
from blockfreq.support.files import read_bytes
from blockfreq.toolchain.find import find_tool, llvm_version
from blockfreq.toolchain.process import run_tool, starting, tool_failure

_FIRST_TO_PRINT_BY_NUMBERS = 22
_MAX_NUMBERS = 5000  # in one argument, of which Linux allows 128 kB
_MAX_BYTES_ON_DISK = 2**29
_MAX_LISTED_NAMES = 16  # opt shortens a longer list of functions, so these commas are in names

_LOG_LINE = re.compile(
    r"^ Running pass (?P<number>\d+) (?P<name>.+?) on (?P<unit>.*)$"
    r"|^Running pass: .* \((?P<size>\d+) instructions?\)$"
    r"|^(?P<invalidated>Invalidating analysis|Clearing all analysis results)",
    re.MULTILINE,
)
_LOOP = re.compile(r"loop .*? in function ?(?P<function>.*)")


class PassRun(NamedTuple):
    number: int
    name: str  # LLVM's class name
    unit: str  # what it ran on: "f", "loop %l in function f", "(f, g)" or "[module]"
    shows_change: bool = False  # a pass can also change the IR with no sign of it in the log


class Opt:
    """One pipeline over one module, which can be run again and again with the same result."""

    def __init__(self, program: str | None, passes: str, flags: Sequence[str], folder: str) -> None:
        """`folder` is an empty directory for scratch files."""
        self.program = find_tool("opt", program, "--opt")
        self.passes = passes
        self.flags = list(flags)
        self.folder = folder
        self.input = os.path.join(folder, "input")
        self.size = 0  # of the input, as text
        self._name = ""

    @property
    def prints_by_number(self) -> bool:
        return llvm_version(self.program) >= _FIRST_TO_PRINT_BY_NUMBERS

    def load(self, ir: bytes, name: str) -> bytes:
        """Take the module to run on, and return it as text.

        Types and variables are most of the debug information, and would be printed with every
        dump. They change no optimisation, so they go, unless a sample profile needs their scopes.
        """
        self._name = name
        keeps_all = any("sample" in word for word in (self.passes, *self.flags))
        strip = "verify" if keeps_all else "strip-nonlinetable-debuginfo"
        command = [self.program, f"-passes={strip}", "-o", self.input]
        run_tool(command, input=ir, doing=f"to read {name}")
        if not os.path.exists(self.input):
            raise ToolError(f"{self.program} wrote no module; name LLVM's opt with --opt")
        text = self.as_text(read_bytes(self.input), name)
        self.size = len(text)
        return text

    def as_text(self, ir: bytes, name: str) -> bytes:
        return run_tool([self.program, "-S"], input=ir, doing=f"to read {name}").stdout

    def list_runs(self) -> list[PassRun]:
        try:
            log = self.run("-print-pass-numbers", "-debug-pass-manager")
        except ToolError:
            self.run()  # so that the failure is told in opt's words alone, with no log before them
            raise
        runs: list[PassRun] = []
        last_size = ("", "")
        for line in _LOG_LINE.finditer(log.decode("utf-8", "surrogateescape")):
            if line["number"]:
                runs.append(PassRun(int(line["number"]), line["name"], line["unit"]))
            elif line["invalidated"] and runs:
                runs[-1] = runs[-1]._replace(shows_change=True)
            elif runs:
                if last_size[0] == runs[-1].unit and last_size[1] != line["size"] and runs[1:]:
                    runs[-2] = runs[-2]._replace(shows_change=True)
                last_size = runs[-1].unit, line["size"]
        return runs

    def modules_after(self, numbers: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """Yield the whole module as it is after each of these runs, which must be in order."""
        folder = os.path.join(self.folder, "dumps")
        os.makedirs(folder, exist_ok=True)
        at_once = max(1, min(_MAX_NUMBERS, _MAX_BYTES_ON_DISK // self.size))
        for first in range(0, len(numbers), at_once):
            chosen = ",".join(map(str, numbers[first : first + at_once]))
            self.run(
                f"-print-after-pass-number={chosen}",
                "-print-module-scope",
                f"-ir-dump-directory={folder}",
            )
            for number, name in sorted((int(n.partition("-")[0]), n) for n in os.listdir(folder)):
                path = os.path.join(folder, name)
                text = read_bytes(path)
                os.unlink(path)
                yield number, text

    def stream_changes(self) -> Iterator[bytes]:
        """Yield the lines of `-print-changed`, the slow way that every version knows."""
        self.run()
        command = self._command("-print-changed=quiet", "-print-module-scope")
        with starting(self.program):
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        with process:
            yield from cast(BinaryIO, process.stderr)
        if process.returncode:
            raise tool_failure(self.program, process.returncode, b"", f"on {self._name}")

    def run(self, *flags: str) -> bytes:
        """Run the pipeline, and return what it printed to standard error."""
        doing = f"to run '{self.passes}' on {self._name}"
        return run_tool(self._command(*flags), doing=doing).stderr

    def list_passes(self) -> str:
        """Return the pipeline with every pass and parameter spelled out."""
        command = self._command("-print-pipeline-passes", "-disable-pipeline-verification")
        return os.fsdecode(run_tool(command).stdout).strip()

    def transform(self, ir: bytes, passes: str) -> bytes:
        return run_tool([self.program, "-S", f"-passes={passes}", *self.flags], input=ir).stdout

    def without_debug_info(self, ir: bytes) -> bytes:
        return run_tool([self.program, "-S", "-strip-debug"], input=ir).stdout

    def extract(self, ir: bytes, function: str, with_callees: bool) -> bytes:
        """Return a module of one function, made by the `llvm-extract` that came with this opt."""
        beside = os.path.join(os.path.dirname(os.path.realpath(self.program)), "llvm-extract")
        program = find_tool("llvm-extract", beside if os.path.exists(beside) else None)
        command = [program, "-S", f"--func={function}"]
        command += ["--recursive"] if with_callees else []
        return run_tool(command, input=ir, doing=f"to extract @{function}").stdout

    def _command(self, *flags: str) -> list[str]:
        fixed = "-disable-output", f"-passes={self.passes}"
        return [self.program, *fixed, *self.flags, *flags, self.input]


def functions_in(unit: str) -> list[str] | None:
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
    return None if unit == "[module]" or "" in names else names
