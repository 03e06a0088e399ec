"""A small test case for each cause: one function, as it was before the one pass that harms it.

A log names a pass by its class, and a pipeline by another name. So the pipeline's passes are tried
the most similar first, and a case is kept only once it has shown the same fault on its own.
"""

from __future__ import annotations

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from blockfreq.audit.compare.faults import Fault
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.compare.versions import read_version
from blockfreq.audit.finding import Finding
from blockfreq.driver.blame.bisect import JudgedModule
from blockfreq.support.errors import BlockfreqError, InputError, InvalidValueError, ToolError
from blockfreq.support.files import replacing
from blockfreq.support.formatting import printable
from blockfreq.toolchain.opt import Opt
from blockfreq.toolchain.pipeline import PROFILE_USE_FLAGS
from blockfreq.toolchain.reduce import reduce_module

_MAX_TRIES = 8  # of passes, for one finding
_MAX_FINDINGS = 3  # of one cause, that are tried
_SMALL_ENOUGH = 8  # blocks
_SECONDS_TO_REDUCE = 60
# A pass or an adaptor with its parameters, or a bracket.
_PIPELINE_WORD = re.compile(r"[^,()<]+(?:<[^>]*>)?\(?|\)")
# Removing code can leave these, on which a pass may do anything.
_UNDEFINED = re.compile(rb"\b(?:br i1|switch i\d+|select i1) (?:poison|undef)\b")


def write_reproducers(
    modules: Sequence[JudgedModule], folder: str, warn: Callable[[str], None]
) -> None:
    """Write a case for each group of faults, and put its path into the findings of the group."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(folder, f"cannot be made a directory: {error.strerror}") from error
    groups = defaultdict(list)
    for module in modules:
        if not module.opt.prints_by_number:
            raise InvalidValueError(
                f"reproducers need opt 22 or newer, unlike {module.opt.program}"
            )
        for fault in module.verifier.faults:
            if fault.finding.before is not None:  # or only a run can show it
                groups[fault.finding.group].append((fault, module))
    paths = {}
    for number, (group, members) in enumerate(groups.items(), 1):
        members.sort(key=lambda member: -member[0].finding.cost)
        for fault, module in members[:_MAX_FINDINGS]:
            if (case := _make_case(module, fault, warn)) is not None:
                paths[group] = _save(case, folder, number, fault.finding)
                break
        else:
            warn(f"no reproducer for {group}: the pass alone does not show it")
    for _, verifier in modules:
        verifier.faults = [
            fault._replace(
                finding=fault.finding._replace(reproducer=paths.get(fault.finding.group))
            )
            for fault in verifier.faults
        ]


def _single_passes(pipeline: str) -> Iterator[tuple[str, str]]:
    """Yield each pass's name, and a pipeline of it alone inside the adaptors that it needs."""
    adaptors: list[str] = []
    for word in _PIPELINE_WORD.findall(pipeline):
        if word.endswith("("):
            adaptors.append(re.sub(r"<.*", "(", word))
        elif word == ")":
            adaptors.pop()
        else:
            needed = [a for a in adaptors if a.startswith(("function", "loop"))]
            needed = needed or [a for a in adaptors if a == "cgscc("]
            yield word.partition("<")[0], "".join(needed) + word + ")" * len(needed)


def _make_case(module: JudgedModule, fault: Fault, warn: Callable[[str], None]) -> bytes | None:
    """Return the text of a test that shows a fault under one pass, or None if none was found."""
    opt, finding, tolerance = module.opt, fault.finding, module.verifier.tolerance
    [(_, ir)] = opt.modules_after([fault.run - 1])
    wanted = (finding.pass_name or "").lower().removesuffix("pass")
    pipelines = sorted(
        dict.fromkeys(_single_passes(opt.list_passes())),
        key=lambda named: -SequenceMatcher(None, wanted, named[0].replace("-", "")).ratio(),
    )
    for case in _extracts(opt, ir, finding):
        for _, passes in pipelines[:_MAX_TRIES]:

            def shown_by(text: bytes, passes: str = passes) -> list[Finding]:
                return _findings_like(finding, opt, text, passes, tolerance)

            if not any(f"{found.after:.3g}" == f"{finding.after:.3g}" for found in shown_by(case)):
                continue
            bare = opt.without_debug_info(case)
            case = _reduced(opt, bare if shown_by(bare) else case, shown_by, warn)
            flags = [flag for flag in opt.flags if flag not in PROFILE_USE_FLAGS]
            command = shlex.join(["opt", "-S", f"-passes={passes}", *flags])
            message = printable(shown_by(case)[0].message)
            return f"; RUN: {printable(command)} %s\n; {message}\n".encode() + case
    return None


def _extracts(opt: Opt, ir: bytes, finding: Finding) -> Iterator[bytes]:
    """Yield ever larger parts of a module. An entry count depends on the callers too."""
    if finding.code != "entry-count-wrong":
        yield opt.extract(ir, finding.function, with_callees=False)
        yield opt.extract(ir, finding.function, with_callees=True)
    yield ir


def _findings_like(
    finding: Finding, opt: Opt, case: bytes, passes: str, tolerance: float
) -> list[Finding]:
    """Return the findings of one pass on a case that have the cause and direction of another."""
    verifier = PassVerifier((), tolerance)
    try:
        old, new = (read_version(text, "case") for text in (case, opt.transform(case, passes)))
        verifier.register(old)
        faults = verifier.compare(old, new, None, [finding.pass_name or ""])
    except BlockfreqError:  # a pass can need what earlier ones have left
        return []

    def kind(found: Finding) -> tuple[object, ...]:
        return found.function, found.group, (found.after or 0) > (found.before or 0)

    return [fault.finding for fault in faults if kind(fault.finding) == kind(finding)]


def _reduced(
    opt: Opt, case: bytes, shown_by: Callable[[bytes], list[Finding]], warn: Callable[[str], None]
) -> bytes:
    version = read_version(case, "case")
    if sum(version.body(f.name).cfg.block_count for f in version.module) <= _SMALL_ENOUGH:
        return case
    try:
        tool = opt.find_sibling("llvm-reduce")
    except ToolError:
        warn("reproducers are whole functions, since llvm-reduce is not installed")
        return case

    def holds(text: bytes) -> bool:
        return not _UNDEFINED.search(text) and bool(shown_by(text))

    return reduce_module(tool, case, holds, _SECONDS_TO_REDUCE, opt.folder)


def _save(case: bytes, folder: str, number: int, finding: Finding) -> str:
    name = re.sub(r"[^\w.]+", "_", f"{finding.pass_name}.{finding.function}", flags=re.ASCII)[:100]
    path = os.path.join(folder, f"{number}-{name}.ll")
    with replacing(path) as file:
        file.write(case)
    return path
