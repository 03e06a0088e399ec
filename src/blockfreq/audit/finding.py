"""What every audit returns: findings, costliest first, and a count of what was looked at."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.module import Function
from blockfreq.source.locations import nearest_location, own_location
from blockfreq.source.spans import Excerpt

if TYPE_CHECKING:
    from blockfreq.audit.ledger.rows import Ledger


class Finding(NamedTuple):
    """One thing that is wrong with a profile, or with what the compiler believes of it."""

    code: str  # a stable name for its kind, such as "weights-dropped"
    function: str  # "" for a finding about the whole job
    block: str | None
    location: Location | None  # in the user's source
    message: str  # whole sentences, with both numbers and the remedy
    cost: float  # executions affected; per call, where nothing says how often the function ran
    pass_name: str | None = None  # LLVM's class name, such as "SimplifyCFGPass"
    file: str | None = None  # the IR file, which stands in where there is no `location`
    line: int | None = None  # in `file`
    before: float | None = None  # runs per entry, from `diff` and `blame`
    after: float | None = None
    reproducer: str | None = None  # the path of a small test case, if `blame` has written one
    measured: float | None = None  # what `after` should be, if `blame` has had a run
    group: str | None = None  # from `blame`: the same for findings that share a cause
    excerpt: Excerpt | None = None  # the source line at `location`, and what to underline in it

    def __str__(self) -> str:
        return f"{self.place}: {self.message} [{self.code}]"

    @property
    def place(self) -> str:
        """The best that is known of where it is: in the source, in the IR, or the function."""
        if self.location is not None:
            column = f":{self.location.column}" if self.location.column else ""
            return f"{self.location}{column}"
        if self.file is not None:
            return self.file if self.line is None else f"{self.file}:{self.line}"
        return f"@{self.function}" if self.function else "blockfreq"


def finding_at(
    function: Function, body: Body, code: str, instruction: int, message: str, cost: float
) -> Finding:
    """Return a finding about one instruction, placed at the user's own line."""
    module = function.module
    assert module is not None
    return Finding(
        code,
        function.name,
        body.label(body.block_of(instruction)),
        own_location(nearest_location(function, body, instruction)),
        message,
        cost,
        file=module.path,
        line=body.line(instruction) if module.origin is None else None,
    )


class Unjudged(NamedTuple):
    """A function about which an audit can say nothing, or not everything."""

    function: str
    cause: str  # a phrase that many functions can share, such as "no profile data"


class Findings(list[Finding]):
    """A list of findings, costliest first, that also says how much the audit covered.

    An empty list is good news only for the `judged` functions, and not for those in `not_judged`.
    """

    def __init__(
        self, findings: Iterable[Finding] = (), judged: int = 0, not_judged: Iterable[Unjudged] = ()
    ) -> None:
        super().__init__(sorted(findings, key=lambda finding: -finding.cost))
        self.judged = judged
        self.not_judged = list(not_judged)
        self.audit = ""  # the command that made them, such as "check"
        self.accepted: list[Finding] = []  # those that a `blockfreq: accept` comment has silenced
        self.known: list[Finding] = []  # those that a baseline holds
        self.ledger: Ledger | None = None  # from `blame` with a run
        self.hidden = 0  # how many more findings were left out, as negligible or by a threshold
        self.warnings: list[str] = []  # what the command prints beside the findings

    def __repr__(self) -> str:
        counts = f"{self.judged} functions judged, {len(self.not_judged)} not"
        return "\n  ".join([f"<Findings: {len(self)}; {counts}>", *map(str, self)])


def merge_findings(parts: Iterable[Findings]) -> Findings:
    """Return one result for several modules."""
    parts = list(parts)
    merged = Findings(
        (finding for part in parts for finding in part),
        sum(part.judged for part in parts),
        (function for part in parts for function in part.not_judged),
    )
    merged.hidden = sum(part.hidden for part in parts)
    return merged
