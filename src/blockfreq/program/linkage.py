"""Which definition each name means, as a linker would decide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.program.summary import FunctionSummary

LOCAL = ("internal", "private")
EXPORTED = ("external", "weak", "weak_odr")  # emitted whether or not anything uses them
# Lower wins. Copies of one inline function or template are all alike, so any of them will do.
_STRONG, _ALIAS, _WEAK, _COPY = range(4)
_RANK = {"external": _STRONG, "available_externally": _COPY}


class ModuleSummary(NamedTuple):
    path: str
    source_filename: str
    aliases: dict[str, str]
    functions: list[FunctionSummary]


class Linkage:
    """Functions are numbered through all the modules, in order."""

    def __init__(self, modules: Sequence[ModuleSummary]) -> None:
        self.modules = modules
        self.functions = [function for module in modules for function in module.functions]
        self.home = [home for home, module in enumerate(modules) for _ in module.functions]
        self.clashes: list[str] = []  # names that several modules define, and no linker would take
        self._own: list[dict[str, int]] = [{} for _ in modules]  # what a module binds for itself
        self._exported: dict[str, tuple[int, bool, int]] = {}  # rank, is unmeasured, function
        for number, function in enumerate(self.functions):
            rank = _RANK.get(function.linkage, _WEAK)
            if function.linkage in LOCAL or rank == _STRONG:
                self._own[self.home[number]][function.name] = number
            if function.linkage not in LOCAL:
                self._export(function.name, rank, number)
        for home, module in enumerate(modules):
            for alias, number in self._resolve_aliases(home, module.aliases):
                self._export(alias, _ALIAS, number)
                # Beside a strong definition an alias must be weak, as those of a C library are.
                if self._exported[alias][0] != _STRONG:
                    self._own[home][alias] = number

    def resolve(self, home: int, callee: str | int) -> int | None:
        """Return the function that a module calls by a symbol, or by a value profile's key."""
        if isinstance(callee, int):
            return self._by_hash.get(callee)
        if callee in self._own[home]:
            return self._own[home][callee]
        if callee in self._exported:
            return self._exported[callee][2]
        return self._by_profile_name.get(callee) if ";" in callee or ":" in callee else None

    def is_kept(self, number: int) -> bool:
        """Tell whether a definition is part of the program, or gives way to another."""
        return self.resolve(self.home[number], self.functions[number].name) == number

    def kept_names(self) -> list[tuple[str, int]]:
        """Return each symbol and alias, with the function of the program that it means."""
        names = [(function.name, n) for n, function in enumerate(self.functions) if self.is_kept(n)]
        aliases = [(name, home) for home, each in enumerate(self.modules) for name in each.aliases]
        meant = [(alias, self.resolve(home, alias)) for alias, home in aliases]
        return names + [(alias, number) for alias, number in meant if number is not None]

    def _export(self, name: str, rank: int, number: int) -> None:
        # A profile fits the copy that the real linker kept, which need not be the first.
        claim = (rank, not self.functions[number].calls, number)
        held = self._exported.get(name)
        if held is not None and held[0] == rank == _STRONG:
            self.clashes.append(name)
        self._exported[name] = claim if held is None else min(held, claim)

    def _resolve_aliases(self, home: int, aliases: dict[str, str]) -> Iterator[tuple[str, int]]:
        final = dict(aliases)
        for _ in range(len(aliases).bit_length()):  # each round doubles the length that is covered
            final = {alias: final.get(target, target) for alias, target in final.items()}
        for alias, target in final.items():
            number = self.resolve(home, target)
            if number is not None:
                yield alias, number

    @cached_property
    def _by_profile_name(self) -> dict[str, int]:
        """A profile puts the file before a static function's name; before LLVM 18, with a colon."""
        names = {name: claim[2] for name, claim in self._exported.items()}
        for number, function in enumerate(self.functions):
            if function.linkage in LOCAL:
                file = self.modules[self.home[number]].source_filename
                names[f"{file};{function.name}"] = names[f"{file}:{function.name}"] = number
        return names

    @cached_property
    def _by_hash(self) -> dict[int, int]:
        from blockfreq.profile.cursor import name_hash

        return {name_hash(name): number for name, number in self._by_profile_name.items()}
