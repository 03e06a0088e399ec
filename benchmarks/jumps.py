"""Hold the saving that `jumps` estimates against two real rebuilds of a program.

    python benchmarks/jumps.py [--flags FLAGS] --run ARGS SOURCE...

"Layout" gives the back end exactly true weights on the same optimised IR. "PGO" is an ordinary
build with -fprofile-use, which also inlines and unrolls differently. Needs LLVM 22 and Valgrind.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from measure import print_table, run

import blockfreq as bf

MAP = ("-fbasic-block-address-map", "-mllvm", "-pgo-analysis-map=all")
BACK_END = ("clang++-22", "-O2", "-Xclang", "-disable-llvm-passes", "-w")


def profile_of(program, arguments):
    raw, merged = program.with_suffix(".profraw"), program.with_suffix(".profdata")
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(raw)}
    run(program, *arguments, env=environment, stdout=subprocess.DEVNULL)
    run("llvm-profdata-22", "merge", raw, "-o", merged)
    return merged


def build_all(sources, flags, arguments, folder):
    """Return the plain build, the one laid out by true weights, and the one with PGO."""
    plain, layout, pgo, counting = (
        folder / name for name in ("plain", "layout", "pgo", "counting")
    )
    driver = "clang-22" if all(source.endswith(".c") for source in sources) else "clang++-22"
    clang = (driver, "-O2", "-w", *flags)
    parts = [folder / f"{number}.bc" for number in range(len(sources))]
    for source, part in zip(sources, parts, strict=True):
        run(*clang, "-c", "-emit-llvm", source, "-o", part)
    whole, changed = folder / "whole.bc", folder / "changed.bc"
    run("llvm-link-22", *parts, "-o", whole)
    run(*BACK_END, *MAP, whole, "-o", plain)

    run("opt-22", "-passes=pgo-instr-gen,instrprof", whole, "-o", changed)
    run(*BACK_END, "-fprofile-generate", changed, "-o", counting)
    use = f"-pgo-test-profile-file={profile_of(counting, arguments)}"
    run("opt-22", "-passes=pgo-instr-use", use, whole, "-o", changed)
    run(*BACK_END, *MAP, changed, "-o", layout)

    run(*clang, "-fprofile-generate", *sources, "-lm", "-o", counting)
    run(
        *clang, f"-fprofile-use={profile_of(counting, arguments)}", *MAP, *sources, "-lm", "-o", pgo
    )
    return plain, layout, pgo


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    parser.add_argument("--flags", type=shlex.split, default=[])
    parser.add_argument("--run", type=shlex.split, required=True, metavar="ARGS")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        programs = build_all(given.sources, given.flags, given.run, Path(folder))
        plain, layout, pgo = (bf.jumps(bf.load_all(each, run=given.run)) for each in programs)
    saved = [f"{1 - rebuilt.taken / plain.taken:.0%}" for rebuilt in (layout, pgo)]
    print_table(
        ["Taken jumps", "Estimate", "Layout", "PGO", "Estimate left after layout"],
        [[f"{plain.taken:,}", f"{plain.saved_share:.0%}", *saved, f"{layout.saved_share:.0%}"]],
    )


if __name__ == "__main__":
    main()
