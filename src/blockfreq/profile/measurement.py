"""What a profile of any kind says about one function."""

from __future__ import annotations

from collections.abc import Sequence, Set
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body, Metadata
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Function, Module
from blockfreq.profile.names import plain_symbol
from blockfreq.profile.stage import Stage
from blockfreq.support.errors import InputError
from blockfreq.support.formatting import format_share, plural

if TYPE_CHECKING:
    from blockfreq.profile.perf.times import Times

_HEAVY_SHARE: Final = 0.02


class Match(StrEnum):
    """How a function fared when the profile was searched for it."""

    MATCHED = "matched"
    STALE = "stale"  # it has a record, which was made from other code
    MISSING = "missing"
    CORRUPT = "corrupt"  # its record holds a count that no run can have given


class Staleness(NamedTuple):
    """One sign that a function's samples were taken from other source than its IR was made from."""

    message: str  # a clause for people, such as "20,100 samples lie on lines without code (15, 18)"
    count: int  # type: ignore[assignment]  # the samples or calls concerned
    location: Location  # the source line that the profile points at
    block: int | None  # a block with code from that line, if there is one


def describe_staleness(signs: Sequence[Staleness]) -> str:
    """Return the largest signs as one clause."""
    return "; ".join(sign.message for sign in signs[:2])


class Salvage(NamedTuple):
    """How much of a stale record was fitted to a function's new code. The fit is a guess."""

    old_name: str | None  # if the function was renamed
    calls_matched: int
    calls: int  # the record's call sites, by which it is lined up with the code
    recovered: float = 0.0  # the share of its samples that found a place

    def describe(self) -> str:
        """Return a clause for people."""
        calls = f", {self.calls_matched:,} of {plural(self.calls, 'call site')} matched"
        origin = "" if self.old_name is None else f" from {demangle(plain_symbol(self.old_name))}"
        recovered = f"{format_share(self.recovered)} of its samples recovered"
        return f"salvaged{origin}: {recovered}{calls if self.calls else ''}"


class Measurement:
    """True counts for people, and beside them the metadata that LLVM 22 would write.

    A function that did not match has only `match` and `detail`, and keeps its static guess.
    """

    def __init__(self, match: Match, detail: str = "") -> None:
        self.match = match
        self.detail = detail  # a sentence on why it did not match
        self.max_count = 0  # of a stale record, which fits no edge but says how busy it was

        self.is_exact = False  # the counts below were counted, and not inferred from samples
        self.calls: int | None = None  # how often the function was entered
        self.block_counts: list[int] | None = None  # by block
        self.edge_counts: list[int] | None = None  # by edge
        self.call_targets: dict[int, list[tuple[str, int]]] = {}  # by indirect call, hottest first
        self.estimated: set[int] = set()  # blocks whose edge counts only follow LLVM's guess
        self.salvage: Salvage | None = None  # if the counts are those of an older version
        self.time: list[float] | None = None  # by block, in samples, where nothing was counted
        self.line_shares: dict[tuple[str, int], float] = {}  # of it, by file's base name and line
        self.timed_symbols: list[int] = []  # its machine code, by places in `Times.symbols`

        self.entry_count: int | None = None  # for `function_entry_count`; -1 means "no samples"
        self.branch_weights: dict[int, list[int]] = {}  # by block, 32-bit, one per edge
        self.instruction_weights: dict[int, list[int]] = {}  # by `select` or call
        self.header_weights: dict[int, int] = {}  # by block, for `irr_loop`

        # Instrumented only: (block, count) for each negative count that the counters imply there.
        self.misfits: list[tuple[int, int]] = []
        self.has_moved_counters = False  # we recorded the run, and they lay on other edges then

        # Sampled only.
        self.sampled: list[int | None] | None = None  # by block, before inference
        self.has_probes = False  # so that blocks are told apart, even on one line
        self.left_alone: set[int] = set()  # blocks whose own weights LLVM would not overwrite
        self.samples_placed = 0
        self.samples_total = 0

    @property
    def staleness(self) -> list[Staleness]:
        """Signs that the samples are stale, largest first. They are sought on first use.

        What mere noise could explain is left out, so any entry is worth a finding. The counts
        above follow LLVM all the same, and `match` is STALE only if no sample weighs a block.
        """
        return []


class RawCounts(NamedTuple):
    """One function's record, as far as it can be read without the IR."""

    checksum: int  # counts can be compared only where this is equal
    by_place: dict[str, int]  # under names for people, such as "counter 3" or "line +2"


class Binding:
    """A profile, prepared by one loader for the functions of one module."""

    def __init__(self, module: Module) -> None:
        self.module = module

    def measure(self, function: Function, body: Body) -> Measurement:
        raise NotImplementedError

    def read_and_measure(self, function: Function) -> tuple[BlockGraph, Measurement]:
        """Return a function's graph and its counts. All profiles but callgrind's need LLVM IR."""
        body = function.read_body()
        return body, self.measure(function, body)

    def counters(self, name: str) -> list[int] | None:
        """Return the raw counters of a record that belongs to no function, if there is one."""
        return None

    def explain_no_match(self) -> str:
        """Return the likely cause and the remedy, for when no function has matched."""
        raise NotImplementedError

    def resembling(self, name: str, functions: Sequence[Function]) -> list[Function]:
        """Return those of some functions whose code the record under another name would fit."""
        return []

    @cached_property
    def matches_any(self) -> bool:
        """Whether the profile fits some function of the module."""
        return any(self.read_and_measure(f)[1].match is Match.MATCHED for f in self.module)


class Profile:
    """The counts of real runs, instrumented or sampled."""

    kind = ""  # such as "instrumented"; for people, since our own code asks what it needs
    description = ""  # such as "exact counts"; only profiles with the same one add up
    path = ""
    warnings: Sequence[str] = ()  # a sentence for each part of the files that was left out
    notes: Sequence[str] = ()  # sentences that are no warnings

    stage: Stage  # of the IR that it fits
    is_exact = False  # it counts executions; samples have a meaning only as ratios
    replaces_weights = False  # LLVM writes it over the weights that a branch already has
    stale_remedy = ""  # for when it fits some functions, and is stale for others
    counts_as_written = False  # it counts the source's own conditions, in IR that no pass has seen
    counts_addresses = False  # it fits a linked program's machine code, and no IR
    times: Times | None = None  # if it measures time, in which case it counts nothing

    @property
    def measures_time(self) -> bool:
        """Whether it says where the time went, and not how often anything ran."""
        return self.times is not None

    @property
    def workloads(self) -> dict[str, Profile]:
        """The runs that it keeps apart, by name. Most profiles are one run, named by the path."""
        return {self.path: self}

    def require_counts(self, command: str) -> None:
        """Raise `InputError` if the profile cannot say how often a branch went each way."""
        if self.measures_time:
            raise InputError(
                self.path,
                f"its samples measure time, and `{command}` needs to know how often each branch "
                "went each way. See the time with `hot` or `view`. For counts, record branch "
                "stacks with `perf record -b`, or use `blockfreq record`",
            )

    def bind(self, module: Module, inference: str = "profi") -> Binding:
        """Return the module's binding of this profile, which is made on first use.

        Raise `BlockfreqError` if this kind of profile cannot apply to this module at all.
        """
        return module.binding(self, inference, lambda: self._bind(module, inference))

    def _bind(self, module: Module, inference: str) -> Binding:
        raise NotImplementedError

    def plus(self, others: Sequence[Profile]) -> Profile:
        """Return the sum with other profiles, which have the same `description`."""
        raise InputError(others[0].path, f"cannot be added to {self.path}; give one of them")

    def is_empty(self) -> bool:
        """Tell whether it is what a run leaves that has counted nothing at all."""
        return False

    def set_salvage(self, is_wanted: bool) -> None:
        """Say, before the first `bind`, whether stale records are to be fitted to changed code."""
        if is_wanted:
            raise InputError(
                self.path,
                f"holds {self.description}, and only a sample profile can be salvaged. Leave out "
                "--salvage, and profile the new source",
            )

    def record_shares(self, without: Set[str]) -> dict[str, float]:
        """Return each record's share of all counts, unless its `plain_symbol` is in `without`."""
        return {}

    @cached_property
    def heavy_records(self) -> list[str]:
        """The names of the few records that each hold a notable share of all counts."""
        return [name for name, share in self.record_shares(set()).items() if share >= _HEAVY_SHARE]

    def raw_counts(self) -> dict[str, RawCounts]:
        """Return each function's record, by the name that the profile gives it."""
        raise NotImplementedError

    def summary_metadata(self) -> Metadata:
        """Return the value of the module flag "ProfileSummary", as LLVM would write it."""
        raise NotImplementedError
