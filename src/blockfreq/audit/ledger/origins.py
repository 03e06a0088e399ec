"""Whose error it is that a pass moves, when the pass itself makes nothing wrong.

A sound pass still changes the figure. LCSSA adds phis to a block whose count is wrong, and SCCP
removes an exit that an earlier pass had guessed at, so that a loop's wrong weights weigh more. Such
a change is shared among the passes that made the function wrong, by their parts of its error.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from blockfreq.audit.ledger.ledger import Entry
from blockfreq.audit.ledger.rows import INHERITED, START
from blockfreq.audit.ledger.states import Timeline


def trace_origins(entries: Iterable[tuple[Entry, str]]) -> dict[str, dict[str, float]]:
    """Return each pass's inherited error, split by the passes that made it.

    The entries come with their causes, in the pipeline's order.
    """
    origins: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    # Both give the parts that passes have in the error. A function's outlast the error itself,
    # which is hidden while it lies on an edge with no block.
    in_function: dict[Timeline, dict[str, float]] = {}
    in_program: dict[str, float] = defaultdict(float)
    for entry, cause in entries:
        timeline, name = entry.interval.timeline, entry.interval.pass_name
        wrong, added = entry.old.error.wrong, entry.interval.change.wrong
        if timeline not in in_function:
            in_program[START] += wrong
        own = in_function.setdefault(timeline, {})
        if cause == INHERITED:
            # A change in the work that is done dilutes the error of the whole program.
            for makers, error in (own, entry.error - entry.dilution), (in_program, entry.dilution):
                for maker, part in _split(error, makers).items():
                    origins[name][maker] += part
        parts = _split(added, own)
        if added > 0 and cause != INHERITED:
            parts = {name: added}
            own = in_function[timeline] = _split(wrong, own)
            own[name] = own.get(name, 0.0) + added
        for maker, part in parts.items():
            in_program[maker] += part
    return {name: dict(parts) for name, parts in origins.items()}


def _split(amount: float, weights: Mapping[str, float]) -> dict[str, float]:
    """Return shares of an amount in proportion to weights. With none, it is all the start's."""
    total = sum(weights.values())
    shares = {name: weight / total for name, weight in weights.items()} if total > 0 else {START: 1}
    return {name: amount * share for name, share in shares.items() if amount * share}
