"""The compilations that count each hint where it is written, before any pass can merge it.

For clang this takes two steps: the front end alone, and then the passes, with our counters put into
the IR between them. rustc cannot compile IR, but it can run its own counting pass first of all.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from blockfreq.toolchain.commands import run_compiler
from blockfreq.toolchain.sources import RUST, Unit

FRONT_END_FLAGS = ("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
# LLVM makes a function's record for the first counter in it. If that is ours, the function's first
# value profile may find no record, and clang crashes. So we do without those. No hash changes.
PASS_FLAGS = ("-mllvm", "-disable-vp", "-x", "ir")
# `thinlto` stands for `default`, which would place counters a second time.
RUST_FLAGS = (
    "-Cno-prepopulate-passes",
    "-Cpasses=forceattrs function(lower-expect) pgo-instr-gen instrprof thinlto<O2>",
)


def with_hint_counters(unit: Unit, command: Sequence[str], ir_path: str) -> list[str]:
    """Return what is left to run of a `compile_command`, if it is to count hints.

    clang's front end runs now, and its IR is written to `ir_path` with the counters.
    """
    if unit.language == RUST:
        return [*command, *RUST_FLAGS]
    *flags, _, source = command
    front_end = [*flags, "-fprofile-generate", *FRONT_END_FLAGS, source, "-o", ir_path]
    run_compiler(unit, front_end, f"to compile {unit.full_path}")
    put_counters(ir_path, unit.full_path)
    return [*flags, "-c", *PASS_FLAGS, ir_path]


def put_counters(ir_path: str, unit: str) -> None:
    """Add the counters to a file of the front end's IR. `unit` names its compilation."""
    from blockfreq.audit.hints.counters import add_counters

    counted = add_counters(Path(ir_path).read_bytes(), unit)
    Path(ir_path).write_bytes(counted)
