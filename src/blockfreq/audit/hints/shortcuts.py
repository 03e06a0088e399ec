"""Whether some runs of a test may no longer reach its copy.

Where a path is known to give a variable a constant, LLVM sends that path straight to its outcome.
The branch that is left then sees the other paths alone, and may seem biased the other way.
"""

from __future__ import annotations

from collections.abc import Mapping

from blockfreq.audit.hints.flow import CASTS
from blockfreq.audit.hints.front_end import FrontEnd
from blockfreq.audit.hints.provenance import condition_leaves
from blockfreq.audit.hints.sites import Site
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op


def may_be_bypassed(site: Site, body: Body, copy: int, fronts: Mapping[str, FrontEnd]) -> bool:
    """Tell whether the tested value had a constant among its sources, and has lost it since."""
    front = site.front
    *_, (value, step) = front.flow.chain(front.body.decode(site.tests[0]).operands[0])
    if step is not None and step.opcode == Op.ICMP and step.operands[1].is_constant():
        *_, (value, step) = front.flow.chain(step.operands[0])
    if step is None:
        return False
    tested = [_tested_value(body, leaf) for leaf in condition_leaves(body, copy)]
    if step.opcode == Op.LOAD:
        had_constant = any(each.is_constant() for each in front.flow.reaching_stores(value.index))
    else:
        callee = fronts.get(front.flow.callees.get(value.index, ""))
        is_called = any(late.callee and late.callee.text == _name(step) for late in tested)
        had_constant = callee is not None and callee.body.cfg.block_count > 1 and not is_called
    choices = (late for late in tested if late.opcode in (Op.PHI, Op.SELECT))
    return had_constant and not any(v.is_constant() for late in choices for v in late.operands)


def _name(call: Instruction) -> str:
    return "" if call.callee is None else call.callee.text


def _tested_value(body: Body, leaf: int) -> Instruction:
    step = body.decode(leaf)
    for opcodes in ((Op.ICMP,), CASTS):
        if step.opcode in opcodes and step.operands[0].kind == Kind.INSTRUCTION:
            step = body.decode(step.operands[0].index)
    return step
