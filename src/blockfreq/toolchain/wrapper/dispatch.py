"""The wrapper's first step: which tool did the build ask for, and what runs in its place?"""

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`
import os
import sys

from blockfreq.support.errors import BlockfreqError
from blockfreq.toolchain.wrapper.launcher import Launcher
from blockfreq.toolchain.wrapper.session import SESSION_VARIABLE, WRAPPER_VARIABLE, Session

NO_CLANG = (
    "cannot find clang (or clang-22 and the like) on PATH, and C and C++ need it for their "
    "counters; install it, or name it with `blockfreq build --compiler`"
)

_GCC = ("cc", "c++", "gcc", "g++")
_CLANG = ("clang", "clang++")
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")


def main(command: list[str]) -> int:
    """Be the process that the build has started for a compiler, and return its exit status."""
    for number in (_signal.SIGINT, _signal.SIGPIPE, _signal.SIGXFSZ):  # undo Python's choices
        if number != _signal.SIGINT or _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, _signal.SIG_DFL)
    return wrap(command, Launcher())


def wrap(command: list[str], launcher: Launcher) -> int:
    """Do the work of a compiler's command, and return its exit status."""
    del os.environ[WRAPPER_VARIABLE]
    try:
        if not os.path.isdir(os.environ.get(SESSION_VARIABLE, "")):  # a daemon has outlived it
            return launcher.become(command)
        session = Session(os.environ[SESSION_VARIABLE], launcher)
        sys.path += session.import_path
        return _dispatch(session, command)
    except BlockfreqError as error:
        return _complain(str(error))
    except OSError as error:
        return _complain(f"{error.filename or command[0]}: {error.strerror}")


def _complain(message: str) -> int:
    print(f"blockfreq: error: {message}", file=sys.stderr, flush=True)
    return 2


def _dispatch(session: Session, command: list[str]) -> int:
    # A cache would answer without a dump, and a remote compiler would dump elsewhere.
    while len(command) > 1 and tool_of(command[0]) in _LAUNCHERS and tool_of(command[1]):
        command = command[1:]
    os.environ["CCACHE_DISABLE"] = "1"  # ccache also poses as the compiler
    program, *words = command
    tool = tool_of(program)
    if "CARGO_CFG_TARGET_OS" in os.environ:  # only a build script has it: a probe, or a C library
        return session.become(command)
    if tool == "rustc":
        from blockfreq.toolchain.wrapper.rustc import wrap_rustc

        return wrap_rustc(session, program, words)
    if tool in ("ar", "as"):
        from blockfreq.toolchain.wrapper.binutils import wrap_archiver, wrap_assembler

        return (wrap_archiver if tool == "ar" else wrap_assembler)(session, command)
    if tool in _CLANG and not session.replaces_clang and _is_installed(program):
        compiler = [program]
    elif tool in _CLANG or (tool in _GCC and _is_native_gcc(session, program)):
        if session.clang is None:
            return _complain(NO_CLANG)
        compiler = [session.clang, f"--driver-mode={'g++' if '++' in tool else 'gcc'}"]
    else:
        return session.become(command)

    from blockfreq.toolchain.wrapper.clang import wrap_clang

    return wrap_clang(session, compiler, words, is_for_gcc=tool in _GCC)


def _name_parts(program: str) -> list[str]:
    """Split a name such as `x86_64-linux-gnu-gcc-12` at its dashes, and drop the version."""
    parts = os.path.basename(program).split("-")
    return parts[:-1] if len(parts) > 1 and parts[-1].replace(".", "").isdigit() else parts


def tool_of(program: str) -> str:
    """Return the tool of ours that a program is by its name, or an empty string."""
    name = _name_parts(program)[-1]
    return name if name in (*_GCC, *_CLANG, *_LAUNCHERS, "rustc", "ar", "as") else ""


def _is_installed(program: str) -> bool:
    folders = [""] if os.sep in program else os.get_exec_path()
    return any(os.path.isfile(os.path.join(folder, program)) for folder in folders)


def _is_native_gcc(session: Session, program: str) -> bool:
    """Tell whether a program is GCC for this machine, and not a `cc` that the project builds."""
    *prefix, _ = _name_parts(program)
    if prefix:
        return prefix[0] == os.uname().machine and "linux" in prefix
    if os.sep not in program:
        return True
    path = os.path.realpath(program)
    return not path.startswith(session.root + os.sep) or "bin" in path.split(os.sep)[-2:]
