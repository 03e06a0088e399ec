"""How many distortions `diff` finds in a C program's profile.

    python benchmarks/audits.py program.c --flags=-Iinclude --run '{} input.txt'

`program.c` is a whole program in one file, and `{}` stands for its executable. It is profiled, and
one hot branch at a time is swapped, dropped or overflowed, for `diff` to find. This is done before
and after optimisation, with and without debug information.
"""

import argparse
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import print_table, run

import blockfreq as bf

PIPELINE = "default<O2>"
# About what clang runs before it places counters.
CLEAN_UP = "function(lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>)"
MIN_HOT_COUNT = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("program", help="a C file, or IR that has been profiled")
    parser.add_argument("--flags", default="", help="for clang")
    parser.add_argument("--run", default="{}", help="a shell command, with {} for the executable")
    parser.add_argument("--trials", type=int, default=50, help="distortions of each kind")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        module = Path(arguments.program)
        if module.suffix == ".c":
            module = profiled_module(module, shlex.split(arguments.flags), arguments.run, folder)
        recall(module, arguments.trials, folder)


def profiled_module(source, flags, command, folder):
    raw, clean, profiled = (folder / f"{stage}.ll" for stage in ("raw", "clean", "profiled"))
    front_end = "-w", "-O2", "-g", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"
    run("clang-22", *front_end, *flags, source, "-o", raw)
    run("opt-22", f"-passes={CLEAN_UP}", raw, "-S", "-o", clean)
    use = f"-pgo-test-profile-file={count(clean, command, folder)}"
    run("opt-22", "-passes=pgo-instr-use", use, clean, "-S", "-o", profiled)
    return profiled


def count(module, command, folder):
    """Instrument IR just as it is, run it, and return the path of its profile."""
    counted, program = folder / "counted.bc", folder / "program"
    raw, merged = folder / "run.profraw", folder / "run.profdata"
    run("opt-22", "-strip-debug", "-passes=pgo-instr-gen,instrprof", module, "-o", counted)
    run("clang-22", "-w", "-O0", "-c", counted, "-o", f"{program}.o")
    run("clang-22", "-fprofile-generate", f"{program}.o", "-lm", "-o", program)
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(folder / "%m.part")}
    run("sh", "-c", command.replace("{}", str(program)), env=environment, stdout=subprocess.DEVNULL)
    next(folder.glob("*.part")).rename(raw)
    run("llvm-profdata-22", "merge", raw, "-o", merged)
    return merged


def recall(module, trials, folder):
    rows = []
    for stage, passes in (("as profiled", "verify"), ("after -O2", PIPELINE)):
        for debug, flags in (("yes", ()), ("no", ("-strip-debug",))):
            run("opt-22", "-S", *flags, f"-passes={passes}", module, "-o", folder / "sound.ll")
            found = try_distortions(folder / "sound.ll", trials, folder)
            rows.append([stage, debug, *(f"{found[kind]} of {trials}" for kind in DISTORTIONS)])
    print_table(("module", "debug information", *DISTORTIONS), rows)


def swapped(weights):
    heaviest, lightest = weights.index(max(weights)), weights.index(min(weights))
    result = weights.copy()
    result[heaviest], result[lightest] = weights[lightest], weights[heaviest]
    return result


def overflowed(weights):
    """What a pass gets that multiplies by another branch's count, and keeps 32 bits."""
    return [weight * 2_654_435_761 % 2**32 for weight in weights]


DISTORTIONS = {"swapped": swapped, "dropped": lambda _: None, "overflowed": overflowed}


def try_distortions(path, trials, folder):
    sound, lines = bf.load(path), path.read_text().splitlines()
    branches = list(hot_branches(sound))
    rng = random.Random(0)
    found = Counter()
    for kind, distort in DISTORTIONS.items():
        spoilable = [branch for branch in branches if differs(branch[2], distort(branch[2]))]
        for name, line, weights in rng.choices(spoilable, k=trials):
            while "!prof" not in lines[line]:  # a switch has it after its cases
                line += 1
            wrong = distort(weights)
            items = "".join(f", i32 {weight}" for weight in wrong or ())
            node = "" if wrong is None else f', !prof !{{!"branch_weights"{items}}}'
            changed = [
                *lines[:line],
                re.sub(r", !prof !\d+", node, lines[line]),
                *lines[line + 1 :],
            ]
            (folder / "wrong.ll").write_text("\n".join(changed))
            if bf.diff(sound, folder / "wrong.ll", functions=name):
                found[kind] += 1
            else:
                print(f"missed: {weights} {kind} to {wrong} in @{name}", file=sys.stderr)
    return found


def differs(weights, wrong):
    """Swapping 1:1 or overflowing 9:0 changes no probability. Any other change counts."""
    return wrong is None or any(
        old * sum(wrong) != new * sum(weights) for old, new in zip(weights, wrong, strict=True)
    )


def hot_branches(module):
    for function in module:
        analysis = bf.analyze(function, solver="exact")
        body = analysis.body
        for block in analysis:
            if block.reason == "metadata" and (block.count or 0) >= MIN_HOT_COUNT:
                weights = [int(analysis.probabilities.weight[edge.id]) for edge in block.edges]
                yield function.name, body.line(body.terminator(block.id)) - 1, weights


if __name__ == "__main__":
    main()
