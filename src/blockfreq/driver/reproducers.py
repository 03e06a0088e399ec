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

from blockfreq.audit.blame import judge_pass
from blockfreq.audit.compare.versions import Version
from blockfreq.audit.finding import Finding
from blockfreq.driver.dumps import whole_module
from blockfreq.errors import InputError, ToolError
from blockfreq.files import replacing
from blockfreq.ir.load import read_modules
from blockfreq.report.terminal import printable
from blockfreq.toolchain.opt import Opt, PassRun

Fault = tuple[PassRun, Finding]

_MOST_TRIES = 8
# A pass or an adaptor with its parameters, or a bracket.
_PIPELINE_WORD = re.compile(r"[^,()<]+(?:<[^>]*>)?\(?|\)")


def write_reproducers(
    opt: Opt, start: bytes, faults: list[Fault], folder: str, tolerance: float
) -> list[Fault]:
    """Return the faults, with the path of its case in each finding that has one."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(folder, f"cannot be made a directory: {error.strerror}") from error
    pipelines = list(dict.fromkeys(_single_passes(opt.list_passes())))
    paths: dict[Fault, str] = {}
    for number, ir in _modules_before(opt, start, faults):
        for run, finding in faults:
            if run.number == number:
                case = _find_case(opt, ir, pipelines, finding, tolerance)
                if case is not None:
                    paths[run, finding] = _save(case, folder, run, finding)
    return [(run, f._replace(reproducer=paths.get((run, f)))) for run, f in faults]


def _modules_before(opt: Opt, start: bytes, faults: list[Fault]) -> Iterator[tuple[int, bytes]]:
    numbers = {run.number for run, _ in faults}
    yield 1, start
    for number, ir in opt.modules_after(sorted(number - 1 for number in numbers - {1})):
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
        old, new = (Version(read_modules(text, "reproducer")[0]) for text in (case, result))
        return finding.function in new.module and any(
            (found.code, f"{found.after:.3g}") == (finding.code, f"{finding.after:.3g}")
            for found in judge_pass(old, new, finding.function, "", tolerance)
        )

    for with_callees in (False, True):
        case = opt.extract(ir, finding.function, with_callees)
        for _, passes in sorted(pipelines, key=likeness, reverse=True)[:_MOST_TRIES]:
            if shows_fault(case, passes):
                bare = opt.without_debug_info(case)
                command = shlex.join(["opt", "-S", f"-passes={passes}", *opt.flags])
                heading = f"; RUN: {printable(command)} %s\n; {printable(finding.message)}\n"
                return heading.encode() + (bare if shows_fault(bare, passes) else case)
    return None


def _save(case: bytes, folder: str, run: PassRun, finding: Finding) -> str:
    name = re.sub(r"[^\w.]+", "_", f"{run.name}.{finding.function}", flags=re.ASCII)[:100]
    path = os.path.join(folder, f"{run.number}-{name}.ll")
    with replacing(path) as file:
        file.write(case)
    return path
