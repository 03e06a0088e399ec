"""What does `hints --patch --top 30` do for a program, with no trial to weed it?

    python benchmarks/hint_patch.py --program zlib path/to/zlib 'make minigzip CC=clang' \\
        './minigzip -c first.txt' './minigzip -c second.bin'

The folder must be clean, and is copied. The patch is made from the first workload alone, and
applied by `patch -p1`. Both workloads are then counted and timed on plain builds, before and after.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
from contextlib import chdir

from measure import BLOCKFREQ, least, measure, print_table, run

from blockfreq.toolchain.callgrind import run_callgrind

TOP = 30
TIMED_RUNS = 40
QUIET = {"stdout": subprocess.DEVNULL}


def make_patch(build, workload, counts_hints):
    run(*BLOCKFREQ, "build", *["--hints"] * counts_hints, "--", *build, **QUIET)
    run(*BLOCKFREQ, "run", "--", *workload, **QUIET)
    return run(*BLOCKFREQ, "hints", "--patch", "--top", TOP, stdout=subprocess.PIPE).stdout


def count(workload):
    """Return the taken jumps, the instructions and the output."""
    with tempfile.TemporaryFile() as output:
        counts = run_callgrind(workload, input=b"", output=output.fileno())
        assert counts.status == 0
        output.seek(0)
        return counts.taken_jumps, counts.instructions, output.read()


def compare(workload):
    """Return the changes in taken jumps, instructions and time, from the tree `old` to `new`."""
    counts, times = {}, {"old": [], "new": []}
    for tree in times:
        with chdir(tree):
            counts[tree] = count(workload)
    assert counts["old"][2] == counts["new"][2], "the output has changed"
    for tree in [*times] * TIMED_RUNS:
        with chdir(tree):
            times[tree].append(measure(*workload))
    old, new = ((*counts[tree][:2], least(times[tree]).cpu) for tree in times)
    return [after / before - 1 for before, after in zip(old, new, strict=True)]


def judge(folder, build, first, second, counts_hints):
    with tempfile.TemporaryDirectory() as scratch:
        for tree in ("captured", "old"):
            shutil.copytree(folder, os.path.join(scratch, tree), symlinks=True)
        with chdir(scratch):
            with chdir("captured"):
                diff = make_patch(build, first, counts_hints)
            run(*build, cwd="old", **QUIET)
            shutil.copytree(folder, "new", symlinks=True)
            run("patch", "-p1", input=diff, cwd="new", **QUIET)
            run(*build, cwd="new", **QUIET)
            return [*compare(first), *compare(second)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--program",
        nargs=5,
        action="append",
        required=True,
        metavar=("NAME", "FOLDER", "BUILD", "FIRST", "SECOND"),
        help="a name, a folder, and three quoted commands: its build with clang, and two workloads",
    )
    parser.add_argument("--plain", action="store_true", help="capture the build without --hints")
    arguments = parser.parse_args()
    results = {
        name: judge(os.path.abspath(folder), *map(shlex.split, commands), not arguments.plain)
        for name, folder, *commands in arguments.program
    }
    results["Mean"] = list(map(statistics.fmean, zip(*results.values(), strict=True)))
    titles = ["Taken jumps", "Instructions", "Time"]
    print_table(
        ["Program", *titles, *(f"Second: {title.lower()}" for title in titles)],
        [[name, *(f"{change:+.1%}" for change in changes)] for name, changes in results.items()],
    )


if __name__ == "__main__":
    main()
