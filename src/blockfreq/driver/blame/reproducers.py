"""A small test case for each fault: one function, as it was before the one pass that harms it.

A log names a pass by its class, and a pipeline by another name. So the pipeline's passes are tried
in order of likeness, and a case is kept only once it has shown the same fault on its own.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from difflib import SequenceMatcher

from blockfreq.audit.compare.verifier import PassVerifier, judge_pass, without_repairs
from blockfreq.audit.compare.versions import read_version
from blockfreq.audit.finding import Finding
from blockfreq.driver.blame.dumps import whole_module
from blockfreq.support.errors import InputError, ToolError
from blockfreq.support.files import replacing
from blockfreq.support.formatting import printable
from blockfreq.toolchain.opt import Opt

_MAX_TRIES = 8
# A pass or an adaptor with its parameters, or a bracket.
_PIPELINE_WORD = re.compile(r"[^,()<]+(?:<[^>]*>)?\(?|\)")


def write_reproducers(opt: Opt, start: bytes, judge: PassVerifier, folder: str) -> None:
    """Write the cases, and put the path of each in its finding."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(folder, f"cannot be made a directory: {error.strerror}") from error
    pipelines = list(dict.fromkeys(_single_passes(opt.list_passes())))
    faults = judge.faults = without_repairs(judge.faults)
    for run, ir in _modules_before({fault.run for fault in faults}, opt, start):
        for index, fault in enumerate(faults):
            if fault.run == run:
                case = _find_case(opt, ir, pipelines, fault.finding, judge.tolerance)
                path = None if case is None else _save(case, folder, index + 1, fault.finding)
                faults[index] = fault._replace(finding=fault.finding._replace(reproducer=path))


def _modules_before(runs: set[int], opt: Opt, start: bytes) -> Iterator[tuple[int, bytes]]:
    yield 1, start
    for number, ir in opt.modules_after(sorted(run - 1 for run in runs - {1})):
        yield number + 1, whole_module(ir)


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


def _find_case(
    opt: Opt, ir: bytes, pipelines: list[tuple[str, str]], finding: Finding, tolerance: float
) -> bytes | None:
    wanted = (finding.pass_name or "").lower().removesuffix("pass")

    def likeness(named: tuple[str, str]) -> float:
        return SequenceMatcher(None, wanted, named[0].replace("-", "")).ratio()

    def shows_fault(case: bytes, passes: str) -> bool:
        try:
            result = opt.transform(case, passes)
        except ToolError:  # a pass can need what earlier ones have left
            return False
        old, new = (read_version(text, "reproducer") for text in (case, result))
        return finding.function in new.module and any(
            (found.code, f"{found.after:.3g}") == (finding.code, f"{finding.after:.3g}")
            for found, _, _ in judge_pass(old, new, finding.function, "", tolerance)
        )

    for with_callees in (False, True):
        case = opt.extract(ir, finding.function, with_callees)
        for _, passes in sorted(pipelines, key=likeness, reverse=True)[:_MAX_TRIES]:
            if shows_fault(case, passes):
                bare = opt.without_debug_info(case)
                command = shlex.join(["opt", "-S", f"-passes={passes}", *opt.flags])
                heading = f"; RUN: {printable(command)} %s\n; {printable(finding.message)}\n"
                return heading.encode() + (bare if shows_fault(bare, passes) else case)
    return None


def _save(case: bytes, folder: str, number: int, finding: Finding) -> str:
    name = re.sub(r"[^\w.]+", "_", f"{finding.pass_name}.{finding.function}", flags=re.ASCII)[:100]
    path = os.path.join(folder, f"{number}-{name}.ll")
    with replacing(path) as file:
        file.write(case)
    return path
