"""The flags that rustc needs to compile a crate's root file without Cargo."""

from __future__ import annotations

import os
import re
from functools import cache

from blockfreq.support.errors import ToolError
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.process import run_tool

# From Rust 1.75 on, a library has no code for its small functions: each caller compiles its own
# copy. The option that says otherwise is unstable, so it needs this environment.
UNSTABLE_OPTIONS = {"RUSTC_BOOTSTRAP": "1"}
_KEEP_SMALL_FUNCTIONS = "cross-crate-inline-threshold"

_NO_MAIN = "E0601"


def default_flags(rustc: str, path: str, flags: list[str]) -> list[str]:
    """Return those of our flags that the user's leave open. rustc refuses some flags twice."""
    stem = os.path.splitext(os.path.basename(path))[0]
    defaults: dict[tuple[str, ...], str] = {
        ("-O", "-Copt-level"): "-O",
        ("--edition",): "--edition=2021",
        ("-Ccodegen-units",): "-Ccodegen-units=1",
        ("--cap-lints",): "--cap-lints=allow",
    }
    if re.search(r"[^\w-]", stem):
        defaults["--crate-name",] = "--crate-name=" + re.sub(r"\W", "_", stem)
    ours = [flag for names, flag in defaults.items() if not any(f.startswith(names) for f in flags)]
    has_type = any(flag.startswith(("--crate-type", "--test")) for flag in flags)
    if not has_type and _lacks_main([rustc, *ours, *flags, path]):
        ours.append("--crate-type=lib")
    return ours


def small_function_flags(command: list[str]) -> list[str]:
    """Return the flags that make this command compile a library's small functions too."""
    is_library = any(re.fullmatch(r"--crate-type=.*lib.*", word) for word in command)
    if is_library and _knows_option(command[0], _KEEP_SMALL_FUNCTIONS):
        return [f"-Z{_KEEP_SMALL_FUNCTIONS}=never"]
    return []


def _lacks_main(command: list[str]) -> bool:
    """Ask rustc, since a `main` may stand in a comment, be configured out, or come from a macro."""
    with scratch_folder() as scratch:
        try:
            run_tool([*command, "--emit=metadata", "--error-format=short", f"--out-dir={scratch}"])
        except ToolError as error:  # any other fault shows when it is compiled
            return _NO_MAIN in str(error)
    return False


@cache
def _knows_option(rustc: str, name: str) -> bool:
    return name.encode() in run_tool([rustc, "-Zhelp"], environment=UNSTABLE_OPTIONS).stdout
