"""Time adding up many raw profiles, beside `llvm-profdata merge` on one thread.

    python benchmarks/raw_profiles.py [--files 1000] [--functions 1000]

Each file is of a real run with another argument. Every function has a loop and branches, and in the
second row every fifth one also has an indirect call and a `memset`, whose values are profiled.
Both sides write an indexed profile, and the two must hold the same.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import in_turns, print_table, run

MERGE = "import blockfreq, sys; blockfreq.load_profile(sys.argv[1]).save(sys.argv[2])"
FUNCTION = """__attribute__((noinline)) void f{n}(int x) {{
  for (int i = 0; i < x % {trips}; i++)
    if ((x + i) % 3) sink += i; else if (x & 4) sink ^= x; else puts("");
  {values}
}}
"""
VALUES = "steps[x & 1](); memset(text, 0, x % 9);"


def program(functions, with_values):
    head = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
volatile int sink; char text[9];
static void up(void) { sink++; } static void down(void) { sink--; }
void (*steps[])(void) = {up, down};
"""
    bodies = [
        FUNCTION.format(n=n, trips=n % 7 + 2, values=VALUES if with_values and n % 5 == 0 else "")
        for n in range(functions)
    ]
    calls = "".join(f"f{n}(x + {n});" for n in range(functions))
    return f"{head}{''.join(bodies)}int main(int n, char **v) {{ int x = atoi(v[1]); {calls} }}"


def compare(folder, given, with_values):
    source, binary, raw = folder / "a.c", folder / "a", folder / f"raw-{with_values}"
    source.write_text(program(given.functions, with_values))
    run("clang-22", "-fprofile-generate", source, "-o", binary)
    for number in range(given.files):
        environment = os.environ | {"LLVM_PROFILE_FILE": str(raw / f"{number}.profraw")}
        run(binary, number, env=environment, stdout=subprocess.DEVNULL)
    outputs = folder / "ours.profdata", folder / "theirs.profdata"
    ours, theirs = in_turns(
        given.runs,
        [sys.executable, "-c", MERGE, raw, outputs[0]],
        ["llvm-profdata-22", "merge", "--num-threads=1", raw, "-o", outputs[1]],
    )
    shown = [
        run("llvm-profdata-22", "merge", "--text", output, "-o", "-", capture_output=True).stdout
        for output in outputs
    ]
    assert sorted(shown[0].splitlines()) == sorted(shown[1].splitlines())
    costs = [f"{cost.cpu:.2f} s, {cost.megabytes:.0f} MB" for cost in (ours, theirs)]
    return "yes" if with_values else "no", *costs, f"{ours.cpu / theirs.cpu:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--functions", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [compare(Path(folder), given, with_values) for with_values in (False, True)]
    print_table(("Value profiles", "blockfreq", "llvm-profdata", "Ratio of CPU time"), rows)


if __name__ == "__main__":
    main()
