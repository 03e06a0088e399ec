"""Finding a function's records in an instrumented profile, under the name that it had there."""

from __future__ import annotations

from blockfreq.ir.module import Function
from blockfreq.profile.instrumented.records import Record, Records
from blockfreq.profile.instrumented.spelling import namesakes
from blockfreq.profile.measurement import Match, Measurement
from blockfreq.profile.names import static_names, without_build_suffixes


def profile_symbol(function: Function) -> str:
    return "" if function.is_unnamed else function.name.removeprefix("\1")


def find_records(records: Records, file: str, function: Function) -> list[Record]:
    """Return a function's records, one for each hash. A static function is looked up in `file`."""
    symbol = profile_symbol(function)
    if found := _find_symbol(records, file, symbol, function.is_local):
        return found
    stem = without_build_suffixes(symbol)
    if function.is_local and (old := namesakes(records, file).get(file, {}).get(stem)):
        return _find_symbol(records, file, old, True)
    return [] if stem == symbol else records.find(stem)


def unusable_record(record: Record) -> Measurement | None:
    """Return the measurement of a function whose record holds no counts, or None if it does."""
    if record.is_placeholder:
        return Measurement(Match.MISSING, "the profile only marks it as hot or warm")
    if record.is_corrupt:
        return Measurement(Match.CORRUPT, f"a counter holds {max(record.counters):,}")
    return None


def _find_symbol(records: Records, file: str, symbol: str, is_local: bool) -> list[Record]:
    for name in static_names(file, symbol) if is_local else (symbol,):
        if found := records.find(name):
            return found
    return []
