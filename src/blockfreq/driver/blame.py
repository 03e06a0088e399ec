"""Finding the passes that harm a profile, by running opt or by reading its dumps.

A dump costs as much as the module is large, and most runs of a pass change nothing. So the
pipeline is cut into stretches, with a few evident changes to a function in each, and only their
ends are compared. A stretch with a fault is cut again, until one pass is left. A small module is
simply dumped after every pass.

Known flaw: in a large module, two faults in one stretch that cancel are not seen.
"""

from __future__ import annotations

import io
import math
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.selection import matches
from blockfreq.audit.blame import PROFILE_LOADERS, is_repair, judge_pass
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.compare.versions import NO_WEIGHTS, Version, check_tolerance, obstacle
from blockfreq.audit.finding import Finding, Findings, Unjudged, merge_findings
from blockfreq.driver import dumps
from blockfreq.driver.inputs import Inputs
from blockfreq.errors import InputError, InvalidValueError, NotFoundError
from blockfreq.files import StrPath, display_path, read_bytes
from blockfreq.ir.containers import Part
from blockfreq.ir.load import read_modules
from blockfreq.toolchain.opt import Opt, PassRun, functions_in
from blockfreq.toolchain.sources import Build, as_words

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

# How much opt may print before the first round stops dumping after each pass, and after each
# evident change.
_BYTES_FOR_EVERY_PASS = 2**22
_BYTES_FOR_EVERY_CHANGE = 2**28
_MOST_CHANGES_IN_STRETCH = 4
_PARTS_OF_STRETCH = 4


class Request(NamedTuple):
    """What to judge, and how."""

    passes: str | None = None
    opt: str | None = None
    opt_flags: tuple[str, ...] = ()
    profile: Profile | None = None
    inference: str = "profi"
    patterns: tuple[str, ...] = ()
    tolerance: float = DEFAULT_TOLERANCE
    reproducers: str | None = None  # a directory


def blame(
    path: StrPath,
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
) -> Findings:
    """Return the passes that drop or distort branch weights, costliest first.

    With `passes`, such as "default<O2>", `opt` runs them on the IR or the source at `path`, to
    which `profile` is applied first. Without, `path` is a directory or a log of opt's dumps.
    `functions` are names or globs. A change of less than the share `tolerance` is no finding.
    `reproducers` is a directory to write a small test case into for each finding.
    """
    patterns = (functions,) if isinstance(functions, str) else tuple(functions)
    folder = None if reproducers is None else os.fspath(reproducers)
    request = Request(
        passes, opt, as_words(opt_flags), profile, inference, patterns, tolerance, folder
    )
    for_samples = profile is not None and profile.kind == "sample"
    return blame_paths([os.fspath(path)], request, Build(as_words(flags), compiler, for_samples))


def blame_paths(paths: Sequence[str], request: Request, build: Build) -> Findings:
    check_tolerance(request.tolerance)
    if request.passes is None:
        judges = [_blame_dumps(path, request) for path in paths]
    elif not request.passes.strip():
        raise InvalidValueError("the pipeline is empty; name passes, such as 'default<O2>'")
    else:
        judges = [_blame_part(part, request) for part in Inputs(paths, build).parts()]
    for pattern in request.patterns:
        if not any(pattern in judge.patterns_matched for judge in judges):
            raise NotFoundError(f"no function that the input defines matches {pattern!r}")
    return merge_findings(judge.result() for judge in judges)


class Judge:
    """Gathers the findings of one module, and what could be judged of it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.findings: list[Finding] = []
        self.obstacles: dict[str, str] = {}  # by function; empty once it has been judged
        self.patterns_matched: set[str] = set()

    def meet(self, version: Version, names: Iterable[str] | None = None) -> None:
        """Note what can be said of each function that is new, or has had no weights so far."""
        module = version.module
        for function in module if names is None else (module[n] for n in names if n in module):
            wanted = {p for p in self.request.patterns if matches(function, p)}
            self.patterns_matched |= wanted
            is_open = self.obstacles.get(function.name, NO_WEIGHTS) == NO_WEIGHTS
            if is_open and (wanted or not self.request.patterns):
                self.obstacles[function.name] = obstacle(version, function.name)

    def compare(
        self, old: Version, new: Version, names: Iterable[str] | None, pass_name: str
    ) -> list[Finding]:
        names = [f.name for f in new.module] if names is None else list(names)
        findings = []
        for name in names:
            if name in self.obstacles and name in old.module and name in new.module:
                findings += judge_pass(old, new, name, pass_name, self.request.tolerance)
        self.meet(new, names)
        return findings

    def result(self) -> Findings:
        skipped = [Unjudged(name, cause) for name, cause in self.obstacles.items() if cause]
        return Findings(self.findings, len(self.obstacles) - len(skipped), skipped)


def read_version(ir: bytes, path: str) -> Version:
    return Version(read_modules(ir, path)[0])


def _blame_dumps(path: str, request: Request) -> Judge:
    if request.profile is not None or request.reproducers is not None or request.opt_flags:
        raise InvalidValueError(
            "a profile, reproducers and flags for opt need --passes, since dumps are already made"
        )
    name = display_path(path)
    if os.path.isdir(path):
        found = dumps.read_directory(path)
    elif dumps.is_log(content := read_bytes(path)):
        found = dumps.read_log(io.BytesIO(content), name)
    else:
        cause = "is no directory or log of dumps. To run passes on it, add --passes 'default<O2>'"
        raise InputError(name, cause)
    judge = Judge(request)
    if _follow_dumps(found, judge) < 2:
        raise InputError(name, f"holds fewer than two dumps to compare; {dumps.HOW_TO_DUMP}")
    return judge


def _follow_dumps(found: Iterable[dumps.Dump], judge: Judge) -> int:
    """Compare each dump with the one before it, and return how many there were."""
    old, old_ir, count = None, b"", 0
    for count, dump in enumerate(found, 1):
        if dump.ir == old_ir:
            continue
        new = read_version(dump.ir, dump.path)
        if old is not None and dump.pass_name is not None:
            findings = judge.compare(old, new, functions_in(dump.unit), dump.pass_name)
            faults = [finding for finding in findings if not is_repair(finding, judge.findings)]
            judge.findings += [finding._replace(file=dump.path) for finding in faults]
        elif count == 1:
            judge.meet(new)
        old, old_ir = new, dump.ir
    return count


def _blame_part(part: Part | InputError, request: Request) -> Judge:
    if isinstance(part, InputError):
        raise part
    assert request.passes is not None
    judge = Judge(request)
    with tempfile.TemporaryDirectory(prefix="blockfreq-") as folder:
        opt = Opt(request.opt, request.passes, request.opt_flags, folder)
        start = opt.load(_with_profile(part, request, opt), part.name)
        if opt.prints_by_number:
            faults = search_passes(opt, read_version(start, part.name), judge)
            if request.reproducers is not None:
                from blockfreq.driver.reproducers import write_reproducers

                faults = write_reproducers(
                    opt, start, faults, request.reproducers, request.tolerance
                )
            judge.findings = [finding for _, finding in faults]
        elif request.reproducers is not None:
            raise InvalidValueError(f"reproducers need opt 22 or newer, and {opt.program} is not")
        else:
            first = dumps.Dump(start, part.name, None)
            _follow_dumps(chain([first], dumps.read_log(opt.stream_changes(), part.name)), judge)
    judge.findings = [finding._replace(file=part.name) for finding in judge.findings]
    return judge


def _with_profile(part: Part, request: Request, opt: Opt) -> bytes:
    if request.profile is None:
        return part.ir
    from blockfreq.analysis.annotate import annotate

    module = read_modules(opt.as_text(part.ir, part.name), part.name)[0]
    module.origin = part.origin
    Version(module, request.profile, request.inference).require_matching_profile()
    text = annotate(module, request.profile, request.inference)
    return text.encode("utf-8", "surrogateescape")


class _Stretch(NamedTuple):
    runs: list[PassRun]  # with no gap in their numbers
    names: list[str] | None  # the functions to compare, or None for all


def search_passes(opt: Opt, start: Version, judge: Judge) -> list[tuple[PassRun, Finding]]:
    """Return each fault, with the run of a pass that it is down to, in the order of the runs."""
    found: list[tuple[PassRun, Finding]] = []
    judge.meet(start)
    stretches = _first_stretches(opt.list_runs(), opt.size, judge)
    while stretches:
        faulty = []
        for (runs, names), old, new in _ends(stretches, opt, start):
            findings = judge.compare(old, new, names, runs[0].name if len(runs) == 1 else "")
            if len(runs) == 1:
                found += [(runs[0], finding) for finding in findings]
            elif findings:
                faulty += _split(runs, list(dict.fromkeys(f.function for f in findings)))
        stretches = faulty
    found.sort(key=lambda fault: fault[0].number)
    return [
        (run, finding)
        for run, finding in found
        if not is_repair(finding, (fault for ran, fault in found if ran.number < run.number))
    ]


def _ends(
    stretches: list[_Stretch], opt: Opt, start: Version
) -> Iterator[tuple[_Stretch, Version, Version]]:
    """Yield each stretch with the module before and after it. Two are in memory at a time."""
    ending_at = {stretch.runs[-1].number: stretch for stretch in stretches}
    numbers = {*ending_at, *(stretch.runs[0].number - 1 for stretch in stretches)} - {0}
    old = start
    for number, ir in opt.modules_after(sorted(numbers)):
        new = read_version(dumps.whole_module(ir), f"{start.module.path} after pass {number}")
        if number in ending_at:
            yield ending_at[number], old, new
        old = new


def _first_stretches(runs: list[PassRun], size: int, judge: Judge) -> list[_Stretch]:
    if len(runs) * size <= _BYTES_FOR_EVERY_PASS:
        return [_stretch([run]) for run in runs]
    loads = any(run.name.startswith(("PGO", "Sample")) for run in runs)
    changed = [_changed_functions(run, judge, loads) for run in runs]
    dumped = sum(map(bool, changed)) * size
    most = min(math.ceil(dumped / _BYTES_FOR_EVERY_CHANGE), _MOST_CHANGES_IN_STRETCH)
    cuts = {0, len(runs)}
    changes: Counter[str] = Counter()
    for index, (run, names) in enumerate(zip(runs, changed, strict=True)):
        changes.update(names)
        if run.name in PROFILE_LOADERS and run.unit == "[module]":
            cuts |= {index, index + 1}
        if any(changes[name] >= most for name in names):
            cuts.add(index + 1)
            changes.clear()
    return [_stretch(runs[first:end]) for first, end in pairwise(sorted(cuts))]


def _changed_functions(run: PassRun, judge: Judge, loads_profile: bool) -> list[str]:
    """Return those that the run evidently changed, and that are worth a dump."""
    if not run.shows_change:
        return []
    names = functions_in(run.unit)
    if names is None:
        return [run.unit]
    return [name for name in names if loads_profile or judge.obstacles.get(name) == ""]


def _stretch(runs: list[PassRun]) -> _Stretch:
    names: dict[str, None] = {}
    for run in runs:
        touched = functions_in(run.unit)
        if touched is None:
            return _Stretch(runs, None)
        names |= dict.fromkeys(touched)
    return _Stretch(runs, list(names))


def _split(runs: list[PassRun], names: list[str]) -> list[_Stretch]:
    """Set apart each run that evidently changed one of the functions, or else cut evenly."""
    touches = [not set(functions_in(run.unit) or names).isdisjoint(names) for run in runs]
    own = [index for index, touch in enumerate(touches) if touch]
    evident = [index for index in own if runs[index].shows_change]
    if len(own) == 1 or 0 < len(evident) <= 2 * _PARTS_OF_STRETCH:
        cuts = {cut for index in evident or own for cut in (index, index + 1)}
    else:
        cuts = set(own[:: math.ceil(len(own) / _PARTS_OF_STRETCH)])
    parts = pairwise(sorted({0, len(runs), *cuts}))
    return [_Stretch(runs[first:end], names) for first, end in parts if any(touches[first:end])]
