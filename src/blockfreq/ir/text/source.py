"""The bytes of one IR file, and the lowest-level ways to step through them.

Positions are byte offsets. Nothing here looks at line breaks, except to end a comment.
"""

from __future__ import annotations

import re
from typing import Final, final

from librt.strings import read_u64_le
from mypy_extensions import i64, u8, u64

from blockfreq.support.errors import InputError

# Classes of byte.
SPACE: Final = 0
NAME: Final = 1
PUNCTUATION: Final = 2
ILLEGAL: Final = 3


def _class_of(byte: int) -> int:
    character = chr(byte)
    if byte >= 0x80:  # a no-break space would glue two words together
        return ILLEGAL
    if character.isalnum() or character in "-$._+\\":
        return NAME
    if character in " \t\n\r":
        return SPACE
    return PUNCTUATION if character in '%@!#^"()[]{}<>,=*:;|/' else ILLEGAL


BYTE_CLASS: Final = bytes([_class_of(byte) for byte in range(256)])

_PAGE_BYTES: Final = 4096

_LOW_BITS: Final[u64] = 0x7F7F_7F7F_7F7F_7F7F
_HIGH_BITS: Final[u64] = 0x8080_8080_8080_8080
_EACH_BYTE: Final[u64] = 0x0101_0101_0101_0101


@final
class Source:
    """A file's content and name."""

    def __init__(self, data: bytes, path: str) -> None:
        self.data = data
        self.path = path
        # What `%T = type i32` stands for: a `Type` and a width. An alias precedes all its uses.
        self.type_aliases: dict[str, tuple[int, int]] = {}
        self._page_lines: list[int] | None = None  # by page, the line that it starts on

    def line_at(self, position: i64) -> i64:
        lines = self._page_lines
        if lines is None:
            lines = [1]
            for start in range(0, len(self.data), _PAGE_BYTES):
                lines.append(lines[-1] + self.data.count(b"\n", start, start + _PAGE_BYTES))
            self._page_lines = lines  # only now, since threads may share it
        page = max(position, i64(0)) // _PAGE_BYTES
        return lines[page] + self.data.count(b"\n", page * _PAGE_BYTES, position)

    def error(self, position: i64, cause: str) -> InputError:
        return InputError(self.path, cause, self.line_at(min(position, len(self.data) - 1)))

    def quote(self, start: i64, end: i64) -> str:
        """Return a piece of the file, short and harmless enough for a message."""
        return repr(self.data[start : min(end, start + 60)].decode("utf-8", "replace"))

    def skip_trivia(self, position: i64) -> i64:
        """Return the first position from here on that is neither space nor comment."""
        data = self.data
        size: i64 = len(data)
        while position < size:
            byte: u8 = data[position]
            if byte == ord(" ") or BYTE_CLASS[byte] == SPACE:
                position += 1
            elif byte == ord(";") or byte == ord("/"):
                position = self.skip_comment(position)
            else:
                break
        return position

    def skip_comment(self, start: i64) -> i64:
        data = self.data
        size: i64 = len(data)
        if data[start] == ord("/"):
            if data[start : start + 2] != b"/*":
                raise self.error(start, "unexpected '/'; a comment in LLVM IR starts with ';'")
            close: i64 = data.find(b"*/", start + 2)
            if close < 0:
                raise self.error(start, "this comment is never closed")
            return close + 2
        position = start
        while position + 8 <= size and not _may_end_line(read_u64_le(data, position)):
            position += 8
        while position < size and data[position] != ord("\n") and data[position] != ord("\r"):
            position += 1
        return position

    def skip_string(self, quote: i64) -> i64:
        """Return the position after the closing quote. A quote inside is written `\\22`."""
        data = self.data
        size: i64 = len(data)
        position = quote + 1
        while position + 8 <= size and not _has_byte(read_u64_le(data, position), ord('"')):
            position += 8
        while position < size:
            if data[position] == ord('"'):
                return position + 1
            position += 1
        raise self.error(quote, "this string is never closed; is the file cut off?")

    def skip_sigil_name(self, sigil: i64) -> i64:
        """Return the end of a token such as `%x`, `@"a b"` or `!7`."""
        if sigil + 1 < len(self.data) and self.data[sigil + 1] == ord('"'):
            return self.skip_string(sigil + 1)
        return skip_name(self.data, sigil + 1)

    def skip_body(self, opening: i64) -> i64:
        """Return what `skip_group` does, but at the speed of memchr if the body allows it."""
        data = self.data
        close: i64 = data.find(b"}", opening)
        last_line: i64 = max(opening, data.rfind(b"\n", opening, close))
        if (
            close < 0
            or data.find(b'"', opening, close) >= 0
            or data.find(b"{", opening + 1, close) >= 0
            or data.find(b"/", opening, close) >= 0
            or data.find(b";", last_line, close) >= 0
        ):
            return self.skip_group(opening)
        return close + 1

    def skip_group(self, opening: i64) -> i64:
        """Return the position after the bracket that closes the one at `opening`."""
        data = self.data
        size: i64 = len(data)
        opener: u8 = data[opening]
        closer: u8 = opener + 1 if opener == ord("(") else opener + 2
        depth: i64 = 1
        position = opening + 1
        while position < size:
            while position + 8 <= size:
                word = read_u64_le(data, position)
                if _matters_in_group(word, opener, closer):
                    break
                position += 8
            stop = min(position + 8, size)
            while position < stop:
                byte: u8 = data[position]
                if byte == ord('"'):
                    position = self.skip_string(position)
                elif byte == ord(";") or byte == ord("/"):
                    position = self.skip_comment(position)
                else:
                    position += 1
                    if byte == opener:
                        depth += 1
                    elif byte == closer:
                        depth -= 1
                        if depth == 0:
                            return position
        raise self.error(opening, f"this '{chr(opener)}' is never closed; is the file cut off?")


def skip_name(data: bytes, position: i64) -> i64:
    """Return the end of the run of name bytes that starts here. Words and numbers are such runs."""
    size: i64 = len(data)
    classes = BYTE_CLASS
    while 0 <= position < size and classes[data[position]] == NAME:  # `0 <=` spares a check
        position += 1
    return position


def skip_name_backward(data: bytes, end: i64) -> i64:
    """Return the start of the run of name bytes that ends here. Something must come before it."""
    classes = BYTE_CLASS
    while classes[data[end - 1]] == NAME:
        end -= 1
    return end


def first_bytes(data: bytes, start: i64, length: i64) -> u64:
    """Return the first eight bytes of a span, or all of a shorter one, as one integer."""
    word = read_u64_le(data, start) if start + 8 <= len(data) else _last_bytes(data, start)
    return word if length >= 8 else word & ((u64(1) << u64(8 * length)) - 1)


def _last_bytes(data: bytes, start: i64) -> u64:
    return read_u64_le(data[start:].ljust(8, b"\0"), 0)


def is_digit(byte: u8) -> bool:
    return ord("0") <= byte <= ord("9")


def is_empty_name(data: bytes, sigil: i64) -> bool:
    """Tell `%""`, which takes the next number as if no name were written."""
    return data[sigil + 1] == ord('"') and data[sigil + 2] == ord('"')


def small_number(data: bytes, start: i64, end: i64) -> i64:
    """Return the value of up to 18 decimal digits, or -1 if the span is anything else."""
    if not 0 < end - start <= 18:
        return -1
    number: i64 = 0
    for position in range(start, end):
        byte: u8 = data[position]
        if not is_digit(byte):
            return -1
        number = number * 10 + i64(byte) - ord("0")
    return number


def unquote(data: bytes, start: i64, end: i64) -> bytes:
    """Return the bytes that a name or string stands for. `start` is past any sigil."""
    if start == end or data[start] != ord('"'):
        return data[start:end]
    content = data[start + 1 : end - 1]
    return re.sub(rb"\\(\\|[0-9A-Fa-f]{2})", _escaped, content) if b"\\" in content else content


def _escaped(match: re.Match[bytes]) -> bytes:
    return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])


# The tests below look at eight bytes at once. No sum carries out of a byte, so none overflows.


def _differing(word: u64, byte: u8) -> u64:
    """Return a word whose high bits mark the bytes of `word` that are not `byte`."""
    difference = word ^ (u64(byte) * _EACH_BYTE)
    return ((difference & _LOW_BITS) + _LOW_BITS) | difference


def _any_equal(marks: u64) -> bool:
    return (marks & _HIGH_BITS) ^ _HIGH_BITS != 0


def _has_byte(word: u64, byte: u8) -> bool:
    return _any_equal(_differing(word, byte))


def _may_end_line(word: u64) -> bool:
    return _any_equal(_differing(word, ord("\n")) & _differing(word, ord("\r")))


def _matters_in_group(word: u64, opener: u8, closer: u8) -> bool:
    others = _differing(word, opener) & _differing(word, closer) & _differing(word, ord('"'))
    return _any_equal(others & _differing(word, ord(";")) & _differing(word, ord("/")))
