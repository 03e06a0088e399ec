"""llvm-cov's counts of conditions, as the oracle for front-end profiles."""

import json
import linecache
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
    """Return by symbol each condition that ran: its text, and how often it was true and false.

    Literals, as in `while (0)`, are left out.
    """
    exported = run("llvm-cov-22", "export", program, f"-instr-profile={profile}").stdout
    conditions = {}
    for function in json.loads(exported)["data"][0]["functions"]:
        for *span, true, false, file, _, _ in function["branches"]:
            text = _text(function["filenames"][file], *span)
            if (true or false) and text not in ("0", "1", "false", "true"):
                name = function["name"].rpartition(":")[2]
                conditions.setdefault(name, []).append((text, true, false))
    return conditions


def _text(file, line, column, last_line, end):
    return linecache.getline(file, line)[column - 1 : end - 1 if last_line == line else -1]


def unmatched_conditions(function, profile, conditions):
    """Return those of llvm-cov's conditions that no branch or select of a function counts alike.

    Each branch stands for one condition. A `!` swaps its sides, and llvm-cov lists each `case`,
    and for a `switch` without a `default` whether any case was taken.

    """
    analysis = analyze(function, profile=profile)
    measured, body = analysis.measurement, analysis.body
    pairs, cases, any_case = Counter(), Counter(), Counter()
    for block in analysis:
        counts = [edge.count for edge in block.edges]
        if body.opcode[body.terminator(block.id)] == Op.SWITCH:
            by_target = Counter()
            for edge in block.edges:
                by_target[edge.target] += edge.count
            cases.update(by_target.values())
            any_case[sum(counts[1:]), counts[0]] += 1
        elif block.id in measured.branch_weights:
            pairs[frozenset(counts), sum(counts)] += 1
    pairs.update((frozenset(each), sum(each)) for each in measured.instruction_weights.values())
    left = []
    for text, true, false in conditions:
        key = frozenset((true, false)), true + false
        if text.startswith(("case ", "default")):
            pool, key = cases, true
        else:
            pool, key = (any_case, (true, false)) if any_case[true, false] else (pairs, key)
        if pool[key]:
            pool[key] -= 1
        else:
            left.append((text, true, false))
    return left
