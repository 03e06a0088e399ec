"""Records that fit no function of the input, and what their functions may be called now.

LLVM passes over such a record without a word, so one rename can lose most of a profile. A record
that the input declares is no such record: its function is just in another file.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Final

from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Function
from blockfreq.profile.measurement import Binding, Profile
from blockfreq.profile.names import base_name, plain_symbol
from blockfreq.support.formatting import format_share

_MIN_UNMATCHED_SHARE: Final = 0.25  # of the profile, for its unmatched records to be named
_RECORDS_NAMED: Final = 3


def guess_new_names(
    profile: Profile, binding: Binding, missing: Sequence[Function]
) -> dict[str, str]:
    """Return the one function without a record that each heavy unmatched record resembles."""
    symbols = {plain_symbol(name) for name in binding.module.symbols}
    found = {}
    for name in profile.heavy_records:
        if plain_symbol(name) not in symbols:
            likely = [*_overloads(plain_symbol(name), missing)] or binding.resembling(name, missing)
            if len(likely) == 1:
                found[name] = likely[0].name
    return found


def describe_unmatched(
    profile: Profile, symbols: Collection[str], new_names: Mapping[str, str]
) -> tuple[str, bool] | None:
    """Return a sentence on the records that these symbols leave, and whether one seems renamed.

    The result is None if they weigh little.
    """
    shares = profile.record_shares({plain_symbol(name) for name in symbols})
    heaviest = sorted(shares, key=lambda name: (-shares[name], name))
    renamed = [name for name in heaviest if name in new_names][:_RECORDS_NAMED]
    total = min(1.0, sum(shares.values()))
    if total < _MIN_UNMATCHED_SHARE and not renamed:
        return None
    parts = [
        f"{demangle(plain_symbol(name))} ({format_share(shares[name])}"
        + (f", probably now {demangle(plain_symbol(new_names[name]))})" if name in renamed else ")")
        for place, name in enumerate(heaviest)
        if place < _RECORDS_NAMED or name in renamed
    ]
    sentence = f"{format_share(total)} of {profile.path} fits no function of the input: "
    sentence += ", ".join(parts) + (", and others" if len(heaviest) > len(parts) else "")
    return sentence + (". Profile this source again" if renamed else ""), bool(renamed)


def _overloads(symbol: str, functions: Sequence[Function]) -> Iterator[Function]:
    """Yield the functions that differ from a symbol only in their parameters or their hash."""
    word, name = base_name(symbol), demangle(symbol, parameters=False)
    for function in functions:
        if (
            word in function.name
            and demangle(plain_symbol(function.name), parameters=False) == name
        ):
            yield function
