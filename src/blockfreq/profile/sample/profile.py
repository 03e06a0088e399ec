"""A whole sample profile, whatever file it came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from functools import cached_property, reduce
from typing import cast

from blockfreq.ir.body import Metadata
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Binding, Profile, RawCounts
from blockfreq.profile.names import plain_symbol
from blockfreq.profile.sample.binding import ClassicBinding, ProfiBinding
from blockfreq.profile.sample.binding_2015 import Binding2015
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.stage import SAMPLES, Stage
from blockfreq.support.errors import InputError, NotFoundError

_LOADERS = {"profi": ProfiBinding, "classic": ClassicBinding, "llvm2015": Binding2015}


class SampleProfile(Profile):
    """Each function's samples, in file order and by name.

    In a context-sensitive profile these are sums over all calling contexts.
    """

    kind = "sample"

    def __init__(self, path: str, contents: Contents) -> None:
        self.path = path
        self._contents = contents
        self.description = f"samples of {'pseudo-probes' if contents.has_probes else 'lines'}"
        self.salvages = contents.has_probes  # as in LLVM, unless the user says otherwise

    @cached_property
    def stage(self) -> Stage:  # type: ignore[override]
        """Where samples are read, with the flags that the profile shows its build to have had."""
        if self._contents.has_probes:
            return SAMPLES._replace(flags=(*SAMPLES.flags, "-fpseudo-probe-for-profiling"))
        if self._contents.has_unit_hashes:
            return SAMPLES._replace(flags=(*SAMPLES.flags, "-funique-internal-linkage-names"))
        return SAMPLES

    @property
    def contexts(self) -> dict[str, FunctionSamples]:
        """A context-sensitive profile's records, under keys such as "[main:3 @ parse]"."""
        return dict(self._contents.contexts)

    def merge(self, other: SampleProfile) -> SampleProfile:
        """Return the sum of two profiles, as `llvm-profdata merge --sample` gives it."""
        ours, theirs = self._contents, other._contents
        if ours.has_probes != theirs.has_probes:
            probes, lines = (self, other) if ours.has_probes else (other, self)
            raise InputError(
                probes.path, f"is a pseudo-probe profile, and {lines.path} counts source lines"
            )
        return SampleProfile(f"{self.path}, {other.path}", ours.plus(theirs))

    def plus(self, others: Sequence[Profile]) -> SampleProfile:
        total = reduce(SampleProfile.merge, cast("Sequence[SampleProfile]", others), self)
        total.warnings = [warning for part in (self, *others) for warning in part.warnings]
        return total

    def set_salvage(self, is_wanted: bool) -> None:
        self.salvages = is_wanted

    def record_shares(self, without: Set[str]) -> dict[str, float]:
        functions, spelling = self._contents.functions, self._contents.spelling
        if spelling.is_hashed:  # a hash cannot be stripped of its suffix, nor be read
            return {}
        total = sum(record.total for record in functions.values())
        return {
            name: record.total / total
            for name, record in functions.items()
            if record.total and plain_symbol(name) not in without
        }

    def raw_counts(self) -> dict[str, RawCounts]:
        unit = "probe " if self._contents.has_probes else "line +"
        return {each.name: RawCounts(each.checksum, _samples_by_site(each, unit)) for each in self}

    def _bind(self, module: Module, inference: str) -> Binding:
        return _LOADERS[inference](self.path, self._contents, module, self.salvages)

    def summary_metadata(self) -> Metadata:
        return self._contents.summarize().metadata("SampleProfile", self._contents.is_partial)

    def __iter__(self) -> Iterator[FunctionSamples]:
        return iter(self._contents.functions.values())

    def __len__(self) -> int:
        return len(self._contents.functions)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._find(name) is not None

    def __getitem__(self, name: str) -> FunctionSamples:
        record = self._find(name)
        if record is None:
            raise NotFoundError(f"{self.path} has no samples of a function named {name!r}")
        return record

    def _find(self, name: str) -> FunctionSamples | None:
        functions = self._contents.functions
        return functions.get(name) or functions.get(self._contents.spelling.key(name))

    def __repr__(self) -> str:
        return f"<SampleProfile {self.path!r}: {len(self)} functions>"


def _samples_by_site(function: FunctionSamples, unit: str) -> dict[str, int]:
    lines = {}
    pending = [("", function)]
    for context, samples in pending:  # which grows on the way
        for line in samples.lines:
            lines[f"{unit}{_site(line.offset, line.discriminator)}{context}"] = line.samples
        pending += [
            (f" of {callee.name}, inlined at {unit}{_site(offset, discriminator)}{context}", callee)
            for offset, discriminator, callee in samples.inlined
        ]
    return lines


def _site(offset: int, discriminator: int) -> str:
    return f"{offset}.{discriminator}" if discriminator else str(offset)
