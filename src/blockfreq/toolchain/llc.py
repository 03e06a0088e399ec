"""Running the user's `llc`, for the IR on its way to instruction selection and the dumps after."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from subprocess import DEVNULL, PIPE
from typing import BinaryIO, Final, cast

from blockfreq.support.children import running
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.process import run_tool, tool_failure

# Each stop, with what has run since the one before. The last is just before instruction selection.
IR_STOPS: Final = {
    "-stop-before=codegenprepare": "a pass of llc before CodeGenPreparePass",
    "-stop-after=codegenprepare": "CodeGenPreparePass",
    "-stop-after=stack-protector": "a pass of llc after CodeGenPreparePass",
}
# Printing around every pass takes forty times as long as compiling, and few passes change branches.
_CHANGES_BRANCHES: Final = re.compile(
    r"isel|select|cmov|if-?c(vt|onv)|ccmp|tail-?dup|branch-(folder|relax)|block-placement|cfg"
)
_TRIPLE: Final = re.compile(rb'^target triple = ".*"', re.MULTILINE)
_LEVEL: Final = re.compile(r"<O([13])>")


class Llc:
    """The back end for one module, at the level of the pipeline that has optimised it."""

    def __init__(
        self, program: str, passes: str, flags: Sequence[str], ir: bytes, name: str
    ) -> None:
        level = _LEVEL.search(passes)
        has_level = any(re.match(r"--?O", flag) for flag in flags)
        self._command = [program, *([f"-O{level[1]}"] if level and not has_level else []), *flags]
        self._ir = ir
        self._doing = f"to compile {name}"

    def stop(self, where: str) -> bytes:
        """Return the MIR at one of `IR_STOPS`."""
        return run_tool([*self._command, where], input=self._ir, doing=self._doing).stdout

    def stream_changes(self, functions: Sequence[str]) -> Iterator[bytes]:
        """Yield the lines of `-print-changed` for some functions' machine code."""
        with scratch_folder() as folder:
            (folder / "input").write_bytes(self._ir)
            command = [*self._command, "-print-changed=quiet", str(folder / "input")]
            command.append(f"-filter-passes={','.join(self._passes_of_interest())}")
            if not any("," in name for name in functions):  # the list cannot quote one
                names = (_quoted(f"-filter-print-funcs={name}") for name in functions)
                (folder / "flags").write_bytes(os.fsencode("\n".join(names)))
                command.append(f"@{folder / 'flags'}")
            with running([*command, "-o", os.devnull], stdin=DEVNULL, stderr=PIPE) as process:
                yield from cast(BinaryIO, process.stderr)
        if process.returncode:
            raise tool_failure(command[0], process.returncode, b"", self._doing)

    def _passes_of_interest(self) -> list[str]:
        command = [*self._command, "-debug-pass=Arguments", "-o", os.devnull]
        empty = b"".join(_TRIPLE.findall(self._ir))
        listed = os.fsdecode(run_tool(command, input=empty, doing=self._doing).stderr).split()
        return [word[1:] for word in listed if word[0] == "-" and _CHANGES_BRANCHES.search(word)]


def _quoted(word: str) -> str:
    """Return a word as a file of flags spells it."""
    return re.sub(r"""[\s\\"']""", r"\\\g<0>", word)
