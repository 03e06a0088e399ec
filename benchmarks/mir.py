"""Check that our output for MIR is llc-22's, and print what each costs beside it.

    python benchmarks/mir.py [--runs 3] [FILE ...]

A FILE is MIR, or IR that llc first takes through instruction selection and through block
placement. The default is the corpus's PostgreSQL. Use a compiled install.
"""

import argparse
import filecmp
import os
import tempfile
from pathlib import Path

import corpus
from measure import BLOCKFREQ, in_turns, measure, print_table, run

PRINTERS = "print<machine-branch-prob>,print<machine-block-freq>"
LLC = ("llc-22", "-o", os.devnull, f"-passes={PRINTERS}")
SHOW = (*BLOCKFREQ, "show", "--format=llvm")
STAGES = ("finalize-isel", "block-placement")


def mir_files(path, folder):
    if path.suffix == ".mir":
        yield path
        return
    for stage in STAGES:
        mir = folder / f"{path.stem}-{stage}.mir"
        run("llc-22", "-O2", f"-stop-after={stage}", path, "-o", mir)
        yield mir


def compare(mir, runs, folder):
    theirs, ours = folder / "llc", folder / "blockfreq"
    measure(*LLC, mir, stderr=theirs)
    measure(*SHOW, mir, stdout=ours)
    if not filecmp.cmp(theirs, ours, shallow=False):
        raise SystemExit(f"our output differs from llc-22's on {mir.name}")
    ours, llc = in_turns(runs, (*SHOW, mir), (*LLC, mir))
    return [
        f"{mir.stem}, {mir.stat().st_size / 2**20:.0f} MB",
        f"{ours.cpu:.2f} s, {ours.megabytes:.0f} MB",
        f"{llc.cpu:.2f} s, {llc.megabytes:.0f} MB",
        f"{llc.cpu / ours.cpu:.1f}x",
        f"{ours.megabytes / llc.megabytes:.0%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [
            compare(mir, given.runs, folder)
            for path in given.files or [corpus.bitcode("postgres")]
            for mir in mir_files(path, folder)
        ]
    print_table(["Input", "blockfreq", "llc-22", "Faster by", "Memory"], rows)


if __name__ == "__main__":
    main()
