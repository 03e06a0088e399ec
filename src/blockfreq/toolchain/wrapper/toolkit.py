"""The slow questions of the wrapper. Each is answered once in a session, and as bytes."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable
from pathlib import Path

from blockfreq.profile.stage import COUNTERS
from blockfreq.support.errors import ToolError
from blockfreq.support.files import replacing, scratch_folder
from blockfreq.toolchain.dump_flags import DUMPS_TO_FILES_SINCE, dump_options
from blockfreq.toolchain.find import llvm_version
from blockfreq.toolchain.process import run_tool

# None of these moves a counter. They let runtime.c map the counters to a file, keep threads and
# processes from losing each other's counts, and keep a loop's counts out of registers, where a
# signal would lose them.
_EXACT_COUNTS = (
    "-runtime-counter-relocation",
    "-instrprof-atomic-counter-update-all",
    "-do-counter-promotion=false",
)


def answer_once(path: str, answer: Callable[[], bytes]) -> None:
    """Save an answer, unless a parallel job is at it already."""
    with open(f"{path}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(path):
            content = answer()
            with replacing(path) as file:
                file.write(content)


def counting_flags(compiler: str, folder: str) -> bytes:
    """Return the flags for counters and dumps, with a NUL between them."""
    version = llvm_version(compiler)
    if version < DUMPS_TO_FILES_SINCE:
        raise ToolError(
            f"{compiler} has LLVM {version or 'of no known version'}, and a captured build needs "
            f"{DUMPS_TO_FILES_SINCE} or newer; name a newer clang with `blockfreq build --compiler`"
        )
    options = [*dump_options(COUNTERS, version, folder), *_EXACT_COUNTS]
    if "rustc" in os.path.basename(compiler):
        flags = [*(COUNTERS.rust_flags or ()), *(f"-Cllvm-args={option}" for option in options)]
    else:
        flags = [*COUNTERS.clang_flags(), *(w for option in options for w in ("-mllvm", option))]
    return os.fsencode("\0".join(flags))


def runtime(*compiler: str) -> bytes:
    """Return runtime.c as an object."""
    return compile_helper("runtime.c", [*compiler, "-c"])


def compile_helper(name: str, command: list[str]) -> bytes:
    """Return what a C compiler makes of one of the files beside this one."""
    with scratch_folder() as scratch:
        output = scratch / "output"
        source = str(Path(__file__).with_name(name))
        words = [command[0], "-xc", source, "-fPIC", "-w", *command[1:], "-o", str(output)]
        run_tool(words, doing=f"to compile blockfreq's {name}")
        return output.read_bytes()
