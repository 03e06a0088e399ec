"""What blockfreq's other commands and formats cost, beside its own `show --format llvm`.

    python benchmarks/commands.py [--runs 5] [PART ...]
    python benchmarks/commands.py check --program onelua.c --run '{} test.lua'

Every figure is for a whole process, and is the least of the runs. Output goes to a file.
Use a compiled install.
"""

import argparse
import filecmp
import os
import shlex
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import corpus
from measure import BLOCKFREQ, in_turns, measure, print_table, run
from profiles import simulate_profile

SHOW = (*BLOCKFREQ, "show", "--format=llvm")
STAGE_FLAGS = ("-mllvm", "-print-before=ctx-instr-gen", "-mllvm", "-print-module-scope")


def formats(arguments, folder):
    variants = ["--format llvm", "--format text", "--format json", "--format csv"]
    rows = []
    for path in (corpus.text("postgres"), corpus.bitcode("postgres"), corpus.text("cpp")):
        commands = [(*BLOCKFREQ, "show", *variant.split(), path) for variant in variants]
        base, *others = in_turns(arguments.runs, *commands)
        cells = [f"{cost.cpu:.2f} s, {cost.cpu / base.cpu:.2f}x" for cost in others]
        rows.append([path.name, f"{base.cpu:.2f} s", *cells])
    print_table(["Input", *variants], rows)


def jobs(arguments, folder):
    """This needs two idle cores."""
    rows = []
    for variant in ("show --format llvm", "show", "hot"):
        one, two = [
            (*BLOCKFREQ, *variant.split(), corpus.text("postgres"), f"--jobs={n}") for n in (1, 2)
        ]
        measure(*one, stdout=folder / "one")
        measure(*two, stdout=folder / "two")
        if not filecmp.cmp(folder / "one", folder / "two", shallow=False):
            raise SystemExit(f"--jobs changes the output of {variant}")
        one, two = in_turns(arguments.runs, one, two)
        ratios = f"{two.wall / one.wall:.2f}x", f"{two.cpu / one.cpu:.2f}x"
        rows.append([variant, f"{one.wall:.2f} s", f"{two.wall:.2f} s", *ratios])
    print_table(["PostgreSQL as text", "--jobs 1", "--jobs 2", "Wall time", "CPU time"], rows)


def check(arguments, folder):
    """A program of one file, with the profile of a real run."""
    source, program, ir = Path(arguments.program), folder / "program", folder / "program.ll"
    compiler = "clang-22" if source.suffix == ".c" else "clang++-22"
    flags = "-O2", "-w", "-gline-tables-only", "-fno-discard-value-names", "-fprofile-generate"
    with ir.open("wb") as dump:
        run(compiler, *flags, *STAGE_FLAGS, "-c", source, "-o", f"{program}.o", stderr=dump)
    run(compiler, "-fprofile-generate", f"{program}.o", "-lm", "-o", program)
    profile = folder / "run.profraw"
    workload = arguments.run.replace("{}", shlex.quote(str(program)))
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(profile)}
    run("sh", "-c", workload, env=environment, stdout=subprocess.DEVNULL)
    rows = []
    for title, path in {"The source": source, "Its IR": ir}.items():
        commands = [(*command, path, "-p", profile) for command in (SHOW, (*BLOCKFREQ, "check"))]
        shown, checked = in_turns(arguments.runs, *commands, statuses=(0, 1))
        times = f"{shown.cpu:.2f} s", f"{checked.cpu:.2f} s"
        rows.append([title, *times, f"{checked.cpu / shown.cpu:.2f}x"])
    print_table([source.name, "show -p --format llvm", "check -p", "Ratio"], rows)


def growth(arguments, folder):
    """A part of PostgreSQL with a simulated profile, and ten copies of it in one module."""
    variants = ["show", "hot", "check", "score", "annotate"]
    costs = []
    for name in ("part", "tenfold-part"):
        path = corpus.text("part") if name == "part" else corpus.tenfold("part")
        (folder / name).mkdir()
        # In a process of its own, as a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            profile = pool.submit(simulate_profile, path, folder / name).result()
        commands = [(*BLOCKFREQ, variant, path, "-p", profile) for variant in variants]
        costs.append(in_turns(arguments.runs, *commands, statuses=(0, 1)))
    rows = [
        [
            variant,
            f"{small.cpu:.2f} to {large.cpu:.2f}",
            f"{large.cpu / small.cpu:.1f}",
            f"{small.megabytes:.0f} to {large.megabytes:.0f}",
            f"{large.megabytes / small.megabytes:.1f}",
        ]
        for variant, small, large in zip(variants, *costs, strict=True)
    ]
    print_table(["With a profile", "Seconds", "Ratio", "Megabytes", "Ratio"], rows)


PARTS = {"formats": formats, "jobs": jobs, "check": check, "growth": growth}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--program", default=corpus.HERE / "workloads/library.cpp")
    parser.add_argument("--run", default="{}", help="a shell command, with {} for the executable")
    arguments = parser.parse_args()
    run(*BLOCKFREQ, "--version")
    for part in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](arguments, Path(folder))


if __name__ == "__main__":
    main()
