"""The instructions that instrumentation watches, besides the branches.

It matches `SelectInstVisitor` in LLVM 22's Transforms/Instrumentation/PGOInstrumentation.cpp, and
the plugins in ValueProfilePlugins.inc beside it.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Kind, Op, Type
from blockfreq.predict.expect import HINT_PREFIX

_MEMORY_INTRINSICS: Final = ("llvm.memcpy.", "llvm.memmove.", "llvm.memset.")


@final
class Sites:
    """A function's selects, indirect calls and memory operations, each in file order."""

    def __init__(self, body: Body) -> None:
        self.selects: list[int] = []  # those with a scalar condition, which get a counter each
        self.indirect_calls: list[int] = []
        self.memory_intrinsics: i64 = 0  # of those whose length is not a constant
        self.memory_compares: i64 = 0  # likewise
        self.has_hints = False
        opcodes = body.opcode
        for index in range(len(opcodes)):
            opcode = opcodes[index]
            if opcode == Op.SELECT:
                if body.decode(index).operands[0].type != Type.VECTOR:
                    self.selects.append(index)
            elif opcode in (Op.CALL, Op.INVOKE):
                self._add_call(body, index)

    def _add_call(self, body: Body, call: i64) -> None:
        name = body.callee_name(call)
        if not name:
            callee = body.decode(call).callee
            if callee is not None and callee.kind in (Kind.INSTRUCTION, Kind.ARGUMENT):
                self.indirect_calls.append(call)
        elif name.startswith("llvm."):
            if name.startswith(HINT_PREFIX):
                self.has_hints = True
            elif name.startswith(_MEMORY_INTRINSICS) and ".atomic." not in name:
                self.memory_intrinsics += _has_variable_length(body, call)
        elif name in ("memcmp", "bcmp") and body.opcode[call] == Op.CALL:
            self.memory_compares += _has_variable_length(body, call)


def _has_variable_length(body: Body, call: i64) -> bool:
    arguments = body.decode(call).operands
    return len(arguments) >= 3 and arguments[2].kind != Kind.INTEGER
