"""`blame`: which pass drops or distorts the profile."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_paths, checked_options
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.compare.versions import check_tolerance
from blockfreq.audit.finding import Findings
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.driver.blame.job import blame_dumps, blame_target
from blockfreq.driver.blame.options import DEFAULT_TIME_LIMIT, DEFAULT_TIMEOUT, BlameOptions
from blockfreq.driver.blame.targets import target_of_files, target_of_run
from blockfreq.ir.containers import is_bare_ir
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath, scratch_folder
from blockfreq.toolchain.replay import Replay
from blockfreq.toolchain.sources import Build, as_words, is_source

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def blame(
    path: StrPath | Sequence[StrPath] = (),
    passes: str | None = None,
    *,
    profile: Profile | None = None,
    inference: str = "profi",
    functions: str | Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    opt: str | None = None,
    opt_flags: str | Sequence[str] = (),
    reproducers: StrPath | None = None,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    run: str | Sequence[StrPath] | None = None,
    input: bytes = b"",
    build: StrPath | None = None,
    workloads: str | Sequence[str] = (),
    static: bool = False,
    lit: StrPath | Sequence[StrPath] = (),
    timeout: float = DEFAULT_TIMEOUT,
    time_limit: float = DEFAULT_TIME_LIMIT,
    machine: bool = False,
    llc_flags: str | Sequence[str] = (),
) -> Findings:
    """Return the faults that passes leave in a profile, costliest first.

    `opt` runs `passes`, such as "default<O2>", on the IR or the sources at `path`, to which
    `profile` is applied first. Sources get the pipeline of their `flags` by default. Any other
    `path` without `passes` is a directory or a log of dumps. With no `path`, the input is the lit
    tests at `lit`, or else the captured `build` with its `workloads`.

    With `run`, the program's arguments, or with a captured workload, snapshots from between the
    passes are run on `input`, unless `static` is set. The result then has a `ledger`, and each
    finding is `measured`. A run may take `timeout` seconds, and refining stops after `time_limit`.

    With `machine`, `llc` then compiles the result with `llc_flags`, and its passes are judged too.
    IR without `passes` goes straight to `llc`.

    `functions` are names or globs. A change of less than the share `tolerance` is no finding.
    `reproducers` is a directory to write a small test case into for each cause of findings.
    """
    patterns = checked_options(functions, profile, "exact", inference).patterns
    cases = None if reproducers is None else os.fspath(reproducers)
    options = BlameOptions(passes, opt, as_words(opt_flags), profile, inference, patterns)._replace(
        tolerance=tolerance, reproducers=cases, timeout=timeout, time_limit=time_limit
    )
    options = options._replace(machine=machine or bool(llc_flags), llc_flags=as_words(llc_flags))
    paths, tests, compiling = as_paths(path), as_paths(lit), Build(as_words(flags), compiler)
    _check(options, bool(paths), bool(tests), run is not None, build is not None or bool(workloads))
    with scratch_folder() as folder:
        if tests:
            from blockfreq.driver.blame.lit import blame_tests

            return finish_audit(blame_tests(tests, options, folder), "blame")
        if not paths:
            from blockfreq.api.captured import load_build
            from blockfreq.driver.blame.captured import target_of_build
            from blockfreq.driver.captured.inputs import CapturedInputs

            inputs = load_build(build, workloads=workloads, profile=profile)
            assert isinstance(inputs, CapturedInputs)
            target = target_of_build(inputs, options, static, input, folder)
        elif run is not None:
            replay = Replay(as_words(run), os.getcwd(), input)
            target = target_of_run(paths, replay, options, compiling, folder)
            target = target._replace(replays=()) if static else target
        elif passes is not None or all(map(is_source, paths)):
            target = target_of_files(paths, options, compiling, folder)
        elif options.machine and all(map(is_bare_ir, paths)):
            target = target_of_files(paths, options._replace(passes="verify"), compiling, folder)
        else:
            return finish_audit(blame_dumps(paths, options), "blame")
        return finish_audit(blame_target(target, options, folder), "blame")


def _check(
    options: BlameOptions, has_files: bool, has_tests: bool, has_run: bool, has_build: bool
) -> None:
    """Raise if the arguments do not go together."""
    check_tolerance(options.tolerance)
    if options.profile is not None:
        options.profile.require_counts("blame")
    has_profile = options.profile is not None
    faults = {
        "the pipeline is empty; name passes, such as 'default<O2>'": (
            options.passes is not None and not options.passes.strip()
        ),
        "a time limit is a number of seconds above 0": not (
            0 < options.timeout < math.inf and options.time_limit > 0
        ),
        "lit tests bring their own passes and profile; give --lit no other input": has_tests
        and (has_files or has_run or has_build or has_profile or options.passes is not None),
        "lit tests are judged in opt alone; leave out --machine": has_tests and options.machine,
        "give either --run or --profile": has_run and has_profile,
        "--run needs the program's sources": has_run and not has_files,
        "--build and --workload are for a captured build; name no file": has_build and has_files,
    }
    for message, applies in faults.items():
        if applies:
            raise InvalidValueError(message)
