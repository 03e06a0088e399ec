"""What `diff` of two modules costs, beside `show --format llvm` on the larger one.

    python benchmarks/diff.py old.ll new.ll

Each runs as a whole process, in turns, and its least CPU time counts.
"""

import argparse
import os

from measure import BLOCKFREQ, least, measure, print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("modules", nargs=2)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    larger = max(arguments.modules, key=os.path.getsize)
    commands = ("show", "--format", "llvm", larger), ("diff", *arguments.modules)
    rounds = [
        [measure(*BLOCKFREQ, *command, statuses=(0, 1)) for command in commands]
        for _ in range(arguments.runs)
    ]
    show, diff = map(least, zip(*rounds, strict=True))
    figures = f"{show.cpu:.2f}", f"{diff.cpu:.2f}", f"{diff.cpu / show.cpu:.1f}"
    print_table(("show, CPU s", "diff, CPU s", "ratio"), [figures])


if __name__ == "__main__":
    main()
