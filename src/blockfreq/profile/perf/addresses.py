"""From where a sample fell in a process to an address in the program's own file.

A position-independent program is loaded at another address in each run. perf's record of the
mapping undoes that. Plain `perf script` does not print mappings, but it names each sample's symbol
and its offset in it. Programs move by whole pages, so the symbol's address within its page must
agree with the file's, which also shows that the file is still the one that ran.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Final

from blockfreq.profile.binary import Binary, Symbol
from blockfreq.profile.perf.script import UNKNOWN, Mapping, Place

_PAGE_SIZE: Final = 4096  # larger pages are multiples of it


def file_addresses(
    places: Iterable[Place], mappings: Sequence[Mapping], binary: Binary
) -> dict[Place, int]:
    """Return the address in `binary` of each place that has one. `mappings` are of that file."""
    addresses: dict[Place, int] = {}
    named: list[Place] = []
    for place in places:
        address = _by_mapping(place.address, mappings, binary)
        if address is not None:
            addresses[place] = address
        elif place.symbol != UNKNOWN and place.symbol_offset is not None:
            named.append(place)
    return addresses | _by_symbol(named, binary)


def _by_mapping(address: int, mappings: Sequence[Mapping], binary: Binary) -> int | None:
    for mapping in mappings:
        if mapping.holds(address):
            return binary.address_of(address - mapping.start + mapping.file_offset)
    return None


def _by_symbol(places: list[Place], binary: Binary) -> dict[Place, int]:
    """Find each place by its symbol's name and its address within a page.

    Of overloads that agree in both, that one is taken whose load address most symbols share.
    """
    in_page: dict[int, list[Symbol]] = defaultdict(list)
    for symbol in binary.symbols if places else ():
        in_page[symbol.address % _PAGE_SIZE].append(symbol)
    starts = {place: place.address - (place.symbol_offset or 0) for place in places}
    candidates = {
        (start, name): _namesakes(name, in_page[start % _PAGE_SIZE])
        for start, name in {(start, place.symbol) for place, start in starts.items()}
    }
    shifts = Counter(
        start - symbol.address for (start, _), symbols in candidates.items() for symbol in symbols
    )
    addresses = {}
    for place, start in starts.items():
        moves = [start - symbol.address for symbol in candidates[start, place.symbol]]
        if moves:
            addresses[place] = place.address - max(moves, key=shifts.__getitem__)
    return addresses


def _namesakes(printed: str, symbols: list[Symbol]) -> list[Symbol]:
    """Return the symbols that perf may have printed so.

    perf demangles in its own way, but a mangled name spells out the function's own word.
    """
    exact = [symbol for symbol in symbols if symbol.name == printed]
    name, count = re.sub(r"\boperator\b.*", "", printed), 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\([^()]*\)|\{[^{}]*\}|\[[^][]*\]", "", name)
    word = "".join(re.findall(r"\w+", name)[-1:])
    return exact or [symbol for symbol in symbols if symbol.name[0] == "_" and word in symbol.name]
