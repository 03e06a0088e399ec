"""Decoding one instruction's operands, with local names resolved to ids.

The grammar is that of `parseInstruction` in LLVM 22's AsmParser/LLParser.cpp.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.names import NameTable, is_name_at
from blockfreq.ir.text.scan import FIELDS, LIMIT, NUMBER, OPERANDS, START, Scan
from blockfreq.ir.text.signatures import Parameters
from blockfreq.ir.text.source import Source, first_bytes, skip_name
from blockfreq.ir.text.types import at_type, read_type, skip_to_type
from blockfreq.ir.text.values import read_constant, skip_to_value
from blockfreq.ir.text.words import Word

# Past this much searching, the table of names is cheaper.
_SEARCH_STEPS_PER_INSTRUCTION: Final = 8


@final
class Decoder:
    """Reads the instructions of one scanned body."""

    def __init__(
        self, source: Source, scan: Scan, parameters: Parameters, blocks: NameTable
    ) -> None:
        self._source = source
        self._rows = scan.rows
        self._parameters = parameters
        self._blocks = blocks
        self._values: NameTable | None = None  # instructions by id, then parameters
        self._count: i64 = len(scan.opcode)
        self._user: i64 = 0  # the instruction being decoded
        self._steps_left: i64 = _SEARCH_STEPS_PER_INSTRUCTION * self._count

    def operands_of(self, instruction: i64) -> Lexer:
        """Return a lexer that stands just after the opcode."""
        self._user = instruction
        row = instruction * FIELDS
        return Lexer(self._source, self._rows[row + OPERANDS], self._rows[row + LIMIT])

    def condition(self, branch: i64) -> i64:
        """Return the instruction whose result a conditional `br` tests, or NONE.

        This is asked of most blocks, so it does without a lexer.
        """
        source = self._source
        self._user = branch
        type = source.skip_trivia(self._rows[branch * FIELDS + OPERANDS])
        is_alias = source.data[type] == ord("%")
        end = source.skip_sigil_name(type) if is_alias else skip_name(source.data, type)
        name = source.skip_trivia(end)
        if source.data[name] != ord("%"):
            return NONE
        tested = self._find_value(name, source.skip_sigil_name(name))
        return tested if tested < self._count else NONE

    def decode(self, instruction: i64, opcode: i64) -> Instruction:
        lexer = self.operands_of(instruction)
        if opcode == Op.ICMP or opcode == Op.FCMP:
            predicate = ""  # it follows any flags
            while lexer.kind == Token.WORD and not at_type(lexer):
                predicate = lexer.spelling()
                lexer.advance()
            return Instruction(opcode, self._read_pair(lexer), predicate)
        if opcode == Op.CALL or opcode == Op.INVOKE or opcode == Op.CALLBR:
            callee = self.read_callee(lexer)
            return Instruction(opcode, self._read_arguments(lexer), callee=callee)
        if opcode == Op.PHI:
            return self._read_phi(lexer)
        if Op.FIRST_BINARY <= opcode <= Op.LAST_BINARY:
            return Instruction(opcode, self._read_pair(lexer))
        if opcode == Op.SWITCH:
            return Instruction(opcode, self._read_switch(lexer))
        if opcode == Op.INDIRECTBR:
            type, bits = read_type(lexer)
            return Instruction(opcode, [self._read_value(lexer, type, bits)])
        if opcode == Op.LOAD or opcode == Op.GETELEMENTPTR:
            skip_to_type(lexer)
            read_type(lexer)
            lexer.expect(ord(","), "','")
        return Instruction(opcode, self._read_list(lexer) if _has_plain_list(opcode) else [])

    def read_callee(self, lexer: Lexer) -> Value:
        skip_to_type(lexer)
        read_type(lexer)
        return self._read_value(lexer, Type.POINTER, 0)

    def block_at(self, lexer: Lexer) -> i64:
        block = self._blocks.find(lexer.start + 1) if lexer.kind == Token.LOCAL else NONE
        if block == NONE:
            raise lexer.unexpected("the name of a block of this function")
        lexer.advance()
        return block

    def _read_list(self, lexer: Lexer) -> list[Value]:
        """Read typed values for as long as they come, stopping at a label or a flag."""
        skip_to_type(lexer)
        values: list[Value] = []
        while at_type(lexer) and lexer.code != Word.LABEL:
            type, bits = read_type(lexer)
            if type == Type.VOID:
                break
            values.append(self._read_value(lexer, type, bits))
            if not lexer.take(ord(",")):
                break
        return values

    def _read_pair(self, lexer: Lexer) -> list[Value]:
        skip_to_type(lexer)
        type, bits = read_type(lexer)
        left = self._read_value(lexer, type, bits)
        lexer.expect(ord(","), "','")
        return [left, self._read_value(lexer, type, bits)]

    def _read_switch(self, lexer: Lexer) -> list[Value]:
        values = self._read_list(lexer)
        lexer.advance()
        lexer.advance()
        lexer.expect(ord("["), "'[' and the cases")
        while lexer.kind != ord("]"):
            type, bits = read_type(lexer)
            values.append(read_constant(lexer, type, bits))
            lexer.expect(ord(","), "','")
            lexer.advance()
            lexer.advance()
        return values

    def _read_phi(self, lexer: Lexer) -> Instruction:
        skip_to_type(lexer)
        type, bits = read_type(lexer)
        values: list[Value] = []
        incoming: list[int] = []
        while lexer.take(ord("[")):
            values.append(self._read_value(lexer, type, bits))
            lexer.expect(ord(","), "','")
            incoming.append(self.block_at(lexer))
            lexer.expect(ord("]"), "']'")
            lexer.take(ord(","))
        return Instruction(Op.PHI, values, incoming=incoming)

    def _read_arguments(self, lexer: Lexer) -> list[Value]:
        lexer.expect(ord("("), "'(' and the arguments")
        values: list[Value] = []
        while lexer.kind != ord(")") and not lexer.spells(b"..."):
            if lexer.code == Word.METADATA or lexer.code == Word.LABEL:
                while lexer.kind not in (ord(","), ord(")"), Token.END):
                    lexer.skip()
                values.append(Value(Kind.OTHER, Type.OTHER, 0))
            else:
                type, bits = read_type(lexer)
                skip_to_value(lexer)
                values.append(self._read_value(lexer, type, bits))
            lexer.take(ord(","))
        return values

    def _read_value(self, lexer: Lexer, type: i64, bits: i64) -> Value:
        if lexer.kind != Token.LOCAL:
            return read_constant(lexer, type, bits)
        found = self._find_value(lexer.start, lexer.end)
        lexer.advance()
        if found < self._count:
            return Value(Kind.INSTRUCTION, type, bits, found)
        return Value(Kind.ARGUMENT, type, bits, found - self._count)

    def _find_value(self, start: i64, end: i64) -> i64:
        """Return a local name's instruction, or its parameter counted on from the instructions."""
        found = self._search_backward(start, end - start)
        if found == NONE:
            if self._values is None:
                self._values = self._name_values()
                self._steps_left = 0
            found = self._values.find(start + 1)
        if found == NONE:
            cause = f"{self._source.quote(start, end)} is used but never defined"
            raise self._source.error(start, cause)
        return found

    def _search_backward(self, name: i64, length: i64) -> i64:
        """Return the earlier instruction that defines a name, or NONE if a short search fails.

        Most operands are defined just above, so few functions need a table of all names.
        """
        data = self._source.data
        if self._steps_left <= 0 or data[name + 1] == ord('"'):
            return NONE
        head = first_bytes(data, name, length)
        instruction = self._user - 1
        while instruction >= 0:
            start = self._rows[instruction * FIELDS + START]
            if first_bytes(data, start, length) == head and is_name_at(data, name, length, start):
                break
            instruction -= 1
        self._steps_left -= self._user - instruction
        if instruction == NONE:
            self._steps_left -= len(self._parameters.name_at) // 16  # few lists are long
            for position in range(len(self._parameters.name_at)):
                start = self._parameters.name_at[position]
                if start != NONE and is_name_at(data, name, length, start):
                    return self._count + position
        return instruction

    def _name_values(self) -> NameTable:
        data = self._source.data
        parameters = self._parameters
        table = NameTable(self._source, self._count + len(parameters.numbers))
        for instruction in range(self._count):
            start = self._rows[instruction * FIELDS + START]
            number = self._rows[instruction * FIELDS + NUMBER]
            if number != NONE:
                table.add_number(number, instruction)
            elif data[start] == ord("%"):
                table.add(start + 1, instruction)
        for position in range(len(parameters.numbers)):
            if parameters.numbers[position] != NONE:
                table.add_number(parameters.numbers[position], self._count + position)
            else:
                table.add(parameters.name_at[position] + 1, self._count + position)
        return table


def _has_plain_list(opcode: i64) -> bool:
    if opcode <= Op.LAST_TERMINATOR:
        return opcode == Op.RET or opcode == Op.BR
    return opcode not in (Op.ALLOCA, Op.FENCE, Op.VA_ARG) and opcode < Op.LANDINGPAD
