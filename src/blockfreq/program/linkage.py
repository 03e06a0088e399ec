"""Which definition each name means, as a linker would decide."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

from blockfreq.ir.module import LOCAL_LINKAGES, Module
from blockfreq.profile.names import split_name, static_names

EXPORTED = ("external", "weak", "weak_odr")  # emitted whether or not anything uses them
# Lower wins, and among equals the copy that was called most.
_STRONG, _ALIAS, _WEAK, _COPY = range(4)
_RANK = {"external": _STRONG, "available_externally": _COPY}


class Definition(Protocol):
    """What a summary of a function must say, for its copies to be told apart."""

    @property
    def name(self) -> str: ...
    @property
    def linkage(self) -> str: ...
    @property
    def calls(self) -> int | None: ...


D = TypeVar("D", bound=Definition)


class ModuleSummary(NamedTuple, Generic[D]):
    path: str
    source_filename: str
    aliases: dict[str, str]
    functions: list[D]
    programs: frozenset[str] = frozenset()  # that it is linked into, where that is known


def summarize_module(module: Module, functions: Iterable[D]) -> ModuleSummary[D]:
    programs = frozenset(module.origin.programs if module.origin else ())
    kept = list(functions)
    return ModuleSummary(module.path, module.source_filename, module.aliases, kept, programs)


def prevailing(modules: Sequence[ModuleSummary[D]]) -> list[D]:
    """Return the definitions that are part of the program: of several copies, only one."""
    linkage = Linkage(modules)
    return [each for number, each in enumerate(linkage.functions) if linkage.prevails(number)]


class Linkage(Generic[D]):
    """The symbol table of a program. Functions are numbered through all its modules in order."""

    def __init__(self, modules: Sequence[ModuleSummary[D]]) -> None:
        self.modules = modules
        self.functions = [function for module in modules for function in module.functions]
        self.home = [home for home, module in enumerate(modules) for _ in module.functions]
        self.clashes: list[str] = []  # names that several modules define, and no linker would take
        self._own: list[dict[str, int]] = [{} for _ in modules]  # what a module binds for itself
        self._exported: dict[str, tuple[int, int, int]] = {}  # rank, minus calls, function
        self._in_programs: dict[str, list[tuple[int, int]]] = {}  # rank and function, if not inline
        for number, function in enumerate(self.functions):
            rank = _RANK.get(function.linkage, _WEAK)
            if function.linkage in LOCAL_LINKAGES or rank == _STRONG:
                self._own[self.home[number]][function.name] = number
            if function.linkage not in LOCAL_LINKAGES:
                self._export(function.name, rank, number)
            if function.linkage in ("external", "weak") and self._programs_of(number):
                self._in_programs.setdefault(function.name, []).append((rank, number))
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
        if len(rivals := self._in_programs.get(callee, [])) > 1:
            programs = self.modules[home].programs
            if linked := [each for each in rivals if programs & self._programs_of(each[1])]:
                return min(linked)[1]
        if callee in self._exported:
            return self._exported[callee][2]
        return self._by_profile_name.get(callee) if split_name(callee)[0] else None

    def prevails(self, number: int) -> bool:
        """Tell whether a definition is part of the program, or gives way to another."""
        return self.resolve(self.home[number], self.functions[number].name) == number

    def kept_names(self) -> list[tuple[str, int]]:
        """Return each symbol and alias, with the function of the program that it means."""
        names = [
            (function.name, n) for n, function in enumerate(self.functions) if self.prevails(n)
        ]
        aliases = [(name, home) for home, each in enumerate(self.modules) for name in each.aliases]
        meant = [(alias, self.resolve(home, alias)) for alias, home in aliases]
        return names + [(alias, number) for alias, number in meant if number is not None]

    def _programs_of(self, number: int) -> frozenset[str]:
        return self.modules[self.home[number]].programs

    def _export(self, name: str, rank: int, number: int) -> None:
        # A profile fits the copy that the real linker kept, which need not be the first.
        calls = self.functions[number].calls
        claim = (rank, 1 if calls is None else -calls, number)
        held = self._exported.get(name)
        if held is not None and held[0] == rank == _STRONG and not self._programs_of(number):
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
        names = {name: claim[2] for name, claim in self._exported.items()}
        for number, function in enumerate(self.functions):
            if function.linkage in LOCAL_LINKAGES:
                file = self.modules[self.home[number]].source_filename
                names |= dict.fromkeys(static_names(file, function.name), number)
        return names

    @cached_property
    def _by_hash(self) -> dict[int, int]:
        from blockfreq.profile.cursor import name_hash

        return {name_hash(name): number for name, number in self._by_profile_name.items()}
