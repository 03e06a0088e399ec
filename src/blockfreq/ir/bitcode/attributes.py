"""Function attributes. A function or call names a list of groups, one of which may be its own.

It matches `parseAttributeBlock` and `parseAttributeGroupBlock` in LLVM 22's
Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.ir.bitcode.bitstream import END, Cursor
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.module import callee_traits, string_attribute

_LIST: Final = 2
_GROUP: Final = 3
_OF_THE_FUNCTION: Final = 0xFFFF_FFFF  # other groups describe the result or a parameter

# How an attribute is written.
_KEYWORD: Final = 0
_KEYWORD_AND_NUMBER: Final = 1
_STRING: Final = 3
_STRING_AND_VALUE: Final = 4
_KEYWORD_WITHOUT_TYPE: Final = 5
_KEYWORD_AND_TYPE: Final = 6

# Those that a function can have. LLVM 16 merged six into `memory`.
_KEYWORDS: Final = {
    2: "alwaysinline", 4: "inlinehint", 6: "minsize", 7: "naked", 10: "nobuiltin",
    12: "noduplicate", 13: "noimplicitfloat", 14: "noinline", 15: "nonlazybind", 16: "noredzone",
    17: "noreturn", 18: "nounwind", 19: "optsize", 20: "memory", 21: "memory",
    23: "returns_twice", 25: "alignstack", 26: "ssp", 27: "sspreq", 28: "sspstrong",
    30: "sanitize_address", 31: "sanitize_thread", 32: "sanitize_memory", 33: "uwtable",
    35: "builtin", 36: "cold", 37: "optnone", 40: "jumptable", 43: "convergent", 44: "safestack",
    45: "memory", 48: "norecurse", 49: "memory", 50: "memory", 51: "allocsize", 52: "memory",
    53: "speculatable", 54: "strictfp", 55: "sanitize_hwaddress", 56: "nocf_check",
    57: "optforfuzzing", 58: "shadowcallstack", 59: "speculative_load_hardening",
    61: "willreturn", 62: "nofree", 63: "nosync", 64: "sanitize_memtag", 65: "preallocated",
    66: "nomerge", 67: "null_pointer_is_valid", 70: "mustprogress", 71: "nocallback", 72: "hot",
    73: "noprofile", 74: "vscale_range", 76: "nosanitize_coverage",
    78: "disable_sanitizer_instrumentation", 79: "nosanitize_bounds", 82: "allockind",
    83: "presplitcoroutine", 84: "fn_ret_thunk_extern", 85: "skipprofile", 86: "memory",
    88: "optdebug", 90: "coro_only_destroy_when_complete", 93: "sanitize_numerical_stability",
    95: "hybrid_patchable", 96: "sanitize_realtime", 97: "sanitize_realtime_blocking",
    98: "coro_elide_safe", 100: "nodivergencesource", 101: "sanitize_type",
    104: "sanitize_alloc_token", 105: "nocreateundeforpoison",
}  # fmt: skip


@final
class Attributes:
    def __init__(self) -> None:
        self.lists: list[dict[str, str]] = [{}]  # by list id; 0 stands for no list
        self.traits = vec[i64]([0])  # by list id: the `Trait` bits that it gives a call
        self._groups: dict[int, dict[str, str]] = {}

    def read_groups(self, block: Cursor) -> None:
        while (code := block.next()) != END:
            if code == _GROUP and block.field(1) == _OF_THE_FUNCTION:
                self._groups[block.field(0)] = _read_group(block)

    def read_lists(self, block: Cursor) -> None:
        while (code := block.next()) != END:
            if code != _LIST:
                continue
            attributes = self.lists[0]
            for number in range(block.count):
                group = self._groups.get(block.fields[number])
                if group is not None:
                    attributes = attributes | group if attributes else group
            self.lists.append(attributes)
            self.traits = append(self.traits, callee_traits("", attributes))


def _read_group(record: Cursor) -> dict[str, str]:
    group: dict[str, str] = {}
    text = record.text() + b"\0"
    number: i64 = 2
    while number < record.count:
        form = record.fields[number]
        if form in (_STRING, _STRING_AND_VALUE):
            key_end: i64 = text.find(b"\0", number + 1)
            end: i64 = key_end if form == _STRING else text.find(b"\0", key_end + 1)
            if end < 0 or end >= record.count:
                raise record.damaged("an attribute's text has no end")
            key = string_attribute(as_text(text[number + 1 : key_end]))
            group[key] = as_text(text[key_end + 1 : end])
            number = end + 1
            continue
        if form not in (_KEYWORD, _KEYWORD_AND_NUMBER, _KEYWORD_WITHOUT_TYPE, _KEYWORD_AND_TYPE):
            raise record.unknown(f"attribute form {form}")
        keyword = _KEYWORDS.get(record.field(number + 1))
        if keyword is not None:
            group[keyword] = ""
        number += 3 if form in (_KEYWORD_AND_NUMBER, _KEYWORD_AND_TYPE) else 2
    return group
