"""One pass over a function's tokens, which finds its blocks, instructions and edges.

Operands are not parsed. An instruction begins at `%name =`, or at an opcode that does not begin a
constant expression, and runs until the next one. What stands in parentheses or braces is stepped
over whole. So an instruction or an attribute that we have never heard of does no harm.

The grammar and the numbering of unnamed values are those of `parseBasicBlock` in LLVM 22's
AsmParser/LLParser.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, extend, pop, vec
from mypy_extensions import i64, u8, u64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.instructions import OPCODE_NAMES, Op, Trait, Type
from blockfreq.ir.module import callee_traits
from blockfreq.ir.text.index import IS_DEBUG_INTRINSIC, Header, Index, debug_mark
from blockfreq.ir.text.landmarks import next_landmark
from blockfreq.ir.text.lexer import Lexer, Token, illegal_byte
from blockfreq.ir.text.source import (
    BYTE_CLASS,
    ILLEGAL,
    NAME,
    SPACE,
    first_bytes,
    is_digit,
    is_empty_name,
    skip_name,
    skip_name_backward,
    small_number,
    unquote,
)
from blockfreq.ir.text.types import at_type, read_type, skip_to_type
from blockfreq.ir.text.words import KEYWORDS, Word
from blockfreq.support.errors import InputError

# The fields of an instruction's row, all of them positions but the last.
START: Final = 0
LIMIT: Final = 1  # where the next thing starts
OPERANDS: Final = 2  # just past the opcode
ATTACHMENTS: Final = 3  # the first `!kind`, or NONE
NUMBER: Final = 4  # what an unnamed result is called, or NONE
FIELDS: Final = 5

_UNBOUNDED: Final = 1 << 62
_DBG: Final[u64] = first_bytes(b"dbg", 0, 3)
_PROF: Final[u64] = first_bytes(b"prof", 0, 4)
_IRR_LOOP: Final[u64] = first_bytes(b"irr_loop", 0, 8)


@final
class Scan:
    """The arrays of one body. Labels are still positions in the file."""

    def __init__(self, index: Index, header: Header, numbers_used: i64, slots_used: i64) -> None:
        self._index = index
        self._source = index.source
        instructions = (header.end - header.body) // 56 + 4  # a guess, to save most regrowing
        blocks = instructions // 4 + 2
        self.rows = vec[i64]([0] * (instructions * FIELDS))  # with room to spare at the end
        self.opcode = vec[u8]([0] * instructions)
        self.traits = vec[u8]([0] * instructions)
        self._count: i64 = 0
        self.first_instruction = vec[i64](capacity=blocks)
        self.first_edge = vec[i64](capacity=blocks)
        self.target_at = vec[i64](capacity=2 * blocks)  # by edge: the `%`
        self.label_at = vec[i64](capacity=blocks)  # by block; NONE if it has no label
        self.block_names: list[bytes] = []
        self.block_numbers = vec[i64](capacity=blocks)  # by block: an unnamed one's, in the file
        self.block_slots = vec[i64](capacity=blocks)
        self.cast_calls = vec[i64]()  # calls whose callee may hide in a cast or a zero offset
        self.use_orders = vec[i64]()  # the `%block` of each `uselistorder`
        self.has_locations = False  # some instruction has a `!dbg`
        self.has_attachments = False  # or a `!prof` or an `!irr_loop`

        # A file may skip numbers, and LLVM closes the gaps when it prints.
        self._next_number = numbers_used
        self._next_slot = slots_used
        self._in_block = False
        # The last of each, since neither can be stepped over backward.
        self._string_start: i64 = NONE
        self._comments_start: i64 = NONE
        self._comments_end: i64 = NONE
        # The instruction being read.
        self._current: i64 = NONE
        self._start: i64 = NONE
        self._operands: i64 = NONE
        self._attachments: i64 = NONE
        self._traits: i64 = 0
        self._yields_value = False
        self._is_debug_call = False
        self._min_edges: i64 = 0
        self._max_edges: i64 = 0

        self._read_landmarks(header.body + 1, header.end - 1)
        self._end_block(header.end - 1)
        if not self.block_names:
            raise self._source.error(header.body, f"@{header.name} has no blocks")
        self.opcode = self.opcode[: self._count]
        self.traits = self.traits[: self._count]
        self.first_instruction = append(self.first_instruction, self._count)
        self.first_edge = append(self.first_edge, len(self.target_at))

    def _read_landmarks(self, position: i64, end: i64) -> None:
        data = self._source.data
        while True:
            stop = next_landmark(data, position)
            byte: u8 = data[stop]
            if stop > position and BYTE_CLASS[data[stop - 1]] == NAME and byte != ord(":"):
                word = skip_name_backward(data, stop)
                if not _is_sigil(data[word - 1]):
                    code = KEYWORDS.find(data, word, stop)
                    if 0 <= code <= Word.LAST_IN_BODY:
                        position = self._read_keyword(code, word, stop)
                        continue
            if stop >= end:
                return
            position = self._read_punctuation(byte, stop)

    def _read_punctuation(self, byte: u8, start: i64) -> i64:
        source = self._source
        data = source.data
        if byte == ord("="):
            name = self._token_before(start)
            if data[name] == ord("%"):
                return self._read_opcode(name, source.skip_trivia(start + 1))
        elif byte == ord(":"):
            self._read_label(self._token_before(start), start)
        elif byte == ord(";") or byte == ord("/"):
            self._comments_start = start
            self._comments_end = source.skip_trivia(start)
            return self._comments_end
        elif byte == ord("!"):
            return self._read_metadata(start)
        elif byte == ord("(") or byte == ord("{"):
            if byte == ord("(") and self._is_call():
                callee = self._token_before(start)
                if data[callee] == ord("@"):
                    self._read_callee(callee)
            return source.skip_group(start)
        elif byte == ord("#"):
            end = skip_name(data, start + 1)
            if is_digit(data[start + 1]):
                self._traits |= self._index.group_traits.get(small_number(data, start + 1, end), 0)
            else:
                self._end_instruction(start)  # a debug record
            return end
        elif byte == ord('"'):
            self._string_start = start
            return source.skip_string(start)
        elif BYTE_CLASS[byte] == ILLEGAL or byte == ord(")"):
            raise illegal_byte(source, start)
        return start + 1

    def _token_before(self, position: i64) -> i64:
        """Return where the last token before a position starts, with its sigil."""
        data = self._source.data
        while True:
            if position == self._comments_end:
                position = self._comments_start
            elif BYTE_CLASS[data[position - 1]] == SPACE:
                position -= 1
            else:
                break
        is_string = data[position - 1] == ord('"')
        start = self._string_start if is_string else skip_name_backward(data, position)
        return start - 1 if start == position or _is_sigil(data[start - 1]) else start

    def _read_metadata(self, start: i64) -> i64:
        data = self._source.data
        end = skip_name(data, start + 1)
        number = small_number(data, start + 1, end)
        if number >= 0:
            if self._index.nodes.position_of(number) == NONE:
                raise self._index.nodes.undefined(number, start)
            return end
        if self._attachments == NONE:
            self._attachments = start
        kind = first_bytes(data, start + 1, end - start - 1)
        if kind == _DBG:
            self.has_locations = True
        elif kind in (_PROF, _IRR_LOOP):
            self.has_attachments = True
        return end

    def _read_keyword(self, code: i64, start: i64, end: i64) -> i64:
        source = self._source
        if code == Word.LABEL:
            return self._read_target(start, end)
        if code == Word.VOID:
            if self._is_call() and source.data[source.skip_trivia(end)] != ord("("):
                self._yields_value = False
        elif code == Word.COLD or code == Word.NORETURN:
            self._traits |= Trait.COLD if code == Word.COLD else Trait.NORETURN
        elif code == Word.USE_ORDER:
            self._end_block(start)
            lexer = Lexer(source, end, len(source.data))
            if lexer.code == Word.LABEL:
                lexer.advance()
                self.use_orders = append(self.use_orders, lexer.start)
                return lexer.end
        elif not self._begins_constant(code, end):
            return self._begin_instruction(start, code, end)
        elif (code == Op.BITCAST or code == Op.GETELEMENTPTR) and self._is_call():
            self.cast_calls = append(self.cast_calls, self._count)
        return end

    def _begins_constant(self, code: i64, end: i64) -> bool:
        """Tell whether an opcode begins a constant expression, and not an instruction.

        An instruction has a type after its flags, where a constant has a parenthesis.
        """
        if code <= Op.LAST_TERMINATOR or code in (Op.CALL, Op.STORE, Op.FENCE, Word.TAIL):
            return False
        lexer = Lexer(self._source, end, len(self._source.data))
        while lexer.kind == Token.WORD and not (at_type(lexer) or 0 <= lexer.code < Word.FIRST):
            lexer.advance()
        return lexer.kind == ord("(")

    def _read_opcode(self, start: i64, word: i64) -> i64:
        """Begin an instruction at `start`, whose opcode is at `word`."""
        data = self._source.data
        end = skip_name(data, word)
        if end == word:
            raise Lexer(self._source, word, len(data)).unexpected("an instruction")
        return self._begin_instruction(start, KEYWORDS.find(data, word, end), end)

    def _begin_instruction(self, start: i64, code: i64, end: i64) -> i64:
        """Do the same, given the code of the opcode and where it ends."""
        source = self._source
        data = source.data
        if code == Word.TAIL:
            word = source.skip_trivia(end)
            end = skip_name(data, word)
            code = KEYWORDS.find(data, word, end)
        if not 0 <= code < Word.FIRST:
            code = Op.UNKNOWN
        self._end_instruction(start)
        if not self._in_block:
            self._begin_block(NONE, b"", NONE)
        self._current = code
        self._start = start
        self._operands = end
        self._attachments = NONE
        self._traits = 0
        self._yields_value = data[start] == ord("%") or not _is_always_void(code)
        if code <= Op.LAST_TERMINATOR:
            self._expect_edges(code, end)
        elif code == Op.ATOMICRMW:  # its operation is spelled like an opcode
            lexer = Lexer(source, end, len(data))
            while lexer.kind == Token.WORD and not at_type(lexer):
                lexer.advance()
            return lexer.start
        return end

    def _expect_edges(self, code: i64, end: i64) -> None:
        min_edges: i64 = 1
        max_edges: i64 = _UNBOUNDED
        if code == Op.BR:
            is_plain = self._source.data[self._source.skip_trivia(end)] == ord("l")
            min_edges = max_edges = 1 if is_plain else 2
        elif code == Op.RET or code == Op.UNREACHABLE or code == Op.RESUME:
            min_edges = max_edges = 0
        elif code == Op.INVOKE:
            min_edges = max_edges = 2
        elif code == Op.CATCHRET:
            max_edges = 1
        elif code == Op.INDIRECTBR or code == Op.CLEANUPRET:
            min_edges = 0
        self._min_edges = min_edges
        self._max_edges = max_edges

    def _is_call(self) -> bool:
        return self._current == Op.CALL or self._current == Op.INVOKE or self._current == Op.CALLBR

    def _read_callee(self, sigil: i64) -> None:
        index = self._index
        facts = index.globals.find(sigil + 1)
        if facts == NONE:
            name = as_text(
                unquote(index.source.data, sigil + 1, index.source.skip_sigil_name(sigil))
            )
            if not name.startswith("llvm."):  # intrinsics need no declaration
                cause = f"@{name} is called but never declared; is the file cut off?"
                raise index.source.error(sigil, cause)
            facts = callee_traits(name, {}) | debug_mark(name)
        if facts & IS_DEBUG_INTRINSIC:
            self._is_debug_call = self._current == Op.CALL
        elif facts and not self._is_wrapped(sigil):
            self._traits |= facts

    def _is_wrapped(self, callee: i64) -> bool:
        """Tell `no_cfi @f` and its like, which have none of the function's attributes."""
        lexer = Lexer(self._source, self._operands, callee)
        while lexer.kind != Token.END and lexer.code != Word.CONSTANT:
            lexer.skip()
        return lexer.kind != Token.END

    def _read_target(self, start: i64, end: i64) -> i64:
        source = self._source
        if not 0 <= self._current <= Op.LAST_TERMINATOR:
            raise self._no_terminator(start)
        sigil = source.skip_trivia(end)
        if source.data[sigil] != ord("%"):
            raise Lexer(source, sigil, len(source.data)).unexpected("a block's %name")
        self.target_at = append(self.target_at, sigil)
        return source.skip_sigil_name(sigil)

    def _read_label(self, start: i64, end: i64) -> None:
        data = self._source.data
        if BYTE_CLASS[data[start]] != NAME and data[start] != ord('"'):
            raise self._source.error(end, "a label must come before ':'")
        self._end_block(start)
        if BYTE_CLASS[data[end - 1]] == SPACE:
            raise self._source.error(end, "no space may come between a label and its ':'")
        number = small_number(data, start, end)
        self._begin_block(start, b"" if number >= 0 else unquote(data, start, end), number)

    def _begin_block(self, label: i64, name: bytes, number: i64) -> None:
        self._in_block = True
        self.label_at = append(self.label_at, label)
        self.block_names.append(name)
        self.block_slots = append(self.block_slots, NONE if len(name) else self._next_slot)
        self.block_numbers = append(self.block_numbers, NONE if len(name) else self._number(number))
        self.first_instruction = append(self.first_instruction, self._count)
        self.first_edge = append(self.first_edge, len(self.target_at))

    def _number(self, written: i64) -> i64:
        """Take the next number for something without a name."""
        number = self._next_number if written < 0 else written
        self._next_number = number + 1
        self._next_slot += 1
        return number

    def _end_block(self, limit: i64) -> None:
        self._end_instruction(limit)
        if self._in_block:
            raise self._no_terminator(self._token_before(limit))

    def _end_instruction(self, limit: i64) -> None:
        code = self._current
        if code == NONE:
            return
        is_call = self._is_call()
        self._current = NONE
        if self._is_debug_call:
            self._is_debug_call = False
            return
        data = self._source.data
        start = self._start
        number: i64 = NONE
        if data[start] != ord("%"):
            if self._yields_value and not (is_call and self._calls_void(limit)):
                number = self._number(NONE)
        elif is_digit(data[start + 1]):
            number = self._number(small_number(data, start + 1, skip_name(data, start + 1)))
        elif is_empty_name(data, start):
            number = self._number(NONE)
        count = self._count
        if count == len(self.opcode):
            self._make_room()
        rows = self.rows
        row = count * FIELDS
        rows[row + START] = start
        rows[row + LIMIT] = limit
        rows[row + OPERANDS] = self._operands
        rows[row + ATTACHMENTS] = self._attachments
        rows[row + NUMBER] = number
        self.opcode[count] = u8(code)
        if is_call:
            self.traits[count] = u8(self._traits)
        self._count = count + 1
        if code <= Op.LAST_TERMINATOR:
            self._end_terminator(code, limit)

    def _calls_void(self, limit: i64) -> bool:
        """Tell whether a call gives no value: `void (...)` gives none, but `void ()*` does."""
        lexer = Lexer(self._source, self._operands, limit)
        skip_to_type(lexer)
        return read_type(lexer)[0] == Type.VOID

    def _make_room(self) -> None:
        self.rows = extend(self.rows, vec[i64]([0] * len(self.rows)))
        self.opcode = extend(self.opcode, vec[u8]([0] * self._count))
        self.traits = extend(self.traits, vec[u8]([0] * self._count))

    def _end_terminator(self, code: i64, limit: i64) -> None:
        self._in_block = False
        first = self.first_edge[len(self.first_edge) - 1]
        edges = len(self.target_at) - first
        if not self._min_edges <= edges <= self._max_edges:
            cause = f"this '{OPCODE_NAMES[code]}' names {edges} block(s), which is too "
            raise self._source.error(
                self._start, cause + ("few" if edges < self._min_edges else "many")
            )
        if (
            code == Op.CATCHSWITCH
            and self._source.data.find(b"]", self.target_at[first + edges - 1], limit) < 0
        ):
            # Its unwind edge is written last, and is its first successor.
            self.target_at, unwind = pop(self.target_at)
            for edge in range(first, first + edges - 1):
                unwind, self.target_at[edge] = self.target_at[edge], unwind
            self.target_at = append(self.target_at, unwind)

    def _no_terminator(self, position: i64) -> InputError:
        data = self._source.data
        line_start: i64 = data.rfind(b"\n", 0, position) + 1
        line_end: i64 = data.find(b"\n", position)
        start = self._source.skip_trivia(line_start) if position - line_start < 60 else position
        line = self._source.quote(start, len(data) if line_end < 0 else line_end)
        return self._source.error(
            position, f"the block ends at {line}, which is no known terminator"
        )


def _is_always_void(code: i64) -> bool:
    if code <= Op.LAST_TERMINATOR:
        return code != Op.INVOKE and code != Op.CALLBR and code != Op.CATCHSWITCH
    return code == Op.STORE or code == Op.FENCE


def _is_sigil(byte: u8) -> bool:
    return byte == ord("%") or byte == ord("@") or byte == ord("!") or byte == ord("#")
