"""The environment in which a build meets the wrapper in place of its compilers."""

from __future__ import annotations

import marshal
import os
import re
import shutil
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from blockfreq.support.children import running
from blockfreq.support.errors import ToolError
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.find import find_tool
from blockfreq.toolchain.wrapper.dispatch import NO_CLANG, tool_of
from blockfreq.toolchain.wrapper.rustc import CARGO_FLAG, CARGO_VARIABLE
from blockfreq.toolchain.wrapper.session import SESSION_VARIABLE, WRAPPER_VARIABLE
from blockfreq.toolchain.wrapper.toolkit import compile_helper

# LD_PRELOAD is split at the first two, and LLVM expands the third in a profile's name.
_AWKWARD = re.compile(r"[\s:%$]")
_START = str(Path(__file__).with_name("start.py"))
_START_COMMAND = (sys.executable, "-IS", _START)


class Settings(NamedTuple):
    root: str  # the project's folder
    token: str = ""  # changes when Cargo must not reuse what an earlier session built
    compiler: str | None = None  # a clang, in place of every compiler for C and C++
    dropped_flags: Sequence[str] = ()
    has_counters: bool = True  # without them, the wrapper only puts clang in place of GCC
    is_workload: bool = False  # whether the programs that run are counted
    counts_hints: bool = False  # each hint also gets counters where it is written


@contextmanager
def wrapped_environment(folder: Path, settings: Settings) -> Iterator[dict[str, str]]:
    """Set an empty folder up for a session, and yield the variables to add for its command."""
    if sys.platform != "linux":
        raise ToolError("capturing a build needs Linux; elsewhere, use `blockfreq record`")
    clang = find_clang(settings.compiler)
    c_compiler = clang or shutil.which("cc")
    if c_compiler is None:
        raise ToolError(NO_CLANG)
    for name in ("toolkit", "jobs", "counts"):
        (folder / name).mkdir()
    (folder / "hook.so").write_bytes(compile_helper("hook.c", [c_compiler, "-shared", "-ldl"]))
    default_compilers = _default_compilers(clang, settings)
    for_wrapper = {
        **settings._asdict(),
        "dropped_flags": list(settings.dropped_flags),
        "import_path": [os.path.abspath(entry) for entry in sys.path if entry],
        "clang": clang,
        "default_compilers": list(default_compilers.values()),
        "replaces_clang": settings.compiler is not None,
    }
    (folder / "settings").write_bytes(marshal.dumps(for_wrapper))
    with ExitStack() as stack:
        if _AWKWARD.search(str(folder)):
            alias = stack.enter_context(scratch_folder()) / "session"
            alias.symlink_to(folder)
            folder = alias
        variables = {**_variables(folder, settings), **default_compilers}
        if not settings.is_workload:  # which compiles too little to repay the relay's own build
            variables["BLOCKFREQ_RELAY"] = stack.enter_context(_serving(folder, c_compiler))
        yield variables


@contextmanager
def _serving(folder: Path, c_compiler: str) -> Iterator[str]:
    """Keep server.py running for a session, and yield the path of its relay."""
    relay = folder / "relay"
    with ExitStack() as stack:
        with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):  # we can do without
            descriptor = os.open(folder, os.O_PATH)
            stack.callback(os.close, descriptor)
            listener.bind(f"/proc/self/fd/{descriptor}/socket")  # the true path may be too long
            (folder / "socket").chmod(0o600)
            listener.listen(socket.SOMAXCONN)
            command = [*_START_COMMAND, "--serve", str(listener.fileno())]
            streams = {"stdin": PIPE, "stdout": DEVNULL, "stderr": DEVNULL}
            stack.enter_context(
                running(command, **streams, pass_fds=[listener.fileno()], start_new_session=True)
            )
            relay.write_bytes(compile_helper("relay.c", [c_compiler]))
            relay.chmod(0o755)
        yield str(relay)


def wrapped_command(words: Sequence[str]) -> list[str]:
    """Return a command that goes through the wrapper even if it is itself a compiler.

    The hook is not in our own process, so it cannot catch that one.
    """
    return [*_START_COMMAND, *words] if tool_of(words[0]) else list(words)


def find_clang(given: str | None) -> str | None:
    """Return the clang that stands in for GCC. A project in Rust can do without one."""
    try:
        return find_tool("clang", given, "--compiler")
    except ToolError:
        if given is not None:
            raise
        return None


def _variables(folder: Path, settings: Settings) -> dict[str, str]:
    variables = {
        "LD_PRELOAD": _appended("LD_PRELOAD", ":", str(folder / "hook.so")),
        "BLOCKFREQ_PYTHON": sys.executable,
        WRAPPER_VARIABLE: _START,
        SESSION_VARIABLE: str(folder),
    }
    if not settings.has_counters:
        return variables
    variables["BLOCKFREQ_COUNTS"] = str(folder / "counts")
    variables[CARGO_VARIABLE] = settings.token
    # For a build script that links one of the user's crates, and so has LLVM's runtime alone.
    variables["LLVM_PROFILE_FILE"] = os.devnull
    if settings.is_workload:
        variables["BLOCKFREQ_WORKLOAD"] = "1"
    # Cargo reads only the first of these that is set. The last adds to its configuration files.
    separators = {"CARGO_ENCODED_RUSTFLAGS": "\x1f", "RUSTFLAGS": " "}
    name = next((name for name in separators if name in os.environ), "CARGO_BUILD_RUSTFLAGS")
    return {**variables, name: _appended(name, separators.get(name, " "), CARGO_FLAG)}


def _default_compilers(clang: str | None, settings: Settings) -> dict[str, str]:
    """Name the real clang to a build that configures itself, so that it also works without us."""
    if clang is None or os.path.exists(os.path.join(settings.root, "Cargo.toml")):
        return {}
    folder, name = os.path.split(clang)
    compilers = {"CC": clang}
    with suppress(ToolError):
        compilers["CXX"] = find_tool("", os.path.join(folder, name.replace("clang", "clang++")))
    return {name: path for name, path in compilers.items() if not os.environ.get(name)}


def _appended(variable: str, separator: str, word: str) -> str:
    return separator.join(filter(None, [os.environ.get(variable), word]))
