"""Time loading and applying a large instrumented profile, beside opt-22.

    python benchmarks/profiles.py [MODULE.ll] [--profile PROFILE.profdata]

Both sides read the same text and the same indexed profile, and write annotated text. Each time is
the least CPU time (user and system) of several runs.
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

import corpus
from measure import BLOCKFREQ, in_turns, print_table, run

import blockfreq as bf

WALKS = 8
LONGEST_WALK = 2000


def walked_blocks(cfg, rng):
    """Return how often each block runs in some random calls that all come to an end."""
    runs, longest = Counter(), max(LONGEST_WALK, 2 * cfg.block_count)
    for _ in range(WALKS):
        path = [0]
        while cfg.out_degree(path[-1]) and len(path) < longest:
            path.append(cfg.target[rng.choice(cfg.out_edges(path[-1]))])
        if len(path) < longest:
            repeats = rng.randint(1, 10 ** rng.randint(0, 8))
            for block in path:
                runs[block] += repeats
    return runs


def simulated_record(function, source_filename, rng):
    """Return the text profile of random calls of a function that opt has instrumented."""
    body = function.read_body()
    runs = walked_blocks(body.cfg, rng)
    counters = {}
    for index in range(len(body.opcode)):
        if "@llvm.instrprof.increment" in body.text(index):
            _, hashed, _, counter, *is_select = body.decode(index).operands
            count = runs[body.block_of(index)]
            counters[counter.number] = rng.randint(0, count) if is_select else count
    if not counters:
        return ""
    name = f"{source_filename};{function.name}" if function.is_local else function.name
    lines = [name, hashed.number, len(counters), *(counters[k] for k in sorted(counters))]
    return "".join(f"{line}\n" for line in lines)


def simulate_profile(path, folder):
    """Return a profile in which nearly every function has run, which is the most work."""
    instrumented, text = folder / "instrumented.ll", folder / "simulated.proftext"
    flags = ["-S", "-passes=pgo-instr-gen", "-disable-vp"]
    run("opt-22", *flags, path, "-o", instrumented)
    module, rng = bf.load(instrumented), random.Random(0)
    records = [simulated_record(function, module.source_filename, rng) for function in module]
    text.write_text(":ir\n" + "".join(records))
    bf.load_profile(text).save(folder / "simulated.profdata")
    return folder / "simulated.profdata"


def compare(path, profile, folder, runs):
    records = bf.load_profile(profile).functions
    print(f"{len(records):,} functions, {sum(len(r.counters) for r in records):,} counters\n")
    use = ["opt-22", "-passes=pgo-instr-use", f"-pgo-test-profile-file={profile}", "-disable-vp"]
    commands = {
        "blockfreq annotate": [*BLOCKFREQ, "annotate", path, "-p", profile, "-o", folder / "a.ll"],
        "opt-22 -S": [*use, path, "-S", "-o", folder / "b.ll"],
        "opt-22 -disable-output": [*use, path, "-disable-output"],
    }
    costs = in_turns(runs, *commands.values())
    rows = [
        (title, f"{cost.cpu:.2f}", f"{cost.cpu / costs[0].cpu:.1f}", f"{cost.megabytes:.0f}")
        for title, cost in zip(commands, costs, strict=True)
    ]
    print_table(("Command", "CPU seconds", "Ratio", "MB"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("module", nargs="?", help="a large .ll file (default: PostgreSQL)")
    parser.add_argument("--profile", help="an indexed profile of it (default: simulate one)")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    module = arguments.module or corpus.text("postgres")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        profile = arguments.profile or simulate_profile(module, folder)
        compare(module, profile, folder, arguments.runs)


if __name__ == "__main__":
    main()
