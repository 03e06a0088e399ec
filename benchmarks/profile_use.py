"""Hold our reading of a real run against `-fprofile-use`, with the clang that a database names.

    python benchmarks/profile_use.py compile_commands.json run.profdata

Every function's entry count and branch weights must be clang's. Try each new release of LLVM so.
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import blockfreq as bf
from blockfreq.ir.body import Attachment, Metadata
from blockfreq.ir.module import Function, Module
from blockfreq.toolchain.commands import compile_command, llvm_options, run_compiler
from blockfreq.toolchain.sources import Build, Unit
from blockfreq.toolchain.units import list_units


def after_profile_use(unit: Unit, profile: str) -> Module:
    """Value profiles are off, since they would take the place of an indirect `invoke`'s weights."""
    with TemporaryDirectory() as folder:
        dump = ["-disable-vp", "-print-after=pgo-instr-use", f"-ir-dump-directory={folder}"]
        flags = [f"-fprofile-use={profile}", "-emit-llvm", "-o", f"{folder}/unused.bc"]
        command = [*compile_command(unit, Build()), *flags, *llvm_options(unit, *dump)]
        run_compiler(unit, command, f"to compile {unit.full_path}")
        return bf.load(next(Path(folder).glob("*.ll")))


def branch_weights(function: Function) -> list[Metadata]:
    body = function.read_body()
    nodes = (body.metadata(index, Attachment.PROF) for index in range(len(body.opcode)))
    return [node for node in nodes if node and node[0] == "branch_weights"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("profile", type=os.path.abspath)
    arguments = parser.parse_args()
    profile = bf.load_profile(arguments.profile)
    units = [unit for unit in list_units([arguments.database]) if unit.language]
    functions = ran = weighted = differing = 0
    for unit, module in zip(units, bf.load_all(arguments.database), strict=True):
        if not len(module):
            continue
        annotated = bf.load(bf.annotate(module, profile))
        for theirs in after_profile_use(unit, arguments.profile):
            ours, weights = annotated[theirs.name], branch_weights(theirs)
            functions += 1
            ran += bool(theirs.entry_count)
            weighted += len(weights)
            if (ours.entry_count, branch_weights(ours)) != (theirs.entry_count, weights):
                differing += 1
                print(f"{unit.full_path}: {theirs.demangled} differs")
    print(f"{functions} functions, {ran} ran, {weighted} sets of weights, {differing} differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
