"""Counters in a front end's IR, which count each hint and condition before a pass can merge it.

They are `llvm.instrprof.increment` calls with a name of their own, so LLVM's runtime writes them
into the ordinary profile, as one more record for each module. They add no block. Each site has its
own, and none is derived from others, so they stay exact where a call never returns.

The calls stand directly before what they count: its runs, and then its slots but one, which are
the true side of a two-way test or each case of a `switch`. A hint that reaches no branch is counted
like a test whose true side is that it held. So the IR itself says what each counter means.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from blockfreq.audit.hints.flow import belief_of
from blockfreq.audit.hints.front_end import FrontEnd, add_up_slots, targets
from blockfreq.audit.hints.records import Counts
from blockfreq.audit.hints.sites import Form, Site, Sites
from blockfreq.ir.instructions import Op
from blockfreq.ir.text.body import TextBody
from blockfreq.ir.text.reader import TextModule
from blockfreq.profile.instrumented.records import HINTS_PREFIX
from blockfreq.source.ownership import is_library

_NAME = re.compile(rb"^@__profn_(blockfreq\.hints\.\w+) = ", re.MULTILINE)
_INCREMENT = "llvm.instrprof.increment.step"
_OWN_LINE = re.compile(rb"^(?:  .*call void .*)?@__profn_blockfreq\.hints\..*\n", re.MULTILINE)
# These list each use of a value, and so do not survive the loss of one. Blocks lose none.
_VALUE_USE_ORDER = re.compile(rb"^ *uselistorder (?!label ).*\n", re.MULTILINE)
_STEP_NAME = re.compile(rb"%blockfreq\.[\w.]+")
_STEP_LINE = re.compile(rb"^  (%blockfreq\.[\w.]+) = (?:icmp|zext|xor) .*\n", re.MULTILINE)
_OPERAND = re.compile(r'[ (](i\d+) (?:noundef )?(%"[^"]*"|[-%\w$.]+)')


def add_counters(text: bytes, unit: str) -> bytes:
    """Return a module's text with counters at the hints and conditions of the user's code.

    `unit` names the compilation, and must differ between two that give the same code.
    """
    module = TextModule(text, unit)
    counted = {
        (site.front, instruction): None
        for site in Sites(module).all
        if _is_wanted(site)
        for instruction in _counted_instructions(site)
    }
    total = sum(_width(front, instruction) for front, instruction in counted)
    if not total:
        return text
    # Metadata and constants, such as `__TIME__`, may differ from one compilation to the next.
    first_function = text.index(b"\ndefine ") + 1
    code = text[first_function:].partition(b"\n!")[0]
    name = HINTS_PREFIX + hashlib.sha256(os.fsencode(unit) + code).hexdigest()[:16]
    array = f"[{len(name)} x i8]"
    pointer, address = "ptr", f"@__profn_{name}"
    if re.search(rb"^  store [^\n]*\* %", text, re.MULTILINE):  # before LLVM 15
        pointer, address = "i8*", f"bitcast ({array}* {address} to i8*)"
    call = f"call void @{_INCREMENT}({pointer} {address}, i64 0, i32 {total}, i32 {{}}, i64 {{}})"

    declarations = f'@__profn_{name} = private constant {array} c"{name}"\n'
    declarations += f"declare void @{_INCREMENT}({pointer}, i64, i32, i32, i64)\n"
    edits = [(first_function, declarations)]
    first = 0
    for front, instruction in counted:
        assert isinstance(front.body, TextBody)
        lines, steps = [], ["1"]
        for number, test in enumerate(_slot_tests(front, instruction), first + 1):
            steps.append(step := f"%blockfreq.{number}")
            lines += [f"{step}.is = {test}", f"{step} = zext i1 {step}.is to i64"]
        lines += [call.format(number, step) for number, step in enumerate(steps, first)]
        edits.append((front.body.span(instruction)[0], "".join(f"{line}\n  " for line in lines)))
        first += len(steps)
    edits.sort()
    ends = [position for position, _ in edits[1:]] + [len(text)]
    pieces = [new.encode() + text[start:end] for (start, new), end in zip(edits, ends, strict=True)]
    return b"".join([text[: edits[0][0]], *pieces])


def without_counters(text: bytes) -> bytes:
    """Return IR with the same blocks and none of these counters, also after passes have run."""
    text = _VALUE_USE_ORDER.sub(b"", _OWN_LINE.sub(b"", text))
    if text.count(_INCREMENT.encode()) == 1:
        text = re.sub(rb"\ndeclare void @%s\(.*" % re.escape(_INCREMENT).encode(), b"", text)
    return b"\ndefine ".join(map(_without_unused_steps, text.split(b"\ndefine ")))


def _without_unused_steps(function: bytes) -> bytes:
    """A pass may have made the program's own code use a step, which then has to stay."""
    mentions = Counter(_STEP_NAME.findall(function))
    kept = _STEP_LINE.sub(lambda line: line[0] if mentions[line[1]] > 1 else b"", function)
    return kept if len(kept) == len(function) else _without_unused_steps(kept)


def record_name(text: bytes) -> str | None:
    """Return the name under which a profile has the counters of a module, if it has any."""
    found = _NAME.search(text)
    return None if found is None else found[1].decode()


def count_site(site: Site, counters: Sequence[int] | None) -> Counts | None:
    """Return a site's counts, or None if it has no counters. Without a record, nothing ran."""
    counted = _counted_instructions(site)
    read = [_read_counters(site.front, instruction, counters) for instruction in counted]
    by_test = [slots for slots in read if slots is not None]
    if not counted or len(by_test) < len(counted):
        return None
    if counted != site.tests:
        return site._replace(tests=()).counts(by_test[0])
    return site.counts(add_up_slots(site.front.body, counted, by_test))


def _counted_instructions(site: Site) -> tuple[int, ...]:
    if site.form is Form.EXPECT and (site.lost or not site.tests):
        return (site.instruction,)
    return site.tests or ((site.instruction,) if site.form is Form.COLD_CALL else ())


def _read_counters(
    front: FrontEnd, instruction: int, counters: Sequence[int] | None
) -> list[int] | None:
    """Return the count of each slot, or a call's one count. Return None if it has no counters."""
    width = _width(front, instruction)
    calls = range(instruction - width, instruction)
    if any(front.flow.callees.get(call) != _INCREMENT for call in calls):
        return None
    first = front.body.decode(calls[0]).operands[3].number
    runs, *slots = counters[first : first + width] if counters else [0] * width
    rest = max(0, runs - sum(slots))
    return [rest, *slots] if front.body.opcode[instruction] == Op.SWITCH else [*slots, rest]


def _is_wanted(site: Site) -> bool:
    """Tell whether a site gets counters.

    Each case of a `switch` costs a comparison at every run, so only a hint earns them.
    """
    if site.form is Form.STATEMENT and not site.hinted and not site.front.weights(site.instruction):
        return False
    return site.location is None or not is_library(site.location)


def _width(front: FrontEnd, instruction: int) -> int:
    is_plain_call = instruction in front.flow.callees and not front.flow.is_expect(instruction)
    return 1 if is_plain_call else len(targets(front.body, instruction))


def _slot_tests(front: FrontEnd, instruction: int) -> Iterator[str]:
    """Yield a comparison for each counted slot."""
    body = front.body
    opcode, decoded = body.opcode[instruction], body.decode(instruction)
    if opcode in (Op.CALL, Op.INVOKE) and not front.flow.is_expect(instruction):
        return
    text = (body.text(instruction) or "").replace("call i", "call ", 1)
    (kind, value), *others = _OPERAND.findall(text)
    if opcode == Op.SWITCH:
        yield from (f"icmp eq {kind} {value}, {case.number}" for case in decoded.operands[1:])
    elif opcode != Op.CALL:
        yield f"icmp ne i1 {value}, 0"
    elif (expected := belief_of(decoded).expected) in (0, 1):
        yield f"icmp {'ne' if expected else 'eq'} {kind} {value}, 0"
    else:
        is_doubted = len(decoded.operands) > 2 and decoded.operands[2].real < 0.5
        yield f"icmp {'ne' if is_doubted else 'eq'} {kind} {value}, {others[0][1]}"
