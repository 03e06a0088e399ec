"""What the readers of all formats fill in."""

from __future__ import annotations

from functools import cached_property
from itertools import chain
from typing import Final

from blockfreq.profile.names import CFI, UNIQUE
from blockfreq.profile.sample.names import Spelling, hashed
from blockfreq.profile.sample.records import FunctionSamples, open_record
from blockfreq.profile.summary import Summary, summarize

# The bit of a record's attributes that LLVM calls ContextDuplicatedIntoBase.
DUPLICATE_ATTRIBUTE: Final = 4


class Contents:
    """A profile's records, and the flags that say how to read them."""

    def __init__(self) -> None:
        self.functions: dict[str, FunctionSamples] = {}
        self.contexts: dict[str, FunctionSamples] = {}  # each is named after its last frame
        self.spelling = Spelling()
        self.symbols: set[str] = set()  # all functions of the sampled binary, if they are listed
        self.summary: Summary | None = None  # if the file holds one
        self.has_probes = False  # sites are pseudo-probes, not lines
        self.is_flow_sensitive = False  # discriminators have further bits from the back end
        self.is_partial = False
        self.is_indexed = False  # LLVM would load only the records that a module names
        self.has_name_table = False  # LLVM knows every name in the file, even a call's target

    @cached_property
    def copies(self) -> dict[str, list[tuple[str, FunctionSamples]]]:
        """By name, each record of a function, own or inlined, and the function that holds it."""
        copies = {name: [(name, record)] for name, record in self.functions.items()}
        for name, function in self.functions.items():
            for record in function.with_inlined()[1:]:
                copies.setdefault(record.name, []).append((name, record))
        return copies

    @cached_property
    def callers(self) -> dict[str, set[str]]:
        """By name, the functions that were seen to call or to inline a function."""
        callers: dict[str, set[str]] = {name: set() for name in self.functions}
        for name, copies in self.copies.items():
            for _, record in copies:
                for callee in chain(*record.targets.values(), *record.callees.values()):
                    callers.setdefault(callee, set()).add(name)
        return callers

    @cached_property
    def has_unit_hashes(self) -> bool:
        """Whether the program was built with `-funique-internal-linkage-names`."""
        if self.spelling.is_hashed:
            return self.spelling.keeps_unique
        return any(UNIQUE in name for name in self.copies)

    @cached_property
    def has_cfi_names(self) -> bool:
        return any(name.endswith(CFI) for name in self.functions)

    def open_context(self, context: str, function: str) -> FunctionSamples:
        """Return the record of a calling context, which is made if it is new."""
        record = open_record(self.contexts, context)
        record.name = function
        return record

    def flatten_contexts(self) -> None:
        """Add each context's record to that of its function."""
        for record in self.contexts.values():
            open_record(self.functions, record.name).merge(record)

    def summarize(self) -> Summary:
        """Return the file's own summary, or else `SampleProfileSummaryBuilder`'s."""
        if self.summary is not None:
            return self.summary
        counts: list[int] = []
        pending = list(self.functions.values())
        while pending:
            record = pending.pop()
            counts += record.counts.values()
            for callees in record.callees.values():
                pending += [callee for callee in callees.values() if not callee.is_duplicate]
        heads = [record.head for record in self.functions.values()]
        return summarize(counts, len(heads), max(heads, default=0))

    def plus(self, other: Contents) -> Contents:
        """Return the sum of two profiles. If either has MD5 names, so has the sum."""
        total = Contents()
        total.spelling.is_hashed = self.spelling.is_hashed or other.spelling.is_hashed
        total.spelling.keeps_unique = self.spelling.keeps_unique or other.spelling.keeps_unique
        total.symbols = self.symbols | other.symbols
        total.has_probes = self.has_probes
        total.is_flow_sensitive = self.is_flow_sensitive or other.is_flow_sensitive
        total.has_name_table = self.has_name_table or other.has_name_table
        total.is_partial = self.is_partial or other.is_partial
        for part in (self, other):
            rename = hashed if total.spelling.is_hashed and not part.spelling.is_hashed else str
            for name, record in part.functions.items():
                open_record(total.functions, rename(name)).merge(record, rename)
            for context, record in part.contexts.items():
                total.open_context(context, rename(record.name)).merge(record, rename)
        return total
