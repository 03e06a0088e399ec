"""Time a captured build beside the same build with plain -fprofile-generate.

    python benchmarks/builds.py [PROJECT [TARGET...]] [--runs N]

PROJECT is a clean tree whose Makefile honours CC and CXX, and each run builds a fresh copy of it.
Without one, the project is 100 tiny files, which is the worst case: the wrapper runs for each.
Each time is the least CPU time (user and system) of the runs.
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path

from measure import BLOCKFREQ, least, measure, print_table

TINY_FILES = 100
PLAIN = "-fprofile-generate"


def write_tiny_project(folder):
    folder.mkdir()
    for number in range(TINY_FILES):
        body = f'int f{number}(int n) {{ while (n > {number}) n -= puts(""); return n; }}'
        (folder / f"f{number}.c").write_text(f"#include <stdio.h>\n{body}\n")
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    (folder / "Makefile").write_text("CFLAGS = -O2\nmain: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    return folder


def build_copy(project, scratch, *command):
    """Return the cost of a build, and the megabytes of its .blockfreq."""
    copy = shutil.copytree(project, scratch / "copy", symlinks=True)
    with contextlib.chdir(copy):
        cost = measure(*command)
    stored = sum(path.stat().st_size for path in copy.glob(".blockfreq/**/*.gz")) / 1e6
    shutil.rmtree(copy)
    return cost, stored


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", nargs="?", type=Path)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    make = ["make", *arguments.targets]
    plain = [*make, f"CC=clang-22 {PLAIN}", f"CXX=clang++-22 {PLAIN}"]
    captured = [*BLOCKFREQ, "build", "--", *make, "CC=clang-22", "CXX=clang++-22"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        project = arguments.project or write_tiny_project(scratch / f"{TINY_FILES} tiny files")
        rounds = [
            [build_copy(project, scratch, *command) for command in (plain, captured)]
            for _ in range(arguments.runs)
        ]
    theirs, ours = (least(cost for cost, _ in side).cpu for side in zip(*rounds, strict=True))
    stored = rounds[0][1][1]
    print_table(
        ["Project", "-fprofile-generate", "Captured", "Ratio", "Stored"],
        [
            [
                project.name,
                f"{theirs:.1f} s",
                f"{ours:.1f} s",
                f"{ours / theirs:.2f}",
                f"{stored:.1f} MB",
            ]
        ],
    )


if __name__ == "__main__":
    main()
