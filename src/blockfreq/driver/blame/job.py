"""Finding the passes that harm a profile, by running opt or by reading its dumps."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import require_matches
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.compare.versions import Version, check_tolerance, read_version
from blockfreq.audit.finding import Findings, merge_findings
from blockfreq.driver.blame import dumps
from blockfreq.driver.blame.bisect import search_passes
from blockfreq.driver.diagnostics import Diagnostics
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.containers import Part
from blockfreq.ir.load import read_modules
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import display_path
from blockfreq.toolchain.opt import Opt, functions_in
from blockfreq.toolchain.sources import Build

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


class BlameOptions(NamedTuple):
    """What to judge, and how."""

    passes: str | None = None
    opt: str | None = None
    opt_flags: tuple[str, ...] = ()
    profile: Profile | None = None
    inference: str = "profi"
    patterns: tuple[str, ...] = ()
    tolerance: float = DEFAULT_TOLERANCE
    reproducers: str | None = None  # a directory


def blame_paths(paths: Sequence[str], request: BlameOptions, build: Build) -> Findings:
    """Return the findings of all inputs, whatever their order."""
    check_tolerance(request.tolerance)
    paths = sorted(paths)
    if request.passes is None:
        judges = [_blame_dumps(path, request) for path in paths]
    elif not request.passes.strip():
        raise InvalidValueError("the pipeline is empty; name passes, such as 'default<O2>'")
    else:
        judges = [
            _blame_part(part, request) for part in Inputs(paths, build, request.profile).parts()
        ]
    require_matches(request.patterns, {p for judge in judges for p in judge.patterns_matched})
    findings = merge_findings(judge.result() for judge in judges)
    findings.warnings = [] if request.profile is None else list(request.profile.warnings)
    findings.warnings += [warning for judge in judges for warning in judge.warnings]
    return findings


def _blame_dumps(path: str, request: BlameOptions) -> PassVerifier:
    if request.profile is not None or request.reproducers is not None or request.opt_flags:
        raise InvalidValueError(
            "a profile, reproducers and flags for opt need --passes, since dumps are already made"
        )
    name = display_path(path)
    is_folder = os.path.isdir(path)
    judge = PassVerifier(request.patterns, request.tolerance)
    count = _follow_dumps((dumps.read_directory if is_folder else dumps.read_log_file)(path), judge)
    if not (count or is_folder):
        cause = "is no directory or log of dumps. To run passes on it, add --passes 'default<O2>'"
        raise InputError(name, cause)
    if count < 2:
        raise InputError(name, f"holds fewer than two dumps to compare; {dumps.HOW_TO_DUMP}")
    return judge


def _follow_dumps(found: Iterable[dumps.Dump], judge: PassVerifier) -> int:
    """Compare each dump with the one before it, and return how many there were."""
    old, last, count = None, None, 0
    for count, dump in enumerate(found, 1):
        if old is None or last is None:
            old = read_version(dump.ir, dump.path)
            judge.register(old)
            if dump.pass_name is not None:
                judge.warnings.append(
                    f"{dump.pass_name} on {dump.unit} is not judged, as no dump is from before "
                    "it; add -print-before-pass-number=1, or use -print-changed without =quiet"
                )
        elif dump.ir != last.ir:
            new = read_version(dump.ir, dump.path)
            pass_name, unit = dumps.since(last, dump)
            if pass_name is None:
                judge.register(new)
            else:
                faults = judge.compare(old, new, functions_in(unit), pass_name)
                judge.record(faults, count, dump.path)
            old = new
        last = dump
    if last is not None and last.next_pass is not None:
        judge.warnings.append(
            f"{last.next_pass} on {last.unit} is not judged, as no dump is from after it; "
            "add -print-after-all"
        )
    return count


def _blame_part(part: Part | InputError, request: BlameOptions) -> PassVerifier:
    if isinstance(part, InputError):
        raise part
    assert request.passes is not None
    judge = PassVerifier(request.patterns, request.tolerance)
    with tempfile.TemporaryDirectory(prefix="blockfreq-") as folder:
        opt = Opt(request.opt, request.passes, request.opt_flags, folder)
        start = opt.load(_with_profile(part, request, opt), part.name)
        if opt.prints_by_number:
            search_passes(opt, read_version(start, part.name), judge)
        elif request.reproducers is None:
            first = dumps.Dump(start, part.name, None)
            _follow_dumps(chain([first], dumps.read_log(opt.stream_changes(), part.name)), judge)
        else:
            raise InvalidValueError(f"reproducers need opt 22 or newer, and {opt.program} is not")
        if request.reproducers is not None:
            from blockfreq.driver.blame.reproducers import write_reproducers

            write_reproducers(opt, start, judge, request.reproducers)
    return judge


def _with_profile(part: Part, request: BlameOptions, opt: Opt) -> bytes:
    if request.profile is None:
        return part.ir
    from blockfreq.driver.annotate import annotate_module

    module = read_modules(opt.as_text(part.ir, part.name), part.name)[0]
    module.origin = part.origin
    Version(module, request.profile, inference=request.inference).require_matching_profile()
    options = Options(profile=request.profile, inference=request.inference)
    return annotate_module(ModuleContext(module, options, Diagnostics()))
