"""llvm-cov's counts of conditions, as the oracle for front-end profiles."""

import json
import os
from collections import Counter

from blockfreq import analyze
from blockfreq.ir.instructions import Op
from support.tools import run

COVERAGE_FLAGS = ("-fprofile-instr-generate", "-fcoverage-mapping")


def counted_run(program, *arguments, **options):
    """Run an instrumented program, and return its raw and its indexed profile."""
    raw, indexed = program.with_suffix(".profraw"), program.with_suffix(".profdata")
    run(program, *arguments, env={**os.environ, "LLVM_PROFILE_FILE": str(raw)}, **options)
    run("llvm-profdata-22", "merge", raw, "-o", indexed)
    return raw, indexed


def conditions_by_llvm_cov(program, profile):
    """Return by symbol each condition that ran: its line, and how often it was true and false."""
    exported = run("llvm-cov-22", "export", program, f"-instr-profile={profile}").stdout
    return {
        function["name"].rpartition(":")[2]: [
            (line, true, false) for line, _, _, _, true, false, *_ in branches if true or false
        ]
        for function in json.loads(exported)["data"][0]["functions"]
        if (branches := function["branches"])
    }


def unmatched_conditions(function, profile, conditions):
    """Return those of llvm-cov's conditions that no branch or select of a function counts alike.

    Each branch stands for one condition. A `!` swaps its sides, and llvm-cov lists each `case`.
    """
    analysis = analyze(function, profile=profile)
    measured, body = analysis.measurement, analysis.body
    pairs, cases = Counter(), Counter()
    for block in analysis:
        counts = [edge.count for edge in block.edges]
        if body.opcode[body.terminator(block.id)] == Op.SWITCH:
            by_target = Counter()
            for edge in block.edges:
                by_target[edge.target] += edge.count
            cases.update(by_target.values())
        elif block.id in measured.branch_weights:
            pairs[frozenset(counts), sum(counts)] += 1
    pairs.update((frozenset(each), sum(each)) for each in measured.instruction_weights.values())
    left = []
    for line, true, false in conditions:
        key = frozenset((true, false)), true + false
        if pairs[key]:
            pairs[key] -= 1
        elif cases[true]:
            cases[true] -= 1
        else:
            left.append((line, true, false))
    return left
