"""What audits have to say about a place in a program, in the one form that the page shows."""

from __future__ import annotations

from typing import NamedTuple

from blockfreq.audit.finding import Finding
from blockfreq.ir.debug import Location


class Remark(NamedTuple):
    kind: str  # the list that holds it, such as "finding"
    title: str
    message: str
    function: str
    file: str | None  # of the IR
    block: str | None
    location: Location | None


def finding_remark(finding: Finding) -> Remark:
    where = finding.function, finding.file, finding.block, finding.location
    return Remark("finding", finding.code, finding.message, *where)
