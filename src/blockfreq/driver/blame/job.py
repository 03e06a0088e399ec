"""Finding the passes that harm a profile: by running opt or by reading its dumps."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from blockfreq.analysis.selection import require_matches
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.finding import Findings, merge_findings
from blockfreq.driver.blame import dumps
from blockfreq.driver.blame.bisect import JudgedModule, search_passes
from blockfreq.driver.blame.options import BlameOptions
from blockfreq.driver.blame.targets import Target, TargetModule
from blockfreq.ir.machine.mir import ir_in_mir
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import display_path
from blockfreq.toolchain.llc import IR_STOPS, Llc
from blockfreq.toolchain.opt import Opt


def blame_dumps(paths: Sequence[str], options: BlameOptions) -> Findings:
    """Return the findings in directories and logs of dumps."""
    if options.profile is not None or options.reproducers is not None or options.opt_flags:
        raise InvalidValueError(
            "a profile, reproducers and flags for opt need --passes, since dumps are already made"
        )
    return conclude([_blame_dumps(path, options) for path in sorted(paths)], options)


def blame_target(target: Target, options: BlameOptions, folder: Path) -> Findings:
    """Run each module's pipeline and return the findings, measured if the target has workloads."""
    deadline = time.monotonic() + options.time_limit
    modules = [judge_module(module, options, folder) for module in target.modules]
    ledger, warnings = None, list(target.warnings)
    if target.replays:
        from blockfreq.driver.blame.counting import TimeLimits
        from blockfreq.driver.blame.measuring import measure

        limits = TimeLimits(options.timeout, deadline)
        ledger = measure(modules, target.links, target.replays, limits, folder, warnings.append)
    if options.reproducers is not None:
        from blockfreq.driver.blame.reproducers import write_reproducers

        write_reproducers(modules, options.reproducers, warnings.append)
    for module in modules if options.machine else ():
        _judge_back_end(module, options)
    findings = conclude([module.verifier for module in modules], options)
    findings.warnings += dict.fromkeys(warnings)
    findings.ledger = ledger
    return findings


def judge_module(
    module: TargetModule, options: BlameOptions, folder: Path, timeout: float | None = None
) -> JudgedModule:
    """Run one module's pipeline, and return what the rules find. `timeout` is for a run of opt."""
    verifier = PassVerifier(options.patterns, options.tolerance)
    flags = *module.pipeline.flags, *options.opt_flags
    opt = Opt(options.opt, module.pipeline.passes, flags, folder, timeout)
    opt.load(module.ir, module.name)
    if opt.prints_by_number:
        search_passes(opt, verifier)
    else:
        start = dumps.Dump(opt.start, module.name, None)
        dumps.follow(chain([start], dumps.read_log(opt.stream_changes(), module.name)), verifier)
    verifier.conclude()
    if module.lacks_imports:
        cause = "nothing was imported, so give the program's other modules too"
        verifier.mark_partly_judged(list(verifier.skip_reasons), cause)
    return JudgedModule(opt, verifier)


def conclude(verifiers: Sequence[PassVerifier], options: BlameOptions) -> Findings:
    """Return one result for all modules, or raise if a pattern matched no function."""
    require_matches(options.patterns, {p for each in verifiers for p in each.patterns_matched})
    findings = merge_findings(verifier.result() for verifier in verifiers)
    findings.warnings = [] if options.profile is None else list(options.profile.warnings)
    findings.warnings += [warning for verifier in verifiers for warning in verifier.warnings]
    return findings


def _judge_back_end(module: JudgedModule, options: BlameOptions) -> None:
    """Run llc on what opt has left, and add its faults to the module's."""
    opt, judged = module.opt, module.verifier
    ((_, ir),) = opt.modules_after([len(opt.runs)])
    llc = Llc(opt.find_sibling("llc"), opt.passes, options.llc_flags, ir, opt.name)
    start = dumps.Dump(ir, opt.name, None)
    stops = (dumps.Dump(ir_in_mir(llc.stop(at)), opt.name, ran) for at, ran in IR_STOPS.items())
    names = [name for name, reason in judged.skip_reasons.items() if not reason]
    if names:
        verifier = PassVerifier(options.patterns, options.tolerance)
        verifier.skip_reasons = dict(judged.skip_reasons)
        machine = dumps.read_log(llc.stream_changes(names), opt.name)
        dumps.follow(chain([start], stops, machine), verifier)
        judged.faults += verifier.faults


def _blame_dumps(path: str, options: BlameOptions) -> PassVerifier:
    name = display_path(path)
    is_folder = os.path.isdir(path)
    verifier = PassVerifier(options.patterns, options.tolerance)
    count = dumps.follow(
        (dumps.read_directory if is_folder else dumps.read_log_file)(path), verifier
    )
    if not (count or is_folder):
        cause = "is no directory or log of dumps. To run passes on it, add --passes 'default<O2>'"
        cause += ", or --machine for the back end"
        raise InputError(name, cause)
    if count < 2:
        raise InputError(name, f"holds fewer than two dumps to compare; {dumps.HOW_TO_DUMP}")
    verifier.conclude()
    return verifier
