"""What audits have to say about a place in a program, in the one form that the page shows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from blockfreq.audit.finding import Finding
from blockfreq.audit.hints.records import Hint, Verdict
from blockfreq.ir.debug import Location
from blockfreq.report.hints import spell_hint
from blockfreq.support.formatting import format_probability, format_share, plural

if TYPE_CHECKING:
    from blockfreq.audit.machine.jumps import TakenJump

_TONES = {Verdict.WRONG: "bad", Verdict.LOST: "bad", Verdict.WEAK: "", Verdict.RIGHT: "good"}


class Remark(NamedTuple):
    """What an audit says of one place."""

    kind: Literal["finding", "hint", "use", "jump", "blame"]  # a "use" is of a hint's macro
    title: str
    message: str
    function: str
    file: str | None  # of the IR
    block: str | None
    location: Location | None
    tone: str = ""  # "good", "bad" or "neutral", which picks its colour


def finding_remark(finding: Finding) -> Remark:
    where = finding.function, finding.file, finding.block, finding.location
    return Remark("finding", finding.code, finding.message, *where)


def hint_remarks(hint: Hint, is_sampled: bool) -> Iterator[Remark]:
    """Yield the verdict on a hint as it was written, and then on each use of it that ran."""
    text, unit = spell_hint(hint) or "The hint", "sample" if is_sampled else "run"
    clauses = [text + _outcome(hint.runs, hint.hits, unit)]
    if len(hint.workloads) > 1:
        clauses += (name + _outcome(c.runs, c.hits, unit) for name, c in hint.workloads.items())
    message = "; ".join(filter(None, [*clauses, hint.lost or hint.uncertainty]))
    where = hint.function, hint.ir.file, hint.ir.block, hint.location
    yield Remark("hint", hint.verdict, message, *where, _TONES.get(hint.verdict, "neutral"))
    for use in hint.uses:
        is_elsewhere = use.location is not None and str(use.location) != str(hint.location)
        if is_elsewhere and use.runs:
            message = f"{text}, as used here{_outcome(use.runs, use.hits, unit)}"
            tone = _TONES.get(use.verdict, "neutral")
            yield Remark("use", use.verdict, message, use.function, None, None, use.location, tone)


def jump_remark(jump: TakenJump) -> Remark:
    message = (
        f"The jump at {jump.address:#x} was taken {plural(jump.count, 'time')}, and could have "
        f"fallen through. The way to it was given {format_probability(jump.believed)}, and had "
        f"{format_probability(jump.measured)}."
    )
    return Remark("jump", jump.cause, message, jump.function, jump.file, jump.block, jump.location)


def _outcome(runs: int | None, hits: int | None, unit: str) -> str:
    if not runs or hits is None:
        return ""
    return f": held in {format_share(hits / runs)} of {plural(runs, unit)}"
