"""`blame --lit`: running the pipelines of LLVM's regression tests, each on a profile."""

from __future__ import annotations

import os
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from blockfreq.audit.compare.structure import StructuralKey
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.driver.blame.bisect import JudgedModule
from blockfreq.driver.blame.job import conclude, judge_module
from blockfreq.driver.blame.options import BlameOptions
from blockfreq.driver.blame.targets import TargetModule
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Op, Type
from blockfreq.ir.text.reader import TextFunction, TextModule
from blockfreq.ir.text.splice import Splicer
from blockfreq.support.errors import InputError, ToolError
from blockfreq.support.files import read_bytes
from blockfreq.support.threads import map_in_threads
from blockfreq.toolchain.lit import read_pipelines
from blockfreq.toolchain.opt import Opt

_ENTRY_COUNT = 100_000
_WEIGHTS = range(1000, 9000)
_TRIPS = 20  # an edge that stays in its loop weighs this many times as much


def blame_tests(paths: Sequence[str], options: BlameOptions, folder: Path) -> Findings:
    """Return the findings of lit tests and folders of them. Those that cannot run are listed."""
    tests = sorted(test for path in paths for test in _list_tests(path))
    job = partial(_judge_test, options, Opt(options.opt, "", (), folder))
    results = map_in_threads(job, tests, os.cpu_count() or 1)
    modules = [module for judged, _ in results for module in judged]
    warnings: list[str] = []
    if options.reproducers is not None:
        from blockfreq.driver.blame.reproducers import write_reproducers

        write_reproducers(modules, options.reproducers, warnings.append)
    findings = conclude([module.verifier for module in modules], options)
    findings.warnings += warnings
    findings.not_judged += (
        Unjudged(test, f"test not run, as {cause}")
        for test, (_, causes) in zip(tests, results, strict=True)
        for cause in dict.fromkeys(causes)
    )
    return findings


def with_synthetic_profile(text: bytes, path: str) -> bytes:
    """Return a module in which each function has an entry count, and weights if it had none.

    The weights are uneven and all differ, so that a swap or a loss shows. They are the same on
    every run.
    """
    module = TextModule(text, path)
    splicer = Splicer(module)
    for function in module:
        assert isinstance(function, TextFunction)
        body, rng = function.read_body(), random.Random(0)
        if function.read_metadata("prof") is None:
            splicer.attach_to_function(function, ("function_entry_count", _ENTRY_COUNT))
        for instruction in () if StructuralKey(body, True).weights else range(len(body.opcode)):
            if scales := _edge_scales(body, instruction):
                weights = [scale * rng.choice(_WEIGHTS) for scale in scales]
                splicer.attach(body, instruction, Attachment.PROF, ("branch_weights", *weights))
    return splicer.finish()


def _edge_scales(body: Body, instruction: int) -> list[int]:
    """Return a factor for each weight of a branch or a select, or none for other instructions."""
    opcode, cfg = body.opcode[instruction], body.cfg
    if opcode == Op.SELECT:
        return [] if body.decode(instruction).operands[0].type == Type.VECTOR else [1, 3]
    block = body.block_of(instruction)
    if opcode not in (Op.BR, Op.SWITCH, Op.INDIRECTBR) or cfg.out_degree(block) < 2:
        return []
    loops = cfg.loops()
    loop = loops.innermost[block]
    scales = [
        0
        if body.opcode[body.first_instruction[target]] == Op.UNREACHABLE
        else (_TRIPS if loop >= 0 and loops.contains(loop, target) else 1) * (1 + 2 * (slot % 2))
        for slot, target in enumerate(cfg.successors.of(block))
    ]
    return scales if any(scales) else []


def _list_tests(path: str) -> list[str]:
    if not os.path.isdir(path):
        read_bytes(path)  # to fail now if there is no such file
        return [path]
    tests = [str(test) for test in Path(path).rglob("*.ll") if test.is_file()]
    tests = [test for test in tests if "Inputs" not in Path(test).relative_to(path).parts]
    if not tests:
        raise InputError(path, "holds no lit test; those are .ll files with RUN lines")
    return tests


def _judge_test(options: BlameOptions, opt: Opt, path: str) -> tuple[list[JudgedModule], list[str]]:
    """Return what each of a test's pipelines did, and why any could not be run."""
    judged, causes = [], []
    try:
        content = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
        pipelines = list(dict.fromkeys(read_pipelines(content.decode("utf-8", "replace"), path)))
        if all(isinstance(pipeline, str) for pipeline in pipelines):
            return [], [*map(str, pipelines)] or ["it has no RUN line for opt"]
    except InputError:
        return [], ["it cannot be read"]
    seen = set[Finding]()
    for pipeline in pipelines:
        if isinstance(pipeline, str):
            causes.append(pipeline)
            continue
        try:
            # These decide the data layout, which the first opt to read the test would fix.
            target = [f for f in pipeline.flags if f.startswith(("-mtriple=", "-data-layout="))]
            text = opt.as_text(content, path, *target)
            module = TargetModule(path, with_synthetic_profile(text, path), pipeline)
            result = judge_module(module, options, opt.folder, options.timeout)
        except (ToolError, InputError) as error:
            causes.append(_cause_of(error))
            continue
        verifier = result.verifier
        # Threading is faulted for trusting one weight over another, and made-up ones earn no trust.
        is_synthetic = b'!"branch_weights"' not in text
        faults = [f for f in verifier.faults if not (is_synthetic and f.is_threading)]
        verifier.faults = [fault for fault in faults if fault.finding not in seen]
        seen.update(fault.finding for fault in faults)
        judged.append(result)
    return judged, causes


def _cause_of(error: ToolError | InputError) -> str:
    """Return a phrase that tests with the same trouble share."""
    if isinstance(error, InputError):
        return "blockfreq cannot read its IR"
    causes = {
        "did not end": "opt did not end in time",
        "killed by signal": "opt crashed",
        "failed to read": "this opt cannot read its IR",
        "Unknown command line argument": "this opt lacks one of its flags",
        "unknown": "this opt lacks one of its passes",
    }
    return next((cause for sign, cause in causes.items() if sign in str(error)), "opt failed")
