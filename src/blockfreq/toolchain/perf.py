"""Running perf on a `perf.data`, and llvm-profgen on its branch stacks."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable

from blockfreq.profile.perf.script import Mapping
from blockfreq.support.errors import ToolError
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.binaries import OFFLINE
from blockfreq.toolchain.find import find_tool
from blockfreq.toolchain.process import run_tool

# `--call-graph lbr` and `-j any_call` fill the stack too, but not with every branch.
_EVERY_BRANCH = re.compile(rb"branch_sample_type: \S*\bANY\b")
_BUILD_ID = re.compile(r"^([0-9a-f]{8,}) +(.+)$", re.MULTILINE)


def print_script(path: str, with_branches: bool) -> bytes:
    """Return a recording as text. Branch stacks are printed only if they hold every branch."""
    has_branches = with_branches and _EVERY_BRANCH.search(_perf("evlist", path, "--verbose"))
    fields = "ip,brstack" if has_branches else "event,period,ip,sym,symoff,dso"
    options = ["--show-mmap-events", "--hide-call-graph", "--no-demangle", f"--fields={fields}"]
    return _perf("script", path, *options)


def recorded_build_ids(path: str) -> dict[str, str]:
    """Return the build id that each sampled binary had, by its path."""
    listing = os.fsdecode(_perf("buildid-list", path))
    return {binary: build_id for build_id, binary in _BUILD_ID.findall(listing)}


def convert_branch_stacks(stacks: Iterable[Mapping | list[tuple[int, int]]], binary: str) -> bytes:
    """Return the sample profile of one binary, given the stacks and that binary's mappings.

    It counts pseudo-probes if the binary has them, and else lines.
    """
    profgen = find_tool("llvm-profgen")
    with scratch_folder() as scratch:
        script, profile = scratch / "branches.txt", scratch / "samples.prof"
        with script.open("w", errors="surrogateescape") as file:
            file.writelines(_script_line(entry, binary) for entry in stacks)
        files = [f"--binary={binary}", f"--perfscript={script}", f"--output={profile}"]
        run_tool([profgen, *files, "--format=text"], doing=f"to read the branches of {binary}")
        return profile.read_bytes()


def _script_line(entry: Mapping | list[tuple[int, int]], binary: str) -> str:
    """Return a line with the fields `ip,brstack`, which are all that llvm-profgen reads."""
    if isinstance(entry, Mapping):
        place = f"{entry.start:#x}({entry.size:#x}) @ {entry.file_offset:#x}"
        return f"PERF_RECORD_MMAP2 1/1: [{place} 00:00 0 0]: r-xp {binary}\n"
    branches = " ".join(f"{source:#x}/{target:#x}/P/-/-/0" for source, target in entry)
    return f" {entry[0][1]:x} {branches}\n"


def _perf(command: str, path: str, *options: str) -> bytes:
    perf = shutil.which("perf")
    if perf is None:
        raise ToolError(
            f"{path} can be read only by perf, which is not on PATH. Install it (Debian: "
            "linux-perf), or give the output of `perf script` from a machine that has it"
        )
    # Without --force, perf refuses a file that `sudo perf record` has left to another owner.
    words = [perf, command, "--force", f"--input={os.path.abspath(path)}", *options]
    return run_tool(words, doing=f"to read {path}", environment=OFFLINE).stdout
