"""A time profile applied to one module: find each function's machine code, and place its time."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from functools import cached_property
from typing import Final

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Function, Module
from blockfreq.profile.measurement import Binding, Match, Measurement
from blockfreq.profile.names import plain_symbol
from blockfreq.profile.perf.placement import place_time
from blockfreq.profile.perf.times import SymbolTime, Times

_MIN_STRAY_SAMPLES: Final = 5  # fewer do not show that a function has changed


class TimeBinding(Binding):
    def __init__(self, module: Module, times: Times, path: str) -> None:
        super().__init__(module)
        self._times = times
        self._path = path

    @cached_property
    def _symbols(self) -> dict[Function, list[int]]:
        """By function, its places in `Times.symbols`. A compiler may have cut it into several.

        Rust's symbols have a hash of the build's flags, and a C++ constructor has two or three
        names. So what no symbol names exactly goes to the first function that demangles like it.
        """
        emitted = [f for f in self.module if f.linkage != "available_externally"]
        by_name = {demangle(plain_symbol(f.name)): f for f in reversed(emitted)}
        by_name |= {plain_symbol(f.name): f for f in reversed(emitted)}
        symbols: dict[Function, list[int]] = defaultdict(list)
        for index, symbol in enumerate(self._times.symbols):
            if symbol.binary in self._times.build_ids:
                stem = plain_symbol(symbol.name)
                function = by_name.get(stem) or by_name.get(demangle(stem))
                if function is not None and not _is_of_other_file(symbol, function):
                    symbols[function].append(index)
        return symbols

    def measure(self, function: Function, body: Body) -> Measurement:
        symbols = self._symbols.get(function, [])
        if not symbols:
            return Measurement(Match.MISSING, "no sample fell in code of its own")
        periods: Counter[Location | None] = Counter()
        for index in symbols:
            periods.update(self._times.symbols[index].periods)
        by_block, placed, stray = place_time(body, periods)
        in_samples = self._times.in_samples
        result = Measurement(Match.MATCHED)
        if function.read_subprogram() is None or not (placed or stray):
            result.detail = "its samples or its IR have no source lines"
        elif stray > placed and in_samples(stray) >= _MIN_STRAY_SAMPLES:
            result = Measurement(
                Match.STALE, "most of its time lies on lines that it does not have"
            )
        elif placed:
            result.time = [in_samples(period) for period in by_block]
            result.line_shares = _line_shares(periods)
        result.timed_symbols = symbols
        result.samples_placed = round(in_samples(placed))
        result.samples_total = round(in_samples(periods.total()))
        return result

    def explain_no_match(self) -> str:
        if self._symbols:
            return f"the program that {self._path} sampled was built from other source than this"
        ours = (symbol for symbol in self._times.symbols if symbol.binary in self._times.build_ids)
        heaviest = next(ours, self._times.symbols[0])
        return (
            f"no sample of {self._path} fell in a function that {self.module.path} defines. Most "
            f"are in {demangle(heaviest.name)}, of {heaviest.binary}. Give that program's sources, "
            "or the program itself"
        )


def _line_shares(periods: Counter[Location | None]) -> dict[tuple[str, int], float]:
    """Return each line's share of the time, by its file's base name and its number.

    Inlined code counts at its own line, and again at each call on the way out.
    """
    by_line = Counter[tuple[str, int]]()
    for location, period in periods.items():
        for line in {(os.path.basename(at.file), at.line) for at in inline_frames(location)}:
            by_line[line] += period
    total = periods.total()
    return {line: period / total for line, period in by_line.items()}


def _is_of_other_file(symbol: SymbolTime, function: Function) -> bool:
    """Tell whether they only share a name, as static functions and the `main`s of programs do."""
    ours = function.read_subprogram()
    theirs = {at.subprogram.file for at in symbol.own_locations if at.subprogram}
    if ours is None or not theirs:
        return False
    return os.path.basename(ours.file) not in map(os.path.basename, theirs)
