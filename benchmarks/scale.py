"""How the time and memory of a whole command grow, on graphs of ten times the size.

    python benchmarks/scale.py [--command 'show --format llvm'] [--profile] [--runs 3] [SHAPE ...]

Time is the least CPU time of the runs. "Net" leaves out what a one-block file costs, as start-up
would otherwise hide growth at the smaller size.
"""

import argparse
import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import BLOCKFREQ, in_turns, run
from profiles import simulate_profile


def branch(block, taken, other):
    test = f"%c.{block} = icmp eq i32 %x, 0"
    return f"{block}:\n  {test}\n  br i1 %c.{block}, label %{taken}, label %{other}"


def switch(block, targets):
    yield f"{block}:\n  switch i32 %x, label %{next(targets)} ["
    yield from (f"    i32 {case}, label %{target}" for case, target in enumerate(targets))
    yield "  ]"


def chain(size):
    """Branches that each skip the next block, or not."""
    yield from (branch(f"b{k}", f"b{k + 1}", f"b{min(k + 2, size)}") for k in range(size))
    yield f"b{size}:\n  ret void"


def guards(size):
    """Branches that each can go to a call that never returns."""
    for k in range(size // 2):
        yield branch(f"b{k}", f"fail{k}", f"b{k + 1}")
        yield f"fail{k}:\n  call void @die()\n  unreachable"
    yield f"b{size // 2}:\n  ret void"


def wide_switch(size):
    yield from switch("b0", (f"case{k}" for k in range(size)))
    yield from (f"case{k}:\n  br label %end" for k in range(size))
    yield "end:\n  ret void"


def nest(depth, exits_to_every_level=False):
    yield from (f"b{k}:\n  br label %b{k + 1}" for k in range(depth))
    levels = range(depth if exits_to_every_level else 1)
    yield from switch(f"b{depth}", (f"latch{k}" for k in levels))
    yield from (branch(f"latch{k}", f"b{depth - k}", f"latch{k + 1}") for k in range(depth))
    yield f"latch{depth}:\n  ret void"


def irreducible(size):
    """Each block leads to the next, and to one drawn at random."""
    rng = random.Random(1)
    yield from (branch(f"b{k}", f"b{k + 1}", f"b{rng.randint(1, size)}") for k in range(size))
    yield f"b{size}:\n  ret void"


# Each with its smaller size.
SHAPES = {
    "chain": (chain, 20_000),
    "guards": (guards, 20_000),
    "switch": (wide_switch, 20_000),
    "nest": (nest, 2_000),
    "irreducible": (irreducible, 2_000),
    # LLVM rounds each exit's mass anew in each loop that it leaves, which is quadratic here.
    "exits": (lambda depth: nest(depth, exits_to_every_level=True), 2_000),
}


def write_module(path, lines):
    # A line at a time, as a child's peak memory starts from its parent's.
    with path.open("w") as file:
        file.write("declare void @die() noreturn\ndefine void @f(i32 %x) {\n")
        file.writelines(f"{line}\n" for line in lines)
        file.write("}\n")


def measure(path, options):
    """Return CPU seconds and peak megabytes."""
    command = [*BLOCKFREQ, *options.command.split(), path]
    if options.profile:
        with ProcessPoolExecutor(1) as pool:
            command += ["-p", pool.submit(simulate_profile, path, path.parent).result()]
    (cost,) = in_turns(options.runs, command, statuses=(0, 1))
    return cost.cpu, cost.megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--command", default="show --format llvm")
    parser.add_argument("--profile", action="store_true", help="simulate one, and give it")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    run(*BLOCKFREQ, "--version")
    print("| Shape | Sizes | Seconds | Ratio | Net ratio | Megabytes | Ratio |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.ll")
        write_module(path, chain(0))
        start_up, _ = measure(path, options)
        for name in options.shapes or SHAPES:
            shape, size = SHAPES[name]
            if options.profile:  # LLVM counts no function with over 20,000 critical edges
                size //= 20
            write_module(path, shape(size))
            time, memory = measure(path, options)
            write_module(path, shape(10 * size))
            large_time, large_memory = measure(path, options)
            net = f"{(large_time - start_up) / (time - start_up):.1f}" if time > start_up else "-"
            print(
                f"| {name} | {size:,} to {10 * size:,} | {time:.2f} to {large_time:.2f} "
                f"| {large_time / time:.1f} | {net} | {memory:.0f} to {large_memory:.0f} "
                f"| {large_memory / memory:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
