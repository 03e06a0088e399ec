"""`blame --lit`: running the pipelines of LLVM's regression tests, each on a profile."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from blockfreq.audit.compare.faults import Fault
from blockfreq.audit.compare.sites import branch_of
from blockfreq.audit.compare.structure import StructuralKey
from blockfreq.audit.compare.versions import NO_WEIGHTS
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.driver.blame.bisect import JudgedModule
from blockfreq.driver.blame.job import conclude, judge_module
from blockfreq.driver.blame.options import BlameOptions
from blockfreq.driver.blame.random_runs import count_random_runs
from blockfreq.driver.blame.targets import TargetModule
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.text.reader import TextFunction, TextModule
from blockfreq.ir.text.splice import Splicer
from blockfreq.support.errors import InputError, ToolError
from blockfreq.support.files import read_bytes
from blockfreq.support.threads import map_in_threads
from blockfreq.toolchain.lit import read_pipelines
from blockfreq.toolchain.opt import Opt

_ENTRY_COUNT = 100_000
_NO_RUN_ENDS = "no run of it on random values ends"
# What opt's message shows of a failure, and a phrase that tests with the same trouble share.
_CAUSES = {
    "did not end": "opt did not end in time",
    "killed by signal": "opt crashed",
    "failed to read": "this opt cannot read its IR",
    r"Unknown command line argument '([^'=]*)": r"this opt lacks the flag \1",
    r"unknown (?:\w+ )?pass(?: name)? '([^'<]*)": r"this opt lacks the pass \1",
    r"\n(?:\S*opt\S*: )?(?:error: )?(.{1,100})": r'opt says "\1"',
}


def blame_tests(paths: Sequence[str], options: BlameOptions, folder: Path) -> Findings:
    """Return the findings of lit tests and folders of them. Those that cannot run are listed."""
    tests = sorted(test for path in paths for test in _list_tests(path))
    opt = Opt(options.opt, "", (), folder)
    job = partial(_judge_test, options, opt, opt.known_passes())
    results = map_in_threads(job, tests, os.cpu_count() or 1)
    modules = [module for judged, _ in results for module in judged]
    warnings: list[str] = []
    if options.reproducers is not None:
        from blockfreq.driver.blame.reproducers import write_reproducers

        write_reproducers(modules, options.reproducers, warnings.append)
    findings = conclude([module.verifier for module in modules], options)
    findings.warnings += warnings
    findings.not_judged += (
        Unjudged(test, f"test {'partly' if judged else 'not'} run, as {cause}")
        for test, (judged, causes) in zip(tests, results, strict=True)
        for cause in dict.fromkeys(causes)
    )
    return findings


def with_synthetic_profile(text: bytes, path: str) -> tuple[bytes, list[str]]:
    """Return a module whose functions have entry counts and weights, and those that got no weights.

    A function keeps what it has, and otherwise gets the counts of runs on random values.
    """
    module = TextModule(text, path)
    splicer = Splicer(module)
    endless = []
    for function in module:
        assert isinstance(function, TextFunction)
        body = function.read_body()
        if function.read_metadata("prof") is None:
            splicer.attach_to_function(function, ("function_entry_count", _ENTRY_COUNT))
        slots = {at: n for at in range(len(body.opcode)) if (n := _count_slots(body, at)) > 1}
        if not slots or StructuralKey(body, True).weights:
            continue
        runs, counts = count_random_runs(body)
        endless += [] if runs else [function.name]
        for at in slots if runs else ():
            weights = [counts[at, slot] * (_ENTRY_COUNT // runs) for slot in range(slots[at])]
            if any(weights):
                splicer.attach(body, at, Attachment.PROF, ("branch_weights", *weights))
    return splicer.finish(), endless


def _count_slots(body: Body, instruction: int) -> int:
    """Return how many weights a branch or a select takes, or 0 for other instructions."""
    opcode = body.opcode[instruction]
    if opcode in (Op.BR, Op.SWITCH, Op.INDIRECTBR):
        return body.cfg.out_degree(body.block_of(instruction))
    return 2 if opcode == Op.SELECT else 0


def _list_tests(path: str) -> list[str]:
    if not os.path.isdir(path):
        read_bytes(path)  # to fail now if there is no such file
        return [path]
    tests = [str(test) for test in Path(path).rglob("*.ll") if test.is_file()]
    tests = [test for test in tests if "Inputs" not in Path(test).relative_to(path).parts]
    if not tests:
        raise InputError(path, "holds no lit test; those are .ll files with RUN lines")
    return tests


def _judge_test(
    options: BlameOptions, opt: Opt, known_passes: set[str], path: str
) -> tuple[list[JudgedModule], list[str]]:
    """Return what each of a test's pipelines did, and why any could not be run."""
    judged, causes = [], []
    try:
        content = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
        script = content.decode("utf-8", "replace")
        pipelines = list(dict.fromkeys(read_pipelines(script, path, known_passes)))
        if all(isinstance(pipeline, str) for pipeline in pipelines):
            return [], [*map(str, pipelines)] or ["it has no RUN line for opt"]
    except InputError:
        return [], ["it cannot be read"]
    seen = set[Finding]()
    profiled: dict[bytes, tuple[bytes, list[str]]] = {}
    for pipeline in pipelines:
        if isinstance(pipeline, str):
            causes.append(pipeline)
            continue
        try:
            # These decide the data layout, which the first opt to read the test would fix.
            target = [f for f in pipeline.flags if f.startswith(("-mtriple=", "-data-layout="))]
            text = opt.as_text(content, path, *target)
            if text not in profiled:
                profiled[text] = with_synthetic_profile(text, path)
            ir, endless = profiled[text]
            module = TargetModule(path, ir, pipeline)
            result = judge_module(module, options, opt.folder, options.timeout)
        except (ToolError, InputError) as error:
            causes.append(_cause_of(error))
            continue
        verifier = result.verifier
        reasons = verifier.skip_reasons
        reasons |= {name: _NO_RUN_ENDS for name in endless if reasons.get(name) == NO_WEIGHTS}
        faults = [fault for fault in verifier.faults if not _never_ends(fault)]
        verifier.faults = [fault for fault in faults if fault.finding not in seen]
        seen.update(fault.finding for fault in faults)
        judged.append(result)
    return judged, causes


def _never_ends(fault: Fault) -> bool:
    """Tell whether a pass has only shown that no run can have given a test's profile.

    It has left a loop with no way out, or a function's own calls outnumber its entries.
    """
    if fault.finding.code == "entry-count-wrong":
        return fault.finding.before == 0
    return any(
        math.isinf(change.after) and all(all(branch_of(site).weights) for site in change.suspects)
        for change in fault.changes
    )


def _cause_of(error: ToolError | InputError) -> str:
    if isinstance(error, InputError):
        return f"blockfreq cannot read its IR: {error.cause}"
    for pattern, cause in _CAUSES.items():
        if (found := re.search(pattern, str(error))) is not None:
            return found.expand(cause)
    return "opt failed with no message"
