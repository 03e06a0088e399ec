"""Checks that a function and its clones share their entry count, and do not each keep all of it.

A pass that specialises `f` names the clone `f.suffix`, and moves some calls to it. The calls are
the independent fact: they add up to the count once, and not once for each copy. Entry counts in
general cannot be held against calls, since a function may also be called through a pointer.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.audit.check.context import Check, CheckContext
from blockfreq.audit.finding import Finding
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Module
from blockfreq.support.formatting import format_amount

_SAME_CALLS = 0.05


def calls_to_clones(module: Module) -> dict[str, float]:
    """Return the calls to each copy of a function, where each claims the calls to all of them."""
    copies = defaultdict(list)
    for clone in module:
        name, dot, _ = clone.name.partition(".")
        is_clone = dot and name in module and clone.is_local
        if is_clone and clone.entry_count and clone.entry_count == module[name].entry_count:
            copies[name].append(clone.name)
    calls = _count_calls(module) if copies else {}
    found: dict[str, float] = {}
    for name, clones in copies.items():
        shares = {copy: calls.get(copy, 0.0) for copy in (name, *clones)}
        if math.isclose(sum(shares.values()), module[name].entry_count or 0, rel_tol=_SAME_CALLS):
            found |= shares
    return found


def _count_calls(module: Module) -> dict[str, float]:
    calls = defaultdict[str, float](float)
    for caller in module:
        if entries := caller.entry_count:
            analysis = analyze_function(caller, Options(solver="exact"))
            body, freq = analysis.body, analysis.frequencies.freq
            for instruction, opcode in enumerate(body.opcode):
                if opcode in (Op.CALL, Op.INVOKE):
                    runs = entries * freq[body.block_of(instruction)]
                    calls[body.callee_name(instruction)] += runs
    return calls


def _inspect(context: CheckContext) -> Iterator[Finding]:
    entries = context.function.entry_count or 0
    calls = context.facts.calls_to_clones.get(context.function.name, entries)
    if entries - calls > max(context.facts.min_count, _SAME_CALLS * entries):
        message = (
            f"This function has the entry count {entries:,}, but is called {format_amount(calls)} "
            "times. Its copies take the other calls, and each has the whole count too. A pass "
            "that clones a function must divide its count."
        )
        yield context.finding("entry-count-mismatch", 0, message, entries - calls)


CHECK = Check(
    {"entry-count-mismatch": "a function and its clone each claim the calls of both"}, _inspect
)
