"""What an instrumented profile holds for each function, and how the records of runs add up."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntFlag
from functools import cached_property
from typing import Final, NamedTuple, TypeAlias

from blockfreq.profile.cursor import MAX_U64, name_hash
from blockfreq.support.errors import InputError

# As a first counter, the two values above this one say only that the function is warm or hot.
MAX_COUNT: Final = MAX_U64 - 2

# No run counts this far. `RawInstrProfReader::readRawCounts` takes a larger counter for damage.
MAX_SOUND_COUNT: Final = 1 << 56

# How the name starts of a record that holds the counters of a module's hints, and no function's.
HINTS_PREFIX: Final = "blockfreq.hints."

CALL_TARGETS: Final = 0
MEMORY_SIZES: Final = 1
VTABLES: Final = 2
VALUE_KINDS: Final = 3

# How often each value was seen at one instruction. A function or a vtable is its `name_hash`,
# or 0 if it was not instrumented.
Site: TypeAlias = dict[int, int]


class Variant(IntFlag):
    """How the program was instrumented. These are the top bits of a binary file's version."""

    BEFORE_LLVM_18 = 1  # ours: the file's version is that old
    LOOP_ENTRIES = 1 << 55
    IR_LEVEL = 1 << 56
    CONTEXT_SENSITIVE = 1 << 57
    ENTRY_FIRST = 1 << 58
    CORRELATED = 1 << 59
    BYTE_COVERAGE = 1 << 60
    ENTRY_ONLY = 1 << 61
    MEMORY = 1 << 62
    TEMPORAL = 1 << 63


# These decide what a counter means, so profiles that differ in one cannot be added.
_MEANINGS: Final = {
    Variant.IR_LEVEL: "-fprofile-generate rather than -fprofile-instr-generate",
    Variant.ENTRY_FIRST: "-pgo-instrument-entry",
    Variant.LOOP_ENTRIES: "-pgo-instrument-loop-entries",
    Variant.BYTE_COVERAGE: "single-byte coverage",
    Variant.ENTRY_ONLY: "-pgo-function-entry-coverage",
}


def combine_variants(first: Variant, first_path: str, other: Variant, path: str) -> Variant:
    """Return the variant of the sum of two profiles, or raise `InputError` if there is none."""
    for flag, meaning in _MEANINGS.items() if other != first else ():
        if flag in first ^ other:
            raise InputError(
                path,
                f"cannot be merged with {first_path}: only one was built with {meaning}. Give "
                "profiles of one kind",
            )
    return first | other


def split_version(word: int, version_of_llvm_18: int) -> tuple[int, Variant]:
    version, variant = word & 0xFFFF_FFFF, Variant(word >> 55 << 55)
    return version, variant | Variant.BEFORE_LLVM_18 if version < version_of_llvm_18 else variant


class Record(NamedTuple):
    """One function's counters. `hash` describes its graph; a static's name has its file first."""

    name: str
    hash: int
    counters: list[int]
    value_sites: dict[int, list[Site]]  # by kind, in the order of the instructions

    @property
    def is_context_sensitive(self) -> bool:
        """Whether, in an IR-level profile, it was made after inlining."""
        return bool(self.hash >> 60 & 1)

    @property
    def is_placeholder(self) -> bool:
        """Whether it only calls the function hot or warm, and holds no counts."""
        return self.counters[0] > MAX_COUNT

    @property
    def has_function_counts(self) -> bool:
        return not self.is_placeholder and not self.name.startswith(HINTS_PREFIX)

    @property
    def is_corrupt(self) -> bool:
        """Whether a counter has wrapped below zero, or has been overwritten."""
        return max(self.counters) > MAX_SOUND_COUNT and not self.is_placeholder


class Records:
    """A profile's records. One name has several where programs or versions differed."""

    def find(self, name: str) -> list[Record]:
        raise NotImplementedError

    def names(self) -> Iterator[str]:
        raise NotImplementedError

    def name_of(self, hashed: int) -> str | None:
        """Return the name that has this `name_hash`."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Record]:
        for name in self.names():
            yield from self.find(name)


class RecordTable(Records):
    """Records in memory. Those with one name and one hash add up, saturating."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[int, Record]] = {}
        self.called_names: set[str] = set()  # call targets, which need not have a record
        self.warnings: list[str] = []

    def add(self, record: Record, path: str) -> None:
        versions = self._by_name.setdefault(record.name, {})
        earlier = versions.get(record.hash)
        if earlier is None:
            versions[record.hash] = record
        elif _shape(earlier) == _shape(record):
            versions[record.hash] = _merged(earlier, record)
        else:
            self.warnings.append(
                f"{path}: two records of {record.name!r} have one hash but unlike counters. "
                "The first is kept, as llvm-profdata keeps it"
            )

    def find(self, name: str) -> list[Record]:
        return list(self._by_name.get(name, {}).values())

    def names(self) -> Iterator[str]:
        return iter(self._by_name)

    def name_of(self, hashed: int) -> str | None:
        return self._by_hash.get(hashed)

    @cached_property
    def _by_hash(self) -> dict[int, str]:
        return {name_hash(name): name for name in (*self._by_name, *self.called_names)}


def add_value(site: Site, value: int, count: int) -> None:
    site[value] = min(site.get(value, 0) + count, MAX_U64)


def _shape(record: Record) -> tuple[int, bool]:
    return len(record.counters), record.is_placeholder


def _merged(first: Record, second: Record) -> Record:
    if first.is_placeholder:
        return first._replace(
            counters=[max(first.counters[0], second.counters[0]), *first.counters[1:]]
        )
    counters = [min(a + b, MAX_COUNT) for a, b in zip(first.counters, second.counters, strict=True)]
    value_sites = {
        kind: _merged_sites(sites, second.value_sites.get(kind, []))
        for kind, sites in first.value_sites.items()
    }
    return Record(first.name, first.hash, counters, value_sites)


def _merged_sites(first: list[Site], second: list[Site]) -> list[Site]:
    if len(first) != len(second):
        return first  # nothing says which site is which
    merged = [dict(site) for site in first]
    for site, other in zip(merged, second, strict=True):
        for value, count in other.items():
            add_value(site, value, count)
    return merged
