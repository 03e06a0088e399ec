"""Pseudo-probes and salvage: agreement with opt-22, and what an old release's profile is worth.

    python benchmarks/stale_profiles.py OLD.c NEW.c -- ARGUMENTS

The sources are two releases of one program, each a single file, such as Lua's onelua.c. Both are
built and run with the arguments. Branch stacks come from single-stepping, by the tests'
branch_stacks.c, so no hardware is needed. llvm-profgen makes the profiles. It needs LLVM 22.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from measure import BLOCKFREQ, in_turns, print_table, run
from samples import agreement, differing_functions

import blockfreq

SAMPLER = Path(__file__).parents[1] / "tests" / "programs" / "branch_stacks.c"
FLAGS = {
    "probes": ["-fpseudo-probe-for-profiling"],
    "lines": ["-fdebug-info-for-profiling", "-funique-internal-linkage-names"],
}
KINDS = ("probes", "probes with contexts", "lines")


def build(source, flags, program):
    """Compile in the source's folder, so that both releases give static functions one name."""
    compiler = "clang-22" if source.suffix == ".c" else "clang++-22"
    common = ["-O2", "-w", "-gline-tables-only", "-fno-omit-frame-pointer"]
    common += ["-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls"]
    run(compiler, *common, *flags, source.name, "-lm", "-o", program, cwd=source.parent)


def sample(program, arguments, with_contexts):
    script = program.with_suffix(".contexts.txt" if with_contexts else ".txt")
    profile = script.with_suffix(".afdo")
    if profile.exists():
        return profile
    added = {"LD_PRELOAD": str(program.parent / "sampler.so"), "BRANCH_STACKS": str(script)}
    added |= {"CALL_STACKS": "1"} if with_contexts else {}
    run(program, *arguments, env=os.environ | added, stdout=subprocess.DEVNULL)
    files = [f"--binary={program}", f"--perfscript={script}", f"--output={profile}"]
    whole = ["--gen-cs-nested-profile=0", "--csspgo-preinliner=0"] if with_contexts else []
    run("llvm-profgen-22", *files, *whole, stderr=subprocess.DEVNULL)
    return profile


def capture(source, flags, profile, ir):
    """Write the IR as it stands before the sample loader."""
    compiler = "clang-22" if source.suffix == ".c" else "clang++-22"
    dump = ["-mllvm", "-print-before=sample-profile", "-mllvm", f"-ir-dump-directory={ir}.dumps"]
    common = ["-O2", "-w", "-gline-tables-only", "-emit-llvm", "-c", "-o", os.devnull]
    use = f"-fprofile-sample-use={profile}"
    run(compiler, *common, *flags, use, *dump, source.name, cwd=source.parent)
    next(Path(f"{ir}.dumps").iterdir()).rename(ir)


def differences(ir, profile, salvages):
    """Return the functions whose weights are not opt's, and how many times as long opt takes."""
    ours, theirs = ir.with_name("ours.ll"), ir.with_name("opt.ll")
    option = "--salvage" if salvages else "--no-salvage"
    flags = [f"-salvage-{what}-profile={int(salvages)}" for what in ("stale", "unused")]
    flags += ["-disable-sample-loader-inlining", "-sample-profile-use-profi"]
    flags += [f"-sample-profile-file={profile}", "-min-functions-for-staleness-error=1000000"]
    costs = in_turns(
        1,
        [*BLOCKFREQ, "annotate", ir, "-p", profile, option, "-o", ours],
        ["opt-22", "-passes=sample-profile", *flags, ir, "-S", "-o", theirs],
    )
    return ", ".join(differing_functions(ours, theirs)) or "none", costs[1].cpu / costs[0].cpu


def compare(kind, ir, old, fresh):
    module = blockfreq.load(ir)

    def analyses(profile):
        return [blockfreq.analyze(function, profile=profile) for function in module]

    truths = analyses(blockfreq.load_profile(fresh[0]))
    cases = [("fresh, another run", fresh[1], kind != "lines")]
    cases += [("old", old, False), ("old, salvaged", old, True)]
    results = [analyses(blockfreq.load_profile(path, salvage=flag)) for _, path, flag in cases]
    changed = [
        at
        for at, (plain, salvaged) in enumerate(zip(*results[1:], strict=True))
        if salvaged.measurement.salvage or plain.profile_match == "stale"
    ]

    def scores(found):
        some = ([each[at] for at in changed] for each in (truths, found))
        return f"{agreement(truths, found):.1%}", f"{agreement(*some):.1%}"

    rows = [(kind, "none", "", "", "", *scores(analyses(None)))]
    for (name, path, flag), found in zip(cases, results, strict=True):
        sampled = sum(analysis.profile_match != "missing" for analysis in found)
        different, speed = differences(ir, path, flag)
        rows.append((kind, name, sampled, different, f"{speed:.1f}", *scores(found)))
    print(f"{kind}: {len(module)} functions, of which {len(changed)} are stale", flush=True)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("old", type=lambda path: Path(path).absolute())
    parser.add_argument("new", type=lambda path: Path(path).absolute())
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--keep", type=Path, help="work in this folder, and use what it has")
    given = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).absolute()
        run("clang-22", "-O2", "-shared", "-fPIC", SAMPLER, "-o", folder / "sampler.so")
        for kind in KINDS:
            base, with_contexts = kind.split()[0], "contexts" in kind
            profiles = []
            for name, source in (("old", given.old), ("new", given.new), ("again", given.new)):
                program = folder / f"{name}-{base}"
                if name == "again" and not program.exists():
                    program.hardlink_to(folder / f"new-{base}")
                elif not program.exists():
                    build(source, FLAGS[base], program)
                profiles.append(sample(program, given.arguments, with_contexts))
            ir = folder / f"{base}.ll"
            if not ir.exists():
                capture(given.new, FLAGS[base], profiles[1], ir)
            rows += compare(kind, ir, profiles[0], profiles[1:])
    titles = ("Kind", "Profile", "Functions with samples", "Differ from opt-22", "Times as fast")
    print_table((*titles, "Agreement", "In stale functions"), rows)


if __name__ == "__main__":
    main()
