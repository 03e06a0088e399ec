"""An instrumented profile, whichever of the three formats it came in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Final, cast

from blockfreq.ir.body import Metadata
from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Module
from blockfreq.profile.instrumented import indexed, raw, text
from blockfreq.profile.instrumented.recorded import RecordedPlacements
from blockfreq.profile.instrumented.records import (
    MAX_SOUND_COUNT,
    Record,
    Records,
    RecordTable,
    Variant,
    combine_variants,
)
from blockfreq.profile.measurement import Binding, Profile, RawCounts
from blockfreq.profile.names import plain_symbol, split_name
from blockfreq.profile.stage import COUNTERS, FRONT_END
from blockfreq.profile.summary import Summary, summarize
from blockfreq.support.errors import InputError
from blockfreq.support.files import StrPath, replacing

if TYPE_CHECKING:
    from blockfreq.profile.instrumented.binding import InstrumentedBinding

_FRONT_END_REMEDY: Final = (
    "give the build's compiler and flags, since macros change statements, or run the program again "
    "if its source has changed"
)


class InstrumentedProfile(Profile):
    """The counters of a program that was built with `-fprofile-generate`, or by the front end."""

    kind = "instrumented"
    stage = COUNTERS
    is_exact = True
    replaces_weights = True
    stale_remedy = (  # small functions match at any stage, so a wrong one shows like this
        "counters fit only the IR at the pass that placed them. Give the source with the build's "
        "flags (the default is -O2), or run `blockfreq record` again if those have changed"
    )

    def __init__(
        self, path: str, variant: Variant, records: Records, summary: Summary | None = None
    ) -> None:
        self.path = path
        self._variant = variant
        self._records = records
        self._stored_summary = summary
        self.description = "exact counts"
        if Variant.IR_LEVEL not in variant:
            self.description = "front-end counts (-fprofile-instr-generate)"
            self.stage, self.counts_as_written = FRONT_END, True
            self.stale_remedy = _FRONT_END_REMEDY

    @cached_property
    def warnings(self) -> list[str]:  # type: ignore[override]
        """A sentence for each part of the files that was left out, or that is corrupt."""
        found = [*self._records.warnings] if isinstance(self._records, RecordTable) else []
        if self._stored_summary is None or self._stored_summary.max_count > MAX_SOUND_COUNT:
            found += [
                f"{self.path}: the record of {demangle(split_name(record.name)[1])} is corrupt, "
                f"and is left out: a counter holds {max(record.counters):,}, so it has wrapped or "
                "was overwritten. Run the program again"
                for record in self._records
                if record.is_corrupt
            ]
        return found

    @cached_property
    def functions(self) -> list[Record]:
        """Each function's `name`, `hash` and `counters`, ordered by name and hash."""
        return sorted(self._records, key=lambda record: (record.name, record.hash))

    @cached_property
    def _placements(self) -> RecordedPlacements:
        """Where its counters lay, as far as we recorded it ourselves."""
        if isinstance(self._records, indexed.IndexedRecords):
            return RecordedPlacements.from_binary_ids(self._records.binary_ids())
        return RecordedPlacements()

    @cached_property
    def summary(self) -> Summary:
        """The totals from which LLVM tells hot code from cold."""
        return self._stored_summary or self._summarize(context_sensitive=False)

    def summary_metadata(self) -> Metadata:
        return self.summary.metadata("InstrProf")

    def raw_counts(self) -> dict[str, RawCounts]:
        """Of several records with one name, the hottest is given."""
        return {
            record.name: RawCounts(
                record.hash, {f"counter {n}": count for n, count in enumerate(record.counters)}
            )
            for record in sorted(self.functions, key=lambda record: sum(record.counters))
            if record.has_function_counts
        }

    def record_shares(self, without: Set[str]) -> dict[str, float]:
        names = [name for name, symbol in self._symbols.items() if symbol not in without]
        weights = {name: self._weights.get(name, 0) for name in names}
        total = sum(self._weights.values()) if names else 0
        return {name: weight / total for name, weight in weights.items() if weight}

    @cached_property
    def _symbols(self) -> dict[str, str]:
        """By a record's name, its plain symbol. Each module of a build asks for them all."""
        return {name: plain_symbol(name) for name in self._records.names()}

    @cached_property
    def _weights(self) -> Counter[str]:
        """By name, the sum of a function's counters."""
        weights: Counter[str] = Counter()
        for record in self._records:
            if record.has_function_counts and not record.is_corrupt:
                weights[record.name] += sum(record.counters)
        return weights

    def _bind(self, module: Module, inference: str) -> Binding:
        if Variant.BYTE_COVERAGE in self._variant:
            raise InputError(
                self.path,
                "this coverage profile says which code ran, but not how often. Build with plain "
                "-fprofile-generate, or use `blockfreq record`",
            )
        if self.counts_as_written:
            from blockfreq.profile.front_end.binding import FrontEndBinding

            return FrontEndBinding(module, self._records, self.path)
        return self._bind_counters(module, self._placements)

    def _bind_counters(self, module: Module, recorded: RecordedPlacements) -> InstrumentedBinding:
        from blockfreq.profile.instrumented.binding import InstrumentedBinding

        return InstrumentedBinding(module, self._records, self._variant, self.path, recorded)

    def _placements_in(self, modules: Iterable[Module]) -> RecordedPlacements:
        bindings = (self._bind_counters(module, RecordedPlacements()) for module in modules)
        entries = (entry for binding in bindings for entry in binding.placements())
        return RecordedPlacements(entries).unambiguous()

    def save(self, path: StrPath) -> None:
        """Write an indexed profile, for `clang -fprofile-use` or `rustc -Cprofile-use`."""
        content = self.pack()
        with replacing(path) as file:
            file.write(content)

    def pack(self) -> bytes:
        self._require_ir_level()
        summaries = [self.summary]
        if Variant.CONTEXT_SENSITIVE in self._variant:
            summaries.append(self._summarize(context_sensitive=True))
        ids = self._placements.as_binary_ids()
        return indexed.pack_indexed(self.functions, self._variant, summaries, ids)

    def note_placements(self, modules: Iterable[Module]) -> None:
        """Keep where the counters lay, given the very modules that they were put into."""
        self._placements = self._placements_in(modules)

    def is_empty(self) -> bool:
        return next(self._records.names(), None) is None

    def _require_ir_level(self) -> None:
        if Variant.IR_LEVEL not in self._variant:
            raise InputError(
                self.path,
                "this is a front-end profile, from -fprofile-instr-generate, which cannot be "
                "saved. Use `llvm-profdata merge`",
            )

    def _summarize(self, context_sensitive: bool) -> Summary:
        has_stages = Variant.IR_LEVEL in self._variant
        counters = [
            record.counters
            for record in self._records
            if (has_stages and record.is_context_sensitive) == context_sensitive
            and record.has_function_counts
        ]
        return summarize(
            chain.from_iterable(counters),
            num_functions=len(counters),
            max_function_count=max((counts[0] for counts in counters), default=0),
            max_internal_count=max(chain([0], *(counts[1:] for counts in counters))),
        )

    def plus(self, others: Sequence[Profile]) -> InstrumentedProfile:
        return InstrumentedProfile.merged([self, *cast("Sequence[InstrumentedProfile]", others)])

    @staticmethod
    def merged(profiles: Sequence[InstrumentedProfile]) -> InstrumentedProfile:
        """Return the sum of several profiles. Counts saturate, as in llvm-profdata."""
        first = profiles[0]
        table = RecordTable()
        variant = first._variant
        for profile in profiles:
            variant = combine_variants(variant, first.path, profile._variant, profile.path)
            for record in profile._records:
                table.add(record, profile.path)
            if isinstance(profile._records, RecordTable):
                table.warnings += profile._records.warnings
                table.called_names |= profile._records.called_names
        total = InstrumentedProfile(f"{first.path} and {len(profiles) - 1} more", variant, table)
        total._placements = RecordedPlacements(chain(*(each._placements for each in profiles)))
        return total

    def __repr__(self) -> str:
        return f"<InstrumentedProfile {self.path!r}>"


def read_instrumented_profile(data: bytes, path: str) -> InstrumentedProfile | None:
    """Return the profile, or None if the content is in none of the three formats."""
    if data.startswith(indexed.MAGIC):
        records = indexed.IndexedRecords(data, path)
        return InstrumentedProfile(path, records.variant, records, records.summary)
    if data[:8] in raw.MAGICS:
        return InstrumentedProfile(path, *raw.read_raw(data, path))
    if text.is_text_profile(data):
        return InstrumentedProfile(path, *text.read_text(data, path))
    return None
