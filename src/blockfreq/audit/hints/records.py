"""What `hints` returns. All of it is plain data, which pickles."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from itertools import zip_longest
from typing import NamedTuple

from blockfreq.audit.finding import Findings
from blockfreq.graph.reason import Reason
from blockfreq.ir.debug import Location, Subprogram
from blockfreq.source.spans import Excerpt, Span

MIN_RIGHT_SHARE = 0.9  # of the runs, or of a stated probability
MIN_GAP = 0.2  # between a believed probability and the measured one, for the belief to be wrong


class HintKind(StrEnum):
    EXPECT = "expect"  # `__builtin_expect`, and the macros and functions that spell it
    ATTRIBUTE = "attribute"  # `[[likely]]` and `[[unlikely]]`
    COLD = "cold"  # the attribute of a function
    COLD_PATH = "cold-path"  # Rust's


class Verdict(StrEnum):
    """How a hint fared, in the order of a report."""

    WRONG = "wrong"
    LOST = "lost"
    WEAK = "weak"
    UNCERTAIN = "uncertain"  # passes merged or reshaped its test before it was counted
    RIGHT = "right"
    NEVER_RAN = "never-ran"
    UNMEASURED = "unmeasured"  # there is no profile, or none that fits its function


class Counts(NamedTuple):
    """How often a test went the hinted way, and each other way. A `switch` has several."""

    hits: int = 0
    others: tuple[int, ...] = ()
    neutral: int = 0  # runs that say nothing of it, such as those of another likely `case`

    @property
    def misses(self) -> int:
        return sum(self.others)

    @property
    def runs(self) -> int:
        return self.hits + self.misses + self.neutral

    @property
    def share(self) -> float:
        """The hits, as a share of the hits and misses."""
        return self.hits / (self.hits + self.misses) if self.misses else 1.0

    def verdict(self, min_count: float, probability: float | None = None) -> Verdict:
        """Judge a hint by these counts alone. `probability` is what it states of its own way."""
        if not self.runs:
            return Verdict.NEVER_RAN
        claimed = probability or 1.0
        is_outrun = max(self.others, default=0) > self.hits
        if is_outrun and claimed - self.share >= MIN_GAP and self.runs >= min_count:
            return Verdict.WRONG
        return Verdict.WEAK if self.share < MIN_RIGHT_SHARE * claimed else Verdict.RIGHT


def add_counts(parts: Iterable[Counts]) -> Counts:
    parts = list(parts)
    others = zip_longest(*(part.others for part in parts), fillvalue=0)
    hits, neutral = sum(part.hits for part in parts), sum(part.neutral for part in parts)
    return Counts(hits, tuple(map(sum, others)), neutral)


def min_hot_runs(min_count: float, max_count: int, heat: float = 0.001) -> float:
    """Return how often code must run to matter, if no hint makes a claim on it.

    That is ten times `min_count`, and the share `heat` of the hottest block's count.
    """
    return max(10 * min_count, heat * max_count)


class Written(NamedTuple):
    """A hint or a test at the place where it would be edited. Only `location` needs no source."""

    location: Location | None
    spelling: str = ""  # such as `unlikely`, `[[likely]]`, or a test's `if`
    condition: str = ""  # its text on one line; a `case` label; or a cold function's name
    span: Span | None = None  # of the word that spells it
    condition_span: Span | None = None
    excerpt: Excerpt | None = None
    macro: str | None = None  # the one whose body it stands in
    expected: bool | None = None  # what `condition` is said to be, if it is true or false
    successor: str = ""  # without a condition's text: the line or block that counts as a hit
    arguments: tuple[str, ...] = ()  # of a builtin, the texts of those after the condition
    marks_else: bool = False  # it stands on the statement that runs if `condition` is false

    @property
    def is_label(self) -> bool:
        """Whether it marks a `case` or the `default` of a `switch`."""
        return self.condition.partition(" ")[0] in ("case", "default")


class IrPlace(NamedTuple):
    """Where the busiest copy of a test stands in the IR."""

    function: str
    block: str | None
    file: str
    line: int | None  # in `file`, if that is the user's own text
    source: Subprogram | None = None  # the function that it was compiled from


class Guess(NamedTuple):
    """What LLVM believes of a test that no hint weighs."""

    probability: float  # of a hit
    reason: Reason
    joins: tuple[bool, ...] = ()  # for a miss and a hit, whether other paths lead to its block too


class HintUse(NamedTuple):
    """One place where a hint's macro or inline function is used, or its cold function called."""

    location: Location | None
    function: str
    verdict: Verdict
    runs: int | None
    hits: int | None


class Hint(NamedTuple):
    """One hint, with the counts of all its copies. They are None if nothing measured it."""

    written: Written
    kind: HintKind
    verdict: Verdict
    runs: int | None
    hits: int | None
    probability: float | None  # that it states for the way that it favours
    lost: str  # why it reaches no branch, and the remedy; or empty
    uncertainty: str  # why its counts are uncertain or missing; or empty
    merged_with: tuple[Written, ...]  # the other tests whose runs its counts include
    uses: list[HintUse]
    workloads: dict[str, Counts]
    disagreeing: tuple[str, ...]  # the workloads in which it is wrong, if in another it is not
    guess: Guess | None  # what LLVM believes in place of a lost hint
    estimated_runs: float  # of a lost hint; per call of its function, if nothing was counted
    ir: IrPlace

    @property
    def location(self) -> Location | None:
        return self.written.location

    @property
    def column(self) -> int | None:
        return None if self.location is None else self.location.column

    @property
    def function(self) -> str:
        return self.ir.function

    @property
    def counts(self) -> Counts:
        return add_counts(self.workloads.values())

    @property
    def is_lost(self) -> bool:
        return bool(self.lost)

    @property
    def is_uncertain(self) -> bool:
        """Whether its counts may be off. A lost hint keeps that verdict all the same."""
        has_counts = self.runs is not None and self.verdict is Verdict.LOST
        return self.is_in_doubt or (has_counts and bool(self.uncertainty))

    @property
    def is_in_doubt(self) -> bool:
        """Whether it ran, and only a better count could judge it."""
        return self.verdict is Verdict.UNCERTAIN

    def __repr__(self) -> str:
        return f"<Hint {self.location or self.function}: {self.verdict}>"


class Condition(NamedTuple):
    """The test of an `if`, a loop or a `?:` without a hint. A hit is a true test."""

    written: Written
    workloads: dict[str, Counts]
    guess: Guess | None  # None if no branch of its own was left to guess at
    ir: IrPlace
    is_branch: bool  # after LLVM's first passes, perhaps merged with others; not a `select`

    @property
    def location(self) -> Location | None:
        return self.written.location

    @property
    def function(self) -> str:
        return self.ir.function

    @property
    def counts(self) -> Counts:
        return add_counts(self.workloads.values())

    @property
    def is_usually_true(self) -> bool:
        return self.counts.share > 0.5

    def __repr__(self) -> str:
        return f"<Condition {self.location}: {self.counts.hits} of {self.counts.runs}>"


class Hints(list[Hint]):
    """Every hint, the worst first, with the tests that have none."""

    def __init__(self, hints: Iterable[Hint] = ()) -> None:
        super().__init__(hints)
        self.workloads: list[str] = []  # none if there was no profile
        self.is_sampled = False  # the counts are samples, and mean something only as ratios
        self.conditions: list[Condition] = []  # all without a hint that ran and were counted
        self.operands: list[Condition] = []  # the same for those of their `&&` and `||`
        self.min_hot_runs = 0.0  # a condition that ran less often than this does not matter
        self.missing: list[Condition] = []  # those of them that deserve one, the best first
        self.findings = Findings()  # the wrong and the lost, as `check` reports them

    @property
    def warnings(self) -> list[str]:
        return self.findings.warnings

    def __repr__(self) -> str:
        return "\n  ".join([f"<Hints: {len(self)}; {len(self.missing)} missing>", *map(repr, self)])
