"""What the binary profile formats share: checked reads, ULEB128, zlib and the hash of a name."""

from __future__ import annotations

import struct
from hashlib import md5
from typing import Final, final

from mypy_extensions import i64

from blockfreq.support.errors import InputError
from blockfreq.support.limits import MAX_DECOMPRESSED_BYTES

MAX_U64: Final = 2**64 - 1


def name_hash(name: str) -> int:
    """Return the key by which profiles know a name: the first 8 bytes of its MD5."""
    digest = md5(name.encode("utf-8", "surrogateescape"), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], "little")


@final
class Cursor:
    """A position in a file's bytes. No read passes `end`, whatever length the file declares."""

    def __init__(self, data: bytes, path: str, order: str = "<") -> None:
        self.data = data
        self.path = path
        self.order = order  # "<" or ">", as `struct` spells byte order
        self.position: i64 = 0
        self.end: i64 = len(data)
        self.unit = "byte"  # what messages say that a position counts

    def error(self, cause: str) -> InputError:
        return InputError(self.path, cause, position=f"{self.unit} {self.position}")

    def remaining(self) -> int:
        return self.end - self.position

    def at_end(self) -> bool:
        return self.position >= self.end

    def require(self, size: int) -> None:
        """Refuse unless `size` more bytes are there. Call it before trusting a declared count."""
        if not 0 <= size <= self.remaining():
            raise self.error(
                f"the profile is cut off or damaged: {size} more bytes are needed and "
                f"{self.remaining()} are left. Record or copy it again"
            )

    def skip(self, size: int) -> None:
        self.require(size)
        self.position += size

    def seek(self, position: int) -> None:
        """Move to an offset from the start of the data."""
        self.require(max(0, position - int(self.position)))
        self.position = position

    def take(self, size: int) -> bytes:
        start = self.position
        self.skip(size)
        return self.data[start : self.position]

    def section(self, size: int) -> Cursor:
        """Step over `size` bytes, and return a cursor that is confined to them."""
        inner = Cursor(self.data, self.path, self.order)
        inner.unit = self.unit
        inner.position = self.position
        self.skip(size)
        inner.end = self.position
        return inner

    def unsigned(self, size: i64) -> int:
        """Read an integer of 1 to 8 bytes."""
        start = self.position
        self.skip(size)
        is_little = self.order == "<"
        if size == 8 and self.data[start + 7 if is_little else start] >= 0x40:
            return int.from_bytes(self.data[start : start + 8], "little" if is_little else "big")
        value: i64 = 0
        for index in range(size):
            value = value << 8 | self.data[start + (size - 1 - index if is_little else index)]
        return value

    def u16(self) -> int:
        return self.unsigned(2)

    def u32(self) -> int:
        return self.unsigned(4)

    def u64(self) -> int:
        return self.unsigned(8)

    def u64s(self, count: int) -> list[int]:
        start = self.position
        self.skip(8 * count)
        return list(struct.unpack_from(f"{self.order}{count}Q", self.data, start))

    def uleb(self) -> int:
        """Read a ULEB128 number of at most 64 bits."""
        value = 0
        shift = 0
        while shift < 70:
            if self.position >= self.end:
                self.require(1)
            byte = self.data[self.position]
            self.position += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                if value > MAX_U64:
                    break
                return value
            shift += 7
        raise self.error("the profile is damaged: a number has more than 64 bits")

    def c_string(self) -> str:
        """Read a name that ends with a zero byte."""
        stop = self.data.find(b"\0", self.position, self.end)
        name = self.take((self.end if stop < 0 else stop) - self.position)
        self.skip(1)
        return name.decode("utf-8", "surrogateescape")

    def inflate(self, packed_size: int, plain_size: int) -> Cursor:
        """Step over zlib data, and return a cursor on what it holds."""
        import zlib

        if plain_size > MAX_DECOMPRESSED_BYTES:
            raise self.error(
                f"compressed data declares {plain_size} bytes, "
                f"and the limit is {MAX_DECOMPRESSED_BYTES}"
            )
        packed = self.section(packed_size)
        stream = zlib.decompressobj()
        try:
            plain = stream.decompress(self.data[packed.position : packed.end], plain_size + 1)
        except zlib.error as error:
            raise packed.error(f"the profile's compressed data is damaged ({error})") from None
        if len(plain) != plain_size or not stream.eof:
            raise packed.error(f"compressed data does not hold the {plain_size} bytes it declares")
        inner = Cursor(plain, self.path, self.order)
        inner.unit = f"{self.unit} {packed.position}, decompressed byte"
        return inner
