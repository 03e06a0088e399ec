"""Hold the counts from a front-end profile against llvm-cov's, for each condition that ran.

    python benchmarks/front_end.py SOURCE... [--flags FLAGS] -- ARGUMENTS

The sources are built with coverage, and run with the arguments. Each condition that no branch
counts alike is listed with its text. Constants are among those, since clang makes no branch of one.
"""

import argparse
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import print_table, run

import blockfreq as bf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import coverage


def main():
    words = [*sys.argv[1:], "--"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--flags", type=shlex.split, default=[])
    given = parser.parse_args(words[: words.index("--")])
    compiler = "clang-22" if given.sources[0].endswith(".c") else "clang++-22"
    flags = ["-O0", *given.flags]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        run(compiler, "-w", *flags, *coverage.COVERAGE_FLAGS, *given.sources, "-lm", "-o", program)
        raw, indexed = coverage.counted_run(program, *words[words.index("--") + 1 : -1])
        expected = coverage.conditions_by_llvm_cov(program, indexed)
        profile = bf.load_profile(raw)
    total, left = sum(map(len, expected.values())), Counter()
    for module in bf.load_all(*given.sources, flags=flags, profile=profile):
        for function in module:
            if conditions := expected.pop(function.name, None):
                unmatched = coverage.unmatched_conditions(function, profile, conditions)
                left.update(text for text, _, _ in unmatched)
    left.update(text for conditions in expected.values() for text, _, _ in conditions)
    print(f"{total - left.total():,} of {total:,} conditions have llvm-cov's counts\n")
    print_table(("Other condition", "Places"), left.most_common())


if __name__ == "__main__":
    main()
