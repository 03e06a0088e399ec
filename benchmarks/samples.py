"""Sample profiles: how near each inference comes to the truth, and speed beside opt-22.

    python benchmarks/samples.py [--only accuracy|speed] [--source FILE] [--module FILE] [--probes]

`accuracy` optimises a C or C++ program, counts its edges exactly by instrumentation, and draws
noisy line samples from those counts. `speed` takes a large module, gives it a line for each
instruction if it has none, and draws samples from its guessed frequencies. Both need LLVM 22.
"""

import argparse
import math
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import corpus
from measure import BLOCKFREQ, in_turns, print_table, run

import blockfreq
from blockfreq.analysis.options import INFERENCES
from blockfreq.ir.body import Attachment
from blockfreq.ir.instructions import Op
from blockfreq.profile.cursor import name_hash
from blockfreq.profile.sample.names import Spelling
from blockfreq.profile.sample.probes import read_checksums, read_probe
from blockfreq.profile.sample.records import FunctionSamples, offset_of, site_at
from blockfreq.profile.sample.sites import Locator, first_line, inlined_name

WORKLOAD = Path(__file__).parent / "workloads" / "library.cpp"
# Samples for each execution, the spread of each line's own bias, and the share of lines lost.
NOISES = {"none": None, "mild": (0.1, 0.1, 0.05), "heavy": (0.01, 0.3, 0.25)}
SEEDS = range(5)


def line_counts(function, body, block_counts, as_in_2015=False):
    """Return what a perfect sampler would see: each line runs as often as its hottest block."""
    locator = Locator(Spelling(), False)
    top = FunctionSamples(function.name)
    top.head = block_counts[0]
    for block, count in enumerate(block_counts):
        for instruction in body.instructions(block):
            frames = [body.location(instruction)]
            if frames[0] is None or frames[0].line == 0 or body.opcode[instruction] == Op.PHI:
                continue
            while frames[-1].inlined_at is not None:
                frames.append(frames[-1].inlined_at)
            record = top
            if as_in_2015:  # no nesting, and discriminators as they stand
                offset = frames[0].line - first_line(function)
                if not 0 <= offset <= 0xFFFF:
                    continue
                site = site_at(offset, frames[0].discriminator)
            else:
                while len(frames) > 1:
                    call = frames.pop()
                    record = record.open_callee(locator.site(call), inlined_name(frames[-1]))
                site = locator.site(frames[0])
            record.counts[site] = max(count, record.counts.get(site, 0))
    return top


def draw(count, noise, rng):
    if noise is None:
        return count
    rate, spread, _ = noise
    mean = count * rate * rng.lognormvariate(0, spread)
    if mean > 30:
        return max(0, round(rng.gauss(mean, math.sqrt(mean))))
    samples = 0  # Poisson: how many waiting times fit into the mean
    while (mean := mean - rng.expovariate(1)) > 0:
        samples += 1
    return samples


def sample_lines(record, noise, rng, indent=" "):
    """Return a record's noisy lines, as text, and their total."""
    text, total = [], 0
    for line in record.lines:
        if noise is None or rng.random() >= noise[2]:
            samples = draw(line.samples, noise, rng)
            text.append(f"{indent}{line.offset}.{line.discriminator}: {samples}\n")
            total += samples
    for call in record.inlined:
        inner, samples = sample_lines(call.callee, noise, rng, indent + " ")
        if samples:
            text.append(
                f"{indent}{call.offset}.{call.discriminator}: {call.callee.name}:{samples}\n"
            )
            text.append(inner)
            total += samples
    return "".join(text), total


def write_profile(path, records, noise, seed):
    rng = random.Random(seed)
    with open(path, "w") as file:
        for record in records:
            text, total = sample_lines(record, noise, rng)
            if total:
                file.write(f"{record.name}:{total}:{draw(record.head, noise, rng)}\n{text}")
    return path


def agreement(truths, analyses):
    """Return the overlap of branch probabilities, weighted by how often each branch really ran.

    That is the share of all branch executions that need not go another way to fit the estimate.
    """
    agreed = total = 0.0
    for truth, analysis in zip(truths, analyses, strict=True):
        for true_block, block in zip(truth.blocks, analysis.blocks, strict=True):
            if len(block.edges) > 1 and true_block.count:
                runs, odds = {}, {}
                for true_edge, edge in zip(true_block.edges, block.edges, strict=True):
                    runs[edge.target.id] = runs.get(edge.target.id, 0) + true_edge.count
                    odds[edge.target.id] = odds.get(edge.target.id, 0) + edge.probability
                branch_runs = sum(runs.values())
                agreed += sum(min(runs[target], odds[target] * branch_runs) for target in runs)
                total += branch_runs
    return agreed / total


def accuracy(source, folder):
    compiler = "clang-22" if source.suffix == ".c" else "clang++-22"
    for level in ("-O0", "-O2"):
        ir, counted, program = folder / "a.ll", folder / "counted.ll", folder / "program"
        lines = ["-w", "-gline-tables-only", "-fdebug-info-for-profiling"]
        run(compiler, level, *lines, "-S", "-emit-llvm", source, "-o", ir)
        run("opt-22", "-passes=pgo-instr-gen,instrprof", ir, "-o", counted)
        run(compiler, "-c", "-x", "ir", counted, "-o", folder / "counted.o")
        run(compiler, "-fprofile-generate", folder / "counted.o", "-lm", "-o", program)
        environment = {**os.environ, "LLVM_PROFILE_FILE": str(folder / "run.profraw")}
        run(program, env=environment, stdout=subprocess.DEVNULL)
        exact = blockfreq.load_profile(folder / "run.profraw")
        truths = [blockfreq.analyze(function, profile=exact) for function in blockfreq.load(ir)]
        truths = [t for t in truths if t.measurement.calls and t.body.cfg.block_count > 1]
        blocks = sum(truth.body.cfg.block_count for truth in truths)
        guess = agreement(truths, [blockfreq.analyze(truth.function) for truth in truths])
        print(f"{level}: {len(truths)} functions with branches ran, of {blocks} blocks")
        print(f"Without a profile: {guess:.1%}\n")
        rows = [
            (name, *(_score(truths, inference, noise, folder) for inference in INFERENCES))
            for name, noise in NOISES.items()
        ]
        print_table(("Noise", *INFERENCES), rows)


def _score(truths, inference, noise, folder):
    records = [
        line_counts(t.function, t.body, t.measurement.block_counts, inference == "llvm2015")
        for t in truths
    ]
    scores = []
    for seed in SEEDS if noise else [0]:
        profile = blockfreq.load_profile(write_profile(folder / "a.prof", records, noise, seed))
        analyses = [
            blockfreq.analyze(t.function, profile=profile, inference=inference) for t in truths
        ]
        scores.append(agreement(truths, analyses))
    return f"{statistics.mean(scores):.1%} ± {statistics.pstdev(scores):.1%}"


def prepare(module, folder):
    """Return the module as text with lines and the opt-in, and a profile of all its functions."""
    ir = folder / "module.ll"
    has_lines = any(function.read_subprogram() for function in blockfreq.load(module))
    add_lines = [] if has_lines else ["-passes=debugify", "-debugify-level=locations"]
    run("opt-22", "-S", *add_lines, module, "-o", ir)
    ir.write_bytes(
        re.sub(rb"\n(attributes #\d+ = {)", rb'\n\1 "use-sample-profile"', ir.read_bytes())
    )
    rng = random.Random(0)

    def records():
        for function in blockfreq.load(ir):
            guess = blockfreq.analyze(function)
            calls = 10 ** rng.uniform(1, 5)
            counts = [round(calls * min(block.frequency, 1e6)) for block in guess.blocks]
            yield line_counts(function, guess.body, counts)

    return ir, write_profile(folder / "module.prof", records(), NOISES["mild"], 0)


def prepare_probes(ir, folder):
    """Return a prepared module with pseudo-probes, and a profile of all its functions."""
    probed, text, rng = folder / "probed.ll", [], random.Random(0)
    run("opt-22", "-S", "-passes=pseudo-probe", ir, "-o", probed)
    module = blockfreq.load(probed)
    checksums = read_checksums(module)
    for function in module:
        guess, calls = blockfreq.analyze(function), 10 ** rng.uniform(1, 5)
        body, counts = guess.body, {}
        for block in guess.blocks:
            for call in (i for i in body.instructions(block.id) if body.opcode[i] == Op.CALL):
                if probe := read_probe(body, call, body.callee_name(call)):
                    runs = round(calls * min(block.frequency, 1e6))
                    counts[offset_of(probe.site)] = draw(runs, NOISES["mild"], rng)
        if checksum := checksums.get(name_hash(function.name)):
            text.append(f"{function.name}:{sum(counts.values())}:{counts.get(1, 0)}")
            text += [f" {number}: {count}" for number, count in counts.items()]
            text.append(f" !CFGChecksum: {checksum}")
    (folder / "probes.prof").write_text("\n".join([*text, ""]))
    return probed, folder / "probes.prof"


def differing_functions(ours, theirs):
    def weights(function):
        body = function.read_body()
        nodes = [body.metadata(i, Attachment.PROF) for i in range(len(body.opcode))]
        return function.entry_count, [n if n and n[0] == "branch_weights" else None for n in nodes]

    pairs = zip(blockfreq.load(ours), blockfreq.load(theirs), strict=True)
    return [mine.name for mine, other in pairs if weights(mine) != weights(other)]


def speed(module, folder, runs, with_probes):
    ir, text = prepare(module, folder)
    if with_probes:
        ir, text = prepare_probes(ir, folder)
    binary = folder / "module.afdo"
    run("llvm-profdata-22", "merge", "--sample", "--extbinary", text, "-o", binary)
    print(f"IR {ir.stat().st_size / 1e6:.0f} MB, text profile {text.stat().st_size / 1e6:.1f} MB\n")
    rows = []
    cases = [("profi", text), ("profi", binary), ("classic", text)]
    for inference, profile in cases[1:2] if with_probes else cases:
        ours = [*BLOCKFREQ, "annotate", ir, "--profile", profile, "--inference", inference]
        opt = ["opt-22", ir, "-passes=sample-profile", f"-sample-profile-file={profile}"]
        opt += ["-disable-sample-loader-inlining"]
        opt += ["-sample-profile-use-profi"] * (inference == "profi")
        mine, *theirs = in_turns(
            runs,
            [*ours, "-o", folder / "ours.ll"],
            [*opt, "-S", "-o", folder / "opt.ll"],
            [*opt, "-disable-output"],
        )
        case = f"{inference}, {'text' if profile == text else 'extbinary'}"
        others = [f"{cost.cpu:.2f} ({cost.cpu / mine.cpu:.1f} times)" for cost in theirs]
        different = differing_functions(folder / "ours.ll", folder / "opt.ll")
        stems = Counter(name.partition(".")[0] for name in blockfreq.load(ir).symbols)
        unexplained = [name for name in different if stems[name.partition(".")[0]] == 1]
        rows.append((case, f"{mine.cpu:.2f}", *others, len(different), ", ".join(unexplained)))
    titles = ("CPU seconds", "blockfreq", "opt -S", "opt -disable-output", "Functions that differ")
    print_table((*titles, "Those without a namesake"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=("accuracy", "speed"))
    parser.add_argument("--source", type=Path, default=WORKLOAD, help="the program for accuracy")
    parser.add_argument("--module", type=Path, help="the IR for speed (default: PostgreSQL)")
    parser.add_argument("--probes", action="store_true", help="time pseudo-probes, and not lines")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "speed":
            accuracy(arguments.source, Path(folder))
        if arguments.only != "accuracy":
            module = arguments.module or corpus.bitcode("postgres")
            speed(module, Path(folder), arguments.runs, arguments.probes)


if __name__ == "__main__":
    main()
