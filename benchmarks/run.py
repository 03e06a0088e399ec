"""Build the corpus, check that our output is opt-22's, and print what each costs beside it.

    python benchmarks/run.py [--runs 5] [PART ...]

Every figure is for a whole process, and is the least of the runs. Output goes to a file.
Use a compiled install.
"""

import argparse
import filecmp
import sys
import tempfile
from pathlib import Path

import corpus
from measure import BLOCKFREQ, Cost, in_turns, measure, print_table, run

OPT = ("opt-22", "-disable-output", "-passes=print<branch-prob>,print<block-freq>")
QUIET_OPT = ("opt-22", "-disable-output", "-passes=require<block-freq>")
SHOW = (*BLOCKFREQ, "show", "--format=llvm")
READ = (sys.executable, "-c", "import sys; open(sys.argv[1], 'rb').read()")


def check_same_output(path):
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = Path(folder, "opt"), Path(folder, "blockfreq")
        measure(*OPT, path, stderr=theirs)
        measure(*SHOW, path, stdout=ours)
        if not filecmp.cmp(theirs, ours, shallow=False):
            raise SystemExit(f"our output differs from opt-22's on {path}")


def modules(runs):
    rows = []
    for name, title in {"postgres": "PostgreSQL", "cpp": "C++ -g", "rust": "Rust -g"}.items():
        for form, path in {"text": corpus.text(name), "bitcode": corpus.bitcode(name)}.items():
            check_same_output(path)
            commands = [(*command, path) for command in (SHOW, OPT, QUIET_OPT, READ)]
            ours, opt, quiet, read = in_turns(runs, *commands)
            rows.append(
                [
                    f"{title}, {form}, {path.stat().st_size / 2**20:.0f} MB",
                    f"{ours.cpu:.2f} s, {ours.megabytes:.0f} MB",
                    f"{opt.cpu:.2f} s, {opt.megabytes:.0f} MB",
                    f"{opt.cpu / ours.cpu:.1f}x",
                    f"{ours.megabytes / opt.megabytes:.0%}",
                    f"{quiet.cpu / ours.cpu:.1f}x",
                    f"{ours.cpu / read.cpu:.1f}x",
                ]
            )
    titles = ["Input", "blockfreq", "opt-22", "Faster by", "Memory", "Against no printing"]
    print_table([*titles, "Slower than reading"], rows)


def small_file(runs):
    path = corpus.ten_lines()
    ours, opt, python = in_turns(10 * runs, (*SHOW, path), (*OPT, path), (*READ, path))
    times = [f"{cost.cpu * 1000:.0f} ms" for cost in (ours, opt, python)]
    print_table(
        ["Input", "blockfreq", "opt-22", "Python alone", "Slower by"],
        [["A ten-line file", *times, f"{ours.cpu / opt.cpu:.1f}x"]],
    )


def separate_files(runs):
    files = corpus.postgres_files()
    each = in_turns(1, *[(*OPT, file) for file in files])
    opt = Cost(sum(c.cpu for c in each), sum(c.wall for c in each), max(c.megabytes for c in each))
    one, two = in_turns(runs, *[(*SHOW, f"--jobs={n}", corpus.POSTGRES_FILES) for n in (1, 2)])
    print_table(
        [f"PostgreSQL's {len(files)} files", "CPU", "Wall", "Less CPU by", "Less wall time by"],
        [
            [
                title,
                f"{cost.cpu:.2f} s",
                f"{cost.wall:.2f} s",
                f"{opt.cpu / cost.cpu:.1f}x",
                f"{opt.wall / cost.wall:.1f}x",
            ]
            for title, cost in {"One opt-22 each": opt, "--jobs 1": one, "--jobs 2": two}.items()
        ],
    )


PARTS = {"modules": modules, "small": small_file, "files": separate_files}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    run(*BLOCKFREQ, "--version")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.runs)


if __name__ == "__main__":
    main()
