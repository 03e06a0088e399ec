"""Running a workload under callgrind, which counts each instruction and each taken jump exactly."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from blockfreq.profile.callgrind.counts import ObjectCounts, add_up
from blockfreq.profile.callgrind.reader import read_callgrind
from blockfreq.support.errors import ToolError
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.find import find_tool
from blockfreq.toolchain.process import describe_exit, run_tool, run_workload, tool_failure

_OPTIONS: Final = (
    "--tool=callgrind",
    "--quiet",
    "--dump-instr=yes",
    "--dump-line=no",
    "--collect-jumps=yes",
    "--dump-before=fork",  # or the child would report its parent's counts again
)
# Older ones abort on the DWARF 5 that clang writes.
_FIRST_TO_READ_DWARF_5: Final = (3, 20)
_LIBRARY: Final = re.compile(rb"^\s*(\S+) => (/.*) \(0x", re.MULTILINE)  # a line of `ldd`


class CallgrindRun(NamedTuple):
    objects: dict[str, ObjectCounts]  # by the real path of each program and library
    status: int  # the workload's exit status

    @property
    def instructions(self) -> int:
        return sum(counts.instructions for counts in self.objects.values())

    @property
    def taken_jumps(self) -> int:
        return sum(counts.taken_jumps for counts in self.objects.values())


def run_callgrind(
    command: Sequence[str],
    *,
    input: bytes | None = None,
    output: int | None = None,
    directory: str | None = None,
    environment: Mapping[str, str] | None = None,
    follow_exec: bool = False,
    only_with: Collection[str] = (),
) -> CallgrindRun:
    """Run `command` to its end and return its counts, with those of the processes that it forks.

    Without `input` it reads our standard input. What it prints goes to the descriptor `output`,
    by default our standard error. `environment` adds to ours. With `follow_exec`, the programs
    that it starts are counted too; before Valgrind 3.20, those must have no DWARF 5. With
    `only_with`, a process counts only if it runs code of one of these programs or libraries.
    """
    valgrind = find_valgrind()
    program = _find_program(command[0], directory)
    variables = {**os.environ, **(environment or {})}
    with scratch_folder() as folder:
        scratch = folder.resolve()
        originals: dict[str, str] = {}
        if _version(valgrind) < _FIRST_TO_READ_DWARF_5:
            program, originals = _hide_debug_info(program, scratch / "copies", variables)
        escaped = str(scratch).replace("%", "%%")
        options = [
            *_OPTIONS,
            f"--trace-children={'yes' if follow_exec else 'no'}",
            f"--callgrind-out-file={escaped}/%p.counts",
            f"--log-file={escaped}/%p.log",
        ]
        sys.stderr.flush()
        status = run_workload(
            [valgrind, *options, program, *command[1:]],
            input=input,
            directory=directory,
            environment=variables,
            stdout=2 if output is None else output,
            stderr=output,
        )
        files = sorted(path for path in scratch.glob("*.counts*") if path.stat().st_size)
        if status < 0 or not files:
            log = b"".join(path.read_bytes() for path in sorted(scratch.glob("*.log")))
            if log:
                raise tool_failure(valgrind, status, log, f"to run {command[0]}")
            raise ToolError(f"{command[0]} {describe_exit(status)} and left no counts")
        runs = [read_callgrind(path.read_bytes(), "callgrind's output") for path in files]
    if only_with:
        runs = [run for run in runs if any(originals.get(path, path) in only_with for path in run)]
    objects = {originals.get(path, path): counts for path, counts in add_up(runs).items()}
    return CallgrindRun(objects, status)


def find_valgrind() -> str:
    path = shutil.which("valgrind")
    if path is None:
        raise ToolError(
            "cannot find valgrind on PATH, and its tool callgrind does the counting; install it, "
            "as by `apt install valgrind` or `dnf install valgrind`"
        )
    return os.path.abspath(path)


def strip_debug_info(path: str) -> None:
    """Take any debug information out of a program, in place. Its code stays where it is."""
    if _has_debug_info(path):
        sections = ["--strip-debug", "--remove-section=.note.gnu.build-id"]
        run_tool([find_tool("llvm-objcopy"), *sections, path], doing=f"to strip {path}")


def _find_program(name: str, directory: str | None) -> str:
    path = shutil.which(os.path.join(directory or "", name) if os.sep in name else name)
    if path is None:
        raise ToolError(f"cannot run {name}: it is missing, or is not a program")
    return os.path.abspath(path)


def _version(valgrind: str) -> tuple[int, ...]:
    printed = run_tool([valgrind, "--version"], doing="to give its version").stdout
    return tuple(int(number) for number in re.findall(rb"\d+", printed)[:2])


def _hide_debug_info(
    program: str, folder: Path, variables: dict[str, str]
) -> tuple[str, dict[str, str]]:
    """Copy a program and its libraries into `folder` without debug information, if any has some.

    Return the program to run and the original of each copy. `variables` gains the folder as the
    first place to look for libraries. Their code stays at the same addresses.
    """
    files = {os.path.basename(program): program} | _libraries(program, variables)
    with_debug_info = {path for path in files.values() if _has_debug_info(path)}
    if not with_debug_info:
        return program, {}
    folder.mkdir()
    for name, path in files.items():
        if path in with_debug_info:
            _copy_without_debug_info(path, folder / name)
        else:
            (folder / name).symlink_to(path)  # the copy's $ORIGIN no longer leads to it
    searched = [str(folder), variables.get("LD_LIBRARY_PATH", "")]
    variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, searched))
    originals = {str(folder / name): os.path.realpath(path) for name, path in files.items()}
    return str(folder / os.path.basename(program)), originals


def _copy_without_debug_info(path: str, copy: Path) -> None:
    """Only the sections' names change: llvm-objcopy refuses what GNU ld has linked statically."""
    from elftools.elf.elffile import ELFFile

    shutil.copyfile(path, copy)
    copy.chmod(0o700)
    with copy.open("r+b") as file:
        elf = ELFFile(file)
        names = elf.get_section(elf.get_shstrndx())
        renamed = names.data().replace(b".debug_", b".unread")
        file.seek(names["sh_offset"])
        file.write(renamed)


def _libraries(program: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the path of each shared library that a program loads at its start, by name."""
    try:
        listing = run_tool(["ldd", program], environment=variables).stdout
    except ToolError:  # it is linked statically, or is a script
        return {}
    return {os.fsdecode(name): os.fsdecode(path) for name, path in _LIBRARY.findall(listing)}


def _has_debug_info(path: str) -> bool:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with open(path, "rb") as file:
        try:
            return ELFFile(file).has_section(".debug_info")
        except ELFError:
            return False
