"""A cursor over tokens, for the parts of a file that are read in full.

The tokens are those of `LLLexer::LexToken` in LLVM 22's AsmParser/LLLexer.cpp.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64, mypyc_attr, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.text.source import (
    BYTE_CLASS,
    ILLEGAL,
    NAME,
    Source,
    is_digit,
    skip_name,
    small_number,
    unquote,
)
from blockfreq.ir.text.words import KEYWORDS
from blockfreq.support.errors import InputError

_MAY_BE_TRIVIA: Final = bytes([byte in b" \t\n\r;/" for byte in range(256)])


class Token:
    """Kinds of token. Punctuation, a lone `!` included, has its own byte as its kind."""

    END: Final = 0
    WORD: Final = 1  # a keyword, a number, or a `$comdat`
    FIELD: Final = 2  # a word with its colon, as in `line:`
    STRING: Final = 3
    LOCAL: Final = 4  # %x
    GLOBAL: Final = 5  # @x
    NODE: Final = 6  # !7
    METADATA_NAME: Final = 7  # !prof, !DILocation
    GROUP: Final = 8  # #0
    SUMMARY: Final = 9  # ^0


@final
@mypyc_attr(free_list_len=1)
class Lexer:
    """A cursor over tokens, whose current one is `data[start:end]`. From `limit` on it is END."""

    def __init__(self, source: Source, position: i64, limit: i64) -> None:
        self.source = source
        self.limit = limit
        self.kind: i64 = Token.END
        self.code: i64 = NONE  # of a keyword
        self.start = position
        self.end = position
        self.previous_end = position
        self.float_type = "double"  # the last that was read, since a literal's value depends on it
        self.advance()

    def advance(self) -> None:
        source = self.source
        data = source.data
        self.previous_end = self.end
        start = self.end
        if 0 <= start < len(data) and data[start] == ord(" "):
            start += 1
        if not 0 <= start < len(data) or _MAY_BE_TRIVIA[data[start]]:
            start = source.skip_trivia(start)
        self.start = start
        self.code = NONE
        if start >= self.limit:
            self.kind = Token.END
            return
        byte: u8 = data[start]
        end = start + 1
        kind = i64(byte)
        if BYTE_CLASS[byte] == NAME:
            end = source.skip_sigil_name(start) if byte == ord("$") else skip_name(data, end)
            if end < self.limit and data[end] == ord(":"):
                kind = Token.FIELD
                end += 1
            else:
                kind = Token.WORD
                if end - start > 3 and byte == ord("i") and is_digit(data[start + 1]):
                    end = _skip_digits(data, start + 1, end)  # `i32-1` is two tokens
                if not is_digit(data[end - 1]) or end - start > 4:  # else it is like `i32`
                    self.code = KEYWORDS.find(data, start, end)
        elif byte == ord("%") or byte == ord("@"):
            kind = Token.LOCAL if byte == ord("%") else Token.GLOBAL
            end = source.skip_sigil_name(start)
            if end == start + 1:
                raise source.error(start, f"a name must follow '{chr(byte)}'")
        elif byte == ord("!"):
            after = source.skip_trivia(end)  # `! 7` is as good as `!7`
            if after < self.limit and is_digit(data[after]):
                kind = Token.NODE
                end = skip_name(data, after)
            elif end < self.limit and BYTE_CLASS[data[end]] == NAME:
                kind = Token.METADATA_NAME
                end = skip_name(data, end)
        elif byte == ord('"'):
            kind = Token.STRING
            end = source.skip_string(start)
        elif byte == ord("#") or byte == ord("^"):
            kind = Token.GROUP if byte == ord("#") else Token.SUMMARY
            end = skip_name(data, end)
        elif BYTE_CLASS[byte] == ILLEGAL:
            raise illegal_byte(source, start)
        self.kind = kind
        self.end = end

    def seek(self, position: i64) -> None:
        self.end = position
        self.advance()

    def skip(self) -> None:
        """Step over one token, or over all that it brackets."""
        kind = self.kind
        if kind == ord("(") or kind == ord("{") or kind == ord("[") or kind == ord("<"):
            self.end = self.source.skip_group(self.start)
        self.advance()

    def take(self, kind: i64) -> bool:
        """Step over the current token if it is of this kind."""
        if self.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: i64, what: str) -> None:
        if not self.take(kind):
            raise self.unexpected(what)

    def unexpected(self, what: str) -> InputError:
        if self.start >= len(self.source.data):
            return self.source.error(
                self.previous_end - 1, f"expected {what}, but the file ends; is it cut off?"
            )
        if self.kind == Token.END:
            return self.source.error(self.previous_end - 1, f"expected {what} here")
        found = self.source.quote(self.start, self.end)
        return self.source.error(self.start, f"expected {what}, but found {found}")

    def next_byte(self) -> i64:
        """Return the first byte of the token after this one, or NONE."""
        position = self.source.skip_trivia(self.end)
        return self.source.data[position] if position < self.limit else NONE

    def spells(self, text: bytes) -> bool:
        if self.kind == Token.END or self.end - self.start != len(text):
            return False
        data = self.source.data
        for offset in range(self.end - self.start):
            if data[self.start + offset] != text[offset]:
                return False
        return True

    def spelling(self) -> str:
        return as_text(self.source.data[self.start : self.end])

    def name(self) -> str:
        """Return what a string stands for, or a name without its sigil."""
        start = self.start if self.kind == Token.STRING else self.start + 1
        return as_text(unquote(self.source.data, start, self.end))

    def number(self) -> i64:
        """Return the number in `!7` or `#7`."""
        digits = self.source.skip_trivia(self.start + 1)
        number = small_number(self.source.data, digits, self.end)
        if number < 0:
            raise self.unexpected("a number")
        return number


def _skip_digits(data: bytes, position: i64, end: i64) -> i64:
    while position < end and is_digit(data[position]):
        position += 1
    return position


def illegal_byte(source: Source, position: i64) -> InputError:
    character = source.data[position : position + 4].decode("utf-8", "replace")[0]
    cause = f"{character!r} cannot occur in LLVM IR, outside quotes and comments"
    return source.error(position, cause)
