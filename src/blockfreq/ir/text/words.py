"""The keywords that the reader acts on, looked up without copying them out of the file."""

from __future__ import annotations

from typing import Final, final

from librt.strings import read_u64_le
from librt.vecs import vec
from mypy_extensions import i64, u64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.instructions import OPCODE_NAMES, Op
from blockfreq.ir.reals import FLOAT_BITS
from blockfreq.ir.text.source import first_bytes


class Word:
    """Codes of keywords. An opcode's code is its `Op`, which is below all of these."""

    FIRST: Final = 100
    LABEL: Final = 100
    TAIL: Final = 101
    VOID: Final = 102
    COLD: Final = 103
    NORETURN: Final = 104
    USE_ORDER: Final = 105
    LAST_IN_BODY: Final = 105  # the scan of a body passes over the rest
    POINTER: Final = 110
    FLOAT_TYPE: Final = 111
    OTHER_TYPE: Final = 112
    METADATA: Final = 113
    TARGET: Final = 114
    LITERAL: Final = 119
    CONSTANT: Final = 120  # it begins a constant of several tokens
    ASSEMBLY: Final = 121
    ADDRESS_SPACE: Final = 122
    TAKES_NUMBER: Final = 123
    DEFINE: Final = 130
    DECLARE: Final = 131
    ATTRIBUTES: Final = 132
    SOURCE_FILENAME: Final = 133
    MODULE: Final = 134
    BLOCK_USE_ORDER: Final = 135
    LINKAGE: Final = 140
    TAKES_CONSTANT: Final = 141
    TAKES_STRING: Final = 142
    VARIABLE: Final = 143
    ALIAS: Final = 144


_SPELLINGS: Final = {
    Word.LABEL: "label",
    Word.TAIL: "tail musttail notail",
    Word.VOID: "void",
    Word.COLD: "cold",
    Word.NORETURN: "noreturn",
    Word.USE_ORDER: "uselistorder",
    Word.POINTER: "ptr",
    Word.FLOAT_TYPE: " ".join(FLOAT_BITS),
    Word.OTHER_TYPE: "token x86_mmx x86_amx",
    Word.METADATA: "metadata",
    Word.TARGET: "target",
    Word.LITERAL: "true false null none undef poison zeroinitializer",
    Word.CONSTANT: "c blockaddress splat dso_local_equivalent no_cfi ptrauth",
    Word.ASSEMBLY: "asm",
    Word.ADDRESS_SPACE: "addrspace",
    Word.TAKES_NUMBER: "align cc",
    Word.DEFINE: "define",
    Word.DECLARE: "declare",
    Word.ATTRIBUTES: "attributes",
    Word.SOURCE_FILENAME: "source_filename",
    Word.MODULE: "module deplibs",
    Word.BLOCK_USE_ORDER: "uselistorder_bb",
    Word.LINKAGE: "private internal available_externally linkonce weak common appending "
    "extern_weak linkonce_odr weak_odr external",
    Word.TAKES_CONSTANT: "prefix prologue personality",
    Word.TAKES_STRING: "section partition gc",
    Word.VARIABLE: "global constant ifunc",
    Word.ALIAS: "alias",
}

_SLOTS: Final = 4093  # a prime, and sparse enough that most other words miss on the first probe


@final
class Keywords:
    """An open hash table. A word goes by its length and its first and last eight bytes."""

    def __init__(self) -> None:
        self._head = vec[u64]([0] * _SLOTS)
        self._tail = vec[u64]([0] * _SLOTS)
        self._length = vec[i64]([0] * _SLOTS)
        self._code = vec[i64]([NONE] * _SLOTS)
        for opcode in range(Op.UNKNOWN):
            self._add(OPCODE_NAMES[opcode].encode(), opcode)
        for code, spellings in _SPELLINGS.items():
            for spelling in spellings.split():
                self._add(spelling.encode(), code)

    def _add(self, word: bytes, code: i64) -> None:
        length: i64 = len(word)
        head = first_bytes(word, 0, length)
        slot = i64(head % _SLOTS)
        while self._head[slot]:
            slot = (slot + 1) % _SLOTS
        self._head[slot] = head
        self._tail[slot] = read_u64_le(word, length - 8) if length > 8 else 0
        self._length[slot] = length
        self._code[slot] = code

    def find(self, data: bytes, start: i64, end: i64) -> i64:
        """Return the code of `data[start:end]`, or NONE."""
        length = end - start
        head = first_bytes(data, start, length)
        slot = i64(head % _SLOTS)
        while self._head[slot]:
            if (
                self._head[slot] == head
                and self._length[slot] == length
                and (length <= 8 or self._tail[slot] == read_u64_le(data, end - 8))
            ):
                return self._code[slot]
            slot = (slot + 1) % _SLOTS
        return NONE


def body_keywords() -> list[bytes]:
    """Return the words that the scan of a body acts on."""
    others = " ".join(words for code, words in _SPELLINGS.items() if code <= Word.LAST_IN_BODY)
    return [word.encode() for word in (*OPCODE_NAMES[: Op.UNKNOWN], *others.split())]


KEYWORDS: Final = Keywords()
