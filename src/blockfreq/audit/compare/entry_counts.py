"""Entry counts that a pass should have changed and did not, or changed and should not have.

A function is entered as often as it is called. So when a pass redirects calls, as in merging and
specialising functions, or turns them into jumps, the entry count must move by as many.

Calls that were inlined or deleted are not followed: those counts rest on the caller's weights,
which are judged on their own.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from blockfreq.audit.compare.versions import Version
from blockfreq.audit.finding import Finding
from blockfreq.ir.instructions import Op
from blockfreq.source.locations import nearest_location
from blockfreq.support.formatting import format_amount

_NOISE_ENTRIES = 2
_SUSPEND = "llvm.coro.suspend"


def entry_count_findings(
    old: Version, new: Version, names: Sequence[str], tolerance: float, subject: str
) -> Iterator[Finding]:
    """Yield a finding for each wrong entry count, where only the functions `names` have changed.

    `subject` begins each message, and names the pass or the version.
    """
    ran = [name for name in names if _entries(old, name) or _entries(new, name)]
    if all(name in old.module for name in ran):  # or a caller that never ran may have a new clone
        names = ran
    doubtful, inlined = set[str](), set[str]()
    gained = defaultdict[str, float](float)  # by callee
    direct = defaultdict[str, float](float)  # by callee: its direct calls before
    promoted = defaultdict[str, float](float)  # by callee: what may have been indirect calls
    for name in names:
        if name in old.module and name in new.module and _entries(old, name) != _entries(new, name):
            doubtful.add(name)
        was, now = _callees(old, name), _callees(new, name)
        lost = [
            callee for callee in was if callee in old.module and now.get(callee, 0) < was[callee]
        ]
        fresh = [callee for callee in now if callee in new.module and callee not in was]
        is_rewritten = name in new.module and name in old.module and _is_rewritten(old, new, name)
        if is_rewritten and any(n != name and _entries(new, n) < _entries(old, n) for n in lost):
            # Inlining others does not excuse what became of a function's calls to itself.
            looped = {name} if _gains_loop(old, new, name) else set()
            inlined |= {*was, *now} - looped
            doubtful |= looped
        elif name in lost:
            doubtful.add(name)
        elif fresh and name in old.module:
            doubtful.update(fresh, lost)
    # The calls of a coroutine that was split rest on its parts' counts, which `_copied` judges.
    if any(_SUSPEND in _callees(old, n) and _SUSPEND not in _callees(new, n) for n in names):
        doubtful.clear()
    for name in names if doubtful else ():
        if doubtful.isdisjoint(_callees(old, name)) and doubtful.isdisjoint(_callees(new, name)):
            continue
        before, after = old.calls(name), new.calls(name)
        for callee in doubtful.intersection(before):
            direct[callee] += before[callee]
        if name in new.module and new.module[name].entry_count is None:
            continue
        for callee in doubtful.intersection(before | after):
            gained[callee] += after[callee] - before[callee]
            promoted[callee] += max(before[""] - after[""], 0) if after[callee] else 0
    absorbed = _absorbed_indirect_calls(old, new, names) if doubtful else 0.0
    # Where the newer version is the less optimised one, direct calls may have become indirect.
    demoted = _indirect_calls(new, names) - _indirect_calls(old, names) if doubtful else 0.0
    for name in sorted(doubtful - inlined):
        promoted[name] += min(absorbed, max(_entries(old, name) - direct[name], 0))
        if name in new.module and math.isfinite(gained[name] + promoted[name]):
            high = max(_entries(old, name) + gained[name], 0)
            if _gains_loop(old, new, name):
                high = _entries_as_loop(new, name, high)
            low = high - min(promoted[name], max(gained[name], 0))
            high += max(min(demoted, -gained[name]), 0)
            yield from _judge(old, new, name, (low, high), tolerance, subject)
    for name in names:
        if name in old.module and name in new.module:
            yield from _dropped(old, new, name, subject)
        elif name in new.module and not any(name in _callees(new, caller) for caller in names):
            yield from _copied(old, new, name, subject)


def _indirect_calls(version: Version, names: Sequence[str]) -> float:
    return sum(version.calls(name)[""] for name in names if "" in _callees(version, name))


def _absorbed_indirect_calls(old: Version, new: Version, names: Sequence[str]) -> float:
    """Return the indirect calls of functions that run less. Inlined, they may be direct ones."""
    return sum(
        old.calls(name)[""] * (1 - _entries(new, name) / _entries(old, name))
        for name in names
        if _entries(new, name) < _entries(old, name) and "" in _callees(old, name)
    )


def _gains_loop(old: Version, new: Version, name: str) -> bool:
    """Tell whether a function has turned some of its calls to itself into a loop."""
    if not _callees(old, name).get(name, 0) > _callees(new, name).get(name, 0):
        return False
    return new.body(name).cfg.loops().count > old.body(name).cfg.loops().count


def _entries_as_loop(new: Version, name: str, calls: float) -> float:
    """Return the right entry count, from the `calls` that a recursive function is believed to get.

    Those from itself rest on the count that is in doubt, so they are solved for.
    """
    own = new.calls(name)[name]
    share = own / (_entries(new, name) or 1)
    return max(calls - own, 0) / (1 - share) if share < 1 else calls


def _judge(
    old: Version,
    new: Version,
    name: str,
    allowed: tuple[float, float],
    tolerance: float,
    subject: str,
) -> Iterator[Finding]:
    entries = new.module[name].entry_count
    if entries is None or (name in old.module and old.module[name].entry_count is None):
        return
    expected = min(max(entries, allowed[0]), allowed[1])
    if abs(entries - expected) > max(tolerance * expected, _NOISE_ENTRIES):
        message = (
            f"{subject} leaves an entry count of {entries:,} for a function that is entered "
            f"{format_amount(expected)} times. The count should change only as the calls do."
        )
        finding = _finding(new, name, "entry-count-wrong", message, abs(entries - expected))
        yield finding._replace(before=expected, after=float(entries))


def _dropped(old: Version, new: Version, name: str, subject: str) -> Iterator[Finding]:
    entries = _entries(old, name)
    # The inliner empties a function that it is about to delete.
    if (
        entries > _NOISE_ENTRIES
        and new.module[name].entry_count is None
        and not _is_emptied(new, name)
    ):
        message = (
            f"{subject} drops the function's entry count: {entries:,} entries become unknown. "
            "The function's !prof should be copied."
        )
        yield _finding(new, name, "weights-dropped", message, entries)


def _copied(old: Version, new: Version, name: str, subject: str) -> Iterator[Finding]:
    """Yield a finding for a coroutine's resume function that has the count of its ramp."""
    ramp = name.removesuffix(".resume")
    entries = _entries(new, name)
    if ramp == name or not entries or entries != _entries(old, ramp):
        return
    effects = old.effects(ramp)
    assert effects is not None
    suspends = entries * effects.resumptions()
    if suspends > entries + _NOISE_ENTRIES:
        message = (
            f"{subject} gives the resume function the coroutine's entry count of {entries:,}, "
            f"though it is resumed {format_amount(suspends)} times. The count should be that of "
            "the suspend points' resume edges."
        )
        finding = _finding(new, name, "entry-count-wrong", message, suspends - entries)
        yield finding._replace(before=suspends, after=float(entries))


def _finding(new: Version, name: str, code: str, message: str, cost: float) -> Finding:
    location = nearest_location(new.module[name], new.body(name), 0)
    return Finding(code, name, None, location, message, cost)


def _entries(version: Version, name: str) -> int:
    return (version.module[name].entry_count or 0) if name in version.module else 0


def _callees(version: Version, name: str) -> dict[str, int]:
    return version.structural_key(name).callees if name in version.module else {}


def _is_rewritten(old: Version, new: Version, name: str) -> bool:
    return old.structural_key(name).opcodes != new.structural_key(name).opcodes


def _is_emptied(version: Version, name: str) -> bool:
    return version.body(name).opcode[0] == Op.UNREACHABLE
