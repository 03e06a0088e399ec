"""LLVM's bitstream: nested blocks of records, each a code and a list of integers.

A block states its length, so it can be skipped. A record is spelled out in variable-width
numbers, or follows an abbreviation that the file defined earlier. A `Cursor` reads one block into
a buffer that it reuses, and can come back to any record by its *place*, the offset of its first
bit. The layers above keep places, not objects.

Every declared length is held against the bits that remain in its block before anything is
allocated. Fields are 64 bits wide and read as signed, so a damaged one may be negative: take ids
through `Cursor.index`.

It reads what `BitstreamCursor` does in LLVM 22's Bitstream/Reader/BitstreamReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.abbreviations import (
    ARRAY,
    BLOB,
    CHAR6,
    NO_TAIL,
    VARIABLE,
    Abbreviation,
    step_width,
)
from blockfreq.support.errors import InputError
from blockfreq.support.limits import MAX_ABBREVIATION_SIZE

# What `Cursor.next` returns in place of a record's code.
END: Final = -1
BLOCK: Final = -2

# The ids that open an entry. Higher ones select an abbreviation.
_END_BLOCK: Final = 0
_ENTER_BLOCK: Final = 1
_DEFINE_ABBREVIATION: Final = 2
_UNABBREVIATED: Final = 3

_CHAR6_ALPHABET: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_I64_MIN: Final[i64] = -(2**63)
_SET_BLOCK_ID: Final = 1
_WORD_BITS: Final = 57  # what one 64-bit load holds, wherever in a byte it starts


@final
class Stream:
    """What the cursors over one module share."""

    def __init__(self, data: bytes, path: str) -> None:
        self.data = data
        self.path = path
        self.producer = "an unnamed producer"
        self.abbreviations: dict[int, list[Abbreviation]] = {}  # by block id: those it starts with

    def error(self, place: i64, cause: str) -> InputError:
        return InputError(self.path, cause, None, f"bit {place}")


@final
class Cursor:
    """A position in one block, and the record that was read last."""

    def __init__(self, stream: Stream, block_id: i64, start: i64, end: i64, width: i64) -> None:
        self.stream = stream
        self.data = stream.data
        self.last_word: i64 = len(stream.data) - 8  # reads past it give bits that mean nothing
        self.block_id = block_id
        self.start = start
        self.position = start
        self.end = end
        self.width = width  # of the id that opens each entry
        self.abbreviations = stream.abbreviations.get(block_id) or []
        self.place = start
        self.fields = vec[i64]()  # only the first `count` belong to the record
        self.count: i64 = 0
        # Where the record's blob, its unread array, or the inner block starts, and how long it is.
        self.tail_start = start
        self.tail_length: i64 = 0
        self.tail_step: i64 = NO_TAIL
        self.inner_id: i64 = NONE
        self.inner_width: i64 = 0

    def damaged(self, cause: str) -> InputError:
        return self.stream.error(self.place, f"damaged bitcode: {cause}; build the file again")

    def unknown(self, what: str) -> InputError:
        return self.stream.error(
            self.place,
            f"{what} is unknown to LLVM 11 to 22, and cannot be skipped; the file was written by "
            f"{self.stream.producer}: pass it as text, from that version's llvm-dis",
        )

    def field(self, number: i64) -> i64:
        if number >= self.count:
            raise self.damaged("a record is too short")
        return self.fields[number]

    def index(self, number: i64, limit: i64) -> i64:
        """Return a field that must lie in `range(limit)`."""
        value = self.field(number)
        if value < 0 or value >= limit:
            raise self.damaged("a record refers to something that does not exist")
        return value

    def text(self, first: i64 = 0) -> bytes:
        """Return the fields from `first` on as bytes, with any array that `skim` left unread."""
        text = BytesWriter()
        for number in range(first, self.count):
            text.append(u8(self.fields[number] & 0xFF))
        is_char6 = self.tail_step == CHAR6
        width = step_width(self.tail_step)
        for number in range(self.tail_length):
            item = self._word_at(self.tail_start + number * width) & ((1 << width) - 1)
            if is_char6:
                item = _CHAR6_ALPHABET[item]
            text.append(u8(item & 0xFF))
        return text.getvalue()

    def next(self) -> i64:
        """Read a record and return its code. BLOCK means an inner block, which is passed over."""
        return self._entry(False)

    def skim(self) -> i64:
        """Read a record as `next` does, but not a closing array whose items have a fixed width."""
        return self._entry(True)

    def skip_names(self, code: i64) -> None:
        """Pass quickly over records of one code that are a short id and a short array.

        Where values have names, such records are half of the file's. This stops at any other
        shape, and leaves it to `next`, along with all complaints.
        """
        while self.position < self.end:
            word = self._word_at(self.position)
            number = (word & ((1 << self.width) - 1)) - _UNABBREVIATED - 1
            if number < 0 or number >= len(self.abbreviations):
                return
            abbreviation = self.abbreviations[number]
            if abbreviation.name_code != code:
                return
            used = self.width + 8
            while used < _WORD_BITS and (word >> (used - 1)) & 1:
                used += 8
            if used + 6 > _WORD_BITS or (word >> used) & 32:
                return
            self.position += used + 6 + ((word >> used) & 31) * abbreviation.item_width

    def read_at(self, place: i64) -> i64:
        self.position = place
        return self._entry(False)

    def enter(self) -> Cursor:
        """Return a cursor at the start of the inner block that was just passed over."""
        end = self.tail_start + self.tail_length
        return Cursor(self.stream, self.inner_id, self.tail_start, end, self.inner_width)

    def again(self) -> Cursor:
        """Return another cursor, at the start of this block."""
        return Cursor(self.stream, self.block_id, self.start, self.end, self.width)

    def read_block_info(self) -> None:
        """Read this block as the one that gives other blocks their first abbreviations."""
        shared: list[Abbreviation] | None = None
        while True:
            self.place = self.position
            if self.fixed(self.width) == _DEFINE_ABBREVIATION and shared is not None:
                self._define(shared)
                continue
            code = self.read_at(self.place)
            if code == END:
                return
            if code == _SET_BLOCK_ID:
                shared = self.stream.abbreviations.setdefault(self.field(0), [])

    def fixed(self, width: i64) -> i64:
        position = self.position
        self.position = position + width
        byte = min(position >> 3, self.last_word)
        return (read_i64_le(self.data, byte) >> (position - 8 * byte)) & ((1 << width) - 1)

    def variable(self, width: i64) -> i64:
        """Read a number in chunks of `width` bits, whose top bit says that another follows."""
        byte = min(self.position >> 3, self.last_word)
        word = read_i64_le(self.data, byte) >> (self.position - 8 * byte)
        more: i64 = 1 << (width - 1)
        value = word & (more - 1)
        used = width
        shift: i64 = 0
        while word & more:
            used += width
            if used > _WORD_BITS:
                return self._long_variable(width)
            word >>= width
            shift += width - 1
            value |= (word & (more - 1)) << shift
        self.position += used
        return value

    def _word_at(self, position: i64) -> i64:
        """Return the bits from `position` on, of which `_WORD_BITS` can be relied on.

        `fixed` and `variable` spell this out, because C compilers do not inline it.
        """
        byte = min(position >> 3, self.last_word)
        return read_i64_le(self.data, byte) >> (position - 8 * byte)

    def _long_variable(self, width: i64) -> i64:
        value = 0
        more: i64 = 1 << (width - 1)
        for shift in range(0, 64, int(width - 1)):
            chunk = self.fixed(width)
            value |= int(chunk & (more - 1)) << shift
            if not chunk & more:
                return ((value + 2**63) & (2**64 - 1)) - 2**63
        raise self.damaged("a number is wider than 64 bits")

    def _entry(self, skim: bool) -> i64:
        self.tail_length = 0
        while True:
            self.place = self.position
            entry = self.fixed(self.width)
            if entry > _UNABBREVIATED:
                number = entry - _UNABBREVIATED - 1
                if number >= len(self.abbreviations):
                    raise self.damaged("a record uses an abbreviation that was never defined")
                code = self._abbreviated(self.abbreviations[number], skim)
                break
            if entry == _UNABBREVIATED:
                code = self._unabbreviated()
                break
            if entry == _ENTER_BLOCK:
                return self._pass_block()
            if entry == _END_BLOCK:
                if (self.position + 31) & ~31 != self.end:
                    raise self.damaged("a block does not end where it said it would")
                return END
            self.abbreviations = self.abbreviations.copy()  # other blocks share the first ones
            self._define(self.abbreviations)
        if code < 0 or self.position > self.end:
            raise self.damaged("a record runs past the end of its block")
        return code

    def _unabbreviated(self) -> i64:
        code = self.variable(6)
        count = self._length(6)
        self.count = 0
        self._add_variables(count, 6)
        return code

    def _add_variables(self, count: i64, width: i64) -> None:
        """Append `count` variable-width numbers to the record's fields.

        One load serves all the short numbers that it holds.
        """
        first = self.count
        fields = self._reserve(first + count)
        more: i64 = 1 << (width - 1)
        word = self._word_at(self.position)
        used: i64 = 0
        for number in range(first, first + count):
            if used + 2 * width > _WORD_BITS:
                self.position += used
                word = self._word_at(self.position)
                used = 0
            low = word >> used
            if low & more == 0:
                fields[number] = low & (more - 1)
                used += width
            elif 2 * width <= _WORD_BITS and (low >> width) & more == 0:
                fields[number] = low & (more - 1) | ((low >> width) & (more - 1)) << (width - 1)
                used += 2 * width
            else:
                self.position += used
                fields[number] = self.variable(width)
                word = self._word_at(self.position)
                used = 0
        self.position += used
        self.count = first + count

    def _abbreviated(self, abbreviation: Abbreviation, skim: bool) -> i64:
        steps = abbreviation.steps
        code = steps[0]
        if code < 0:
            code = self._scalar(code)
        count: i64 = len(steps) - 1
        fields = self._reserve(count)
        word = self._word_at(self.position)  # one load serves all the short fields that it holds
        used: i64 = 0
        for number in range(count):
            step = steps[number + 1]
            width = step_width(step)
            if step >= 0:
                fields[number] = step
                continue
            if step != CHAR6 and used + width <= _WORD_BITS:
                value = (word >> used) & ((1 << width) - 1)
                if step > VARIABLE or value >> (width - 1) == 0:
                    fields[number] = value
                    used += width
                    continue
            self.position += used
            fields[number] = self._scalar(step)
            word = self._word_at(self.position)
            used = 0
        self.position += used
        self.count = count
        if abbreviation.tail != NO_TAIL:
            self._tail(abbreviation.tail, skim)
        return code

    def _tail(self, step: i64, skim: bool) -> None:
        if step == BLOB:
            self.tail_length = self._length(8)
            self.tail_step = -8
            self.tail_start = (self.position + 31) & ~31
            self.position = (self.tail_start + 8 * self.tail_length + 31) & ~31
            return
        width = step_width(step)
        length = self._length(width)
        if step < VARIABLE:
            self._add_variables(length, width)
            return
        if skim:
            self.tail_start = self.position
            self.tail_length = length
            self.tail_step = step
            self.position += length * width
            return
        count = self.count + length
        fields = self._reserve(count)
        for number in range(self.count, count):
            fields[number] = self._scalar(step)
        self.count = count

    def _scalar(self, step: i64) -> i64:
        if step >= 0:
            return step
        if step < VARIABLE:
            return self.variable(VARIABLE - step)
        if step == CHAR6:
            return _CHAR6_ALPHABET[self.fixed(6)]
        return self.fixed(-step)

    def _length(self, item_width: i64) -> i64:
        length = self.variable(6)
        if length < 0 or length > self.end or self.position + length * item_width > self.end:
            raise self.damaged("a record runs past the end of its block")
        return length

    def _reserve(self, count: i64) -> vec[i64]:
        if count > len(self.fields):
            self._grow(count)
        return self.fields

    def _grow(self, count: i64) -> None:
        fields = vec[i64]([0] * (count + 32))
        for number in range(self.count):
            fields[number] = self.fields[number]
        self.fields = fields

    def _pass_block(self) -> i64:
        self.inner_id = self.variable(8)
        self.inner_width = self.variable(4)
        self.position = (self.position + 31) & ~31
        self.tail_length = 32 * self.fixed(32)
        self.tail_start = self.position
        self.position += self.tail_length
        missing = self.position - 8 * len(self.data)
        if missing > 0:
            raise self.damaged(f"it is cut off {missing >> 3} bytes before the end of a block")
        if self.position > self.end or self.inner_width < 2 or self.inner_width > 32:
            raise self.damaged("a block has an impossible header")
        return BLOCK

    def _define(self, abbreviations: list[Abbreviation]) -> None:
        count = self.variable(5)
        if count > MAX_ABBREVIATION_SIZE or len(abbreviations) >= MAX_ABBREVIATION_SIZE:
            raise self.damaged(f"more than {MAX_ABBREVIATION_SIZE} abbreviations, or steps in one")
        steps = vec[i64]()
        tail: i64 = NO_TAIL
        while len(steps) < count and tail == NO_TAIL:
            step = self._step()
            if step == BLOB and len(steps) == count - 1:
                tail = step
            elif step == ARRAY and len(steps) == count - 2:
                tail = self._step()
                if tail >= 0 or tail in (ARRAY, BLOB):
                    raise self.damaged("an abbreviation has an array of nothing")
            elif step in (ARRAY, BLOB):
                raise self.damaged("an abbreviation goes on after its array")
            else:
                steps = append(steps, step)
        if len(steps) == 0 or self.position > self.end:
            raise self.damaged("an abbreviation is incomplete")
        abbreviations.append(Abbreviation(steps, tail))

    def _step(self) -> i64:
        if self.fixed(1):
            literal = self.variable(8)
            if literal >= 0:
                return literal
        else:
            encoding = self.fixed(3)
            if 3 <= encoding <= 5:
                return ARRAY if encoding == 3 else CHAR6 if encoding == 4 else BLOB
            width = self.variable(5)
            if encoding == 1 and 0 <= width <= 32:
                return -width
            if encoding == 2 and 0 <= width <= 32 and width != 1:
                return VARIABLE - width if width else 0
        raise self.damaged("an abbreviation has an impossible field")


def unrotate(field: i64) -> i64:
    """Return a signed number that was written with its sign in the lowest bit."""
    magnitude = (field >> 1) & 0x7FFF_FFFF_FFFF_FFFF
    if not field & 1:
        return magnitude
    return -magnitude if magnitude else _I64_MIN
