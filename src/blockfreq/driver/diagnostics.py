"""What a user should hear besides the results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.options import Options
from blockfreq.analysis.views import Analysis
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.module import Function

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Measurement, Profile

_RARE_MATCHES = ("corrupt", "misfit")  # which the summary names only if there are some


class Kind(Enum):
    FUNCTION = auto()  # a warning of one function's weights or counts; `check` makes it a finding
    RECORD = auto()  # a warning of one part of a profile's files
    WARNING = auto()  # of the job as a whole
    NOTE = auto()  # no warning, such as how many functions the profile matched


class Diagnostic(NamedTuple):
    kind: Kind
    message: str
    file: str = ""  # the module that it is about


class Diagnostics:
    """How the functions of a job fared. Those of several processes add up."""

    def __init__(self) -> None:
        self.functions = 0
        self.programs = 0  # linked ones, whose time is ranked without IR
        self.patterns_matched: set[str] = set()
        self.profile_matches: Counter[str] = Counter()
        self.no_match_advice: dict[str, str] = {}  # by module, while the profile has fitted none
        self.symbols: set[str] = set()  # of all modules, and those that salvage has taken over
        self.missing: list[str] = []  # the current module's functions that have no record
        self.new_names: dict[str, str] = {}  # by record, the function that it may be of now
        self.items: list[Diagnostic] = []

    def count(self, function: Function, graph: BlockGraph, measurement: Measurement | None) -> None:
        """Take note of one function, and of how the profile fits it."""
        self.functions += 1
        if measurement is not None:
            match = "misfit" if measurement.has_moved_counters else measurement.match
            self.profile_matches[match] += 1
            if measurement.match == "missing":
                self.missing.append(function.name)
            if measurement.salvage is not None:
                self.profile_matches["salvaged"] += 1
                self.symbols.add(measurement.salvage.old_name or function.name)
            for message in _describe_fit(function.name, graph, measurement):
                self.warn_of(function, message)

    def count_analysis(self, analysis: Analysis) -> None:
        """Do as `count`, and also take note of the weights in the IR that have no effect."""
        for block, cause in analysis.ignored:
            self.warn_of(analysis.function, _describe_ignored(analysis, block, cause))
        self.count(analysis.function, analysis.graph, analysis.measurement)

    def warn_of(self, function: Function, message: str) -> None:
        file = "" if function.module is None else function.module.path
        self.items.append(Diagnostic(Kind.FUNCTION, message, file))

    def warn(self, message: str) -> None:
        self.items.append(Diagnostic(Kind.WARNING, message))

    def leave_out(self, path: str) -> None:
        """Say that the module at `path` is of a program that never ran."""
        message = f"note: left out {path}, since the profile is of another program than its `main`"
        self.items.append(Diagnostic(Kind.NOTE, message, path))

    def add(self, other: Diagnostics) -> None:
        self.functions += other.functions
        self.patterns_matched |= other.patterns_matched
        self.profile_matches += other.profile_matches
        self.no_match_advice |= other.no_match_advice
        self.symbols |= other.symbols
        self.missing += other.missing
        self.new_names |= other.new_names
        self.items += other.items

    @property
    def no_match(self) -> str | None:
        """The likely cause and the remedy, if a profile has fitted no function at all."""
        matches = self.profile_matches
        if matches["matched"] or matches["misfit"] or not self.no_match_advice:
            return None
        return self.no_match_advice[min(self.no_match_advice)]

    def report(self, options: Options, is_whole_job: bool = True) -> list[Diagnostic]:
        """Return all that there is to say, with the profile's summary last.

        A part of a job leaves most records unmatched, so only a rename is worth the search there.
        """
        profile = options.profile
        said = [Diagnostic(Kind.RECORD, m) for m in (() if profile is None else profile.warnings)]
        said += self.items
        if not (self.functions or self.programs or options.patterns):
            said.append(Diagnostic(Kind.WARNING, "the input defines no function"))
        elif self.functions and profile is not None:
            if is_whole_job or self.new_names:
                said += self._describe_unmatched(profile)
            said += [Diagnostic(Kind.NOTE, f"note: {note}") for note in profile.notes]
            said.append(Diagnostic(Kind.NOTE, f"profile: {self._describe_matches()}"))
            if self.no_match is not None:
                said.append(Diagnostic(Kind.WARNING, self.no_match))
            elif self.profile_matches["stale"] and profile.stale_remedy:
                said.append(Diagnostic(Kind.NOTE, f"note: {profile.stale_remedy}"))
        return said

    def _describe_matches(self) -> str:
        counts = self.profile_matches
        salvaged = f" ({counts['salvaged']:,} salvaged)" if counts["salvaged"] else ""
        rare = "".join(f", {counts[each]:,} {each}" for each in _RARE_MATCHES if counts[each])
        others = f"{counts['stale']:,} stale, {counts['missing']:,} missing{rare}"
        return f"{counts['matched']:,} matched{salvaged}, {others}"

    def _describe_unmatched(self, profile: Profile) -> Iterator[Diagnostic]:
        """Yield a warning of a rename. Other such records are usual for a part of a program."""
        from blockfreq.profile.unmatched import describe_unmatched

        if self.symbols and (found := describe_unmatched(profile, self.symbols, self.new_names)):
            sentence, is_renamed = found
            kind, lead = (Kind.WARNING, "") if is_renamed else (Kind.NOTE, "note: ")
            yield Diagnostic(kind, lead + sentence)


def warnings_in(diagnostics: list[Diagnostic]) -> list[str]:
    return [message for kind, message, _ in diagnostics if kind is not Kind.NOTE]


def _describe_ignored(analysis: Analysis, block: int, cause: str) -> str:
    module, body = analysis.function.module, analysis.body
    line = body.line(body.terminator(block))
    place = ("" if module is None else module.path) + ("" if line is None else f":{line}")
    where = f"%{body.label(block)} in @{analysis.name}"
    return f"{place}: the branch weights of {where} are ignored, as LLVM does: {cause}"


def _describe_fit(name: str, graph: BlockGraph, measurement: Measurement) -> Iterator[str]:
    if measurement.match == "stale":
        yield f"{name} is stale, and keeps its guess: {measurement.detail}"
    elif measurement.salvage is not None:
        yield f"{name} is stale, so its counts are a guess, {measurement.salvage.describe()}"
    elif measurement.staleness:
        from blockfreq.profile.measurement import describe_staleness
        from blockfreq.source.ownership import own_staleness

        if signs := own_staleness(measurement):
            yield (
                f"the samples of {name} are stale, and are applied all the same, as by LLVM: "
                f"{describe_staleness(signs)}. Sample this source anew"
            )
    if measurement.has_moved_counters and not measurement.misfits:
        yield (
            f"{name} had its counters on other edges when the run was recorded, so its counts are "
            "wrong. A hint or the compiler has changed; record the run again"
        )
    for block, count in measurement.misfits[:1]:
        yield (
            f"{name} has counters that do not fit its edges: they leave {count:,} at "
            f"%{graph.label(block)}. If a hint or the compiler has changed, record the run again"
        )
