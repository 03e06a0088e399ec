"""Finding the IR in a file: bare, in an ELF object's section, or in the members of an archive.

A file's kind is told by its content. Only one part is in memory at a time, and of a file without
IR only the head is read.
"""

from __future__ import annotations

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, Final, NamedTuple, TypeAlias

from blockfreq.ir import archives
from blockfreq.ir.origin import Origin
from blockfreq.support.errors import InputError
from blockfreq.support.files import (
    STANDARD_STREAM,
    StrPath,
    display_path,
    note_input,
    open_input,
    read_bytes,
)
from blockfreq.support.limits import MAX_ARCHIVE_DEPTH

HOW_TO_GET_IR: Final = (
    "build with clang -flto or -emit-llvm (for ELF, -fembed-bitcode too), "
    "or with rustc -C embed-bitcode=yes"
)

# Bare, and in the wrapper of Apple's targets. The reader is not imported just to ask.
BITCODE_MAGICS: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_BITCODE_WITHOUT_PRODUCER: Final = b"BC\xc0\xde\x21"  # its first block is a module
_ELF_MAGIC: Final = b"\x7fELF"
# From -ffat-lto-objects, and from -fembed-bitcode or rustc. An object may have both.
_ELF_SECTIONS: Final = (b".llvm.lto\0", b".llvmbc\0")
# Mach-O, WebAssembly, and COFF for x86-64 and ARM64.
_OTHER_OBJECTS: Final = (
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"\x64\x86",
    b"\x64\xaa",
)
_RUST_METADATA: Final = (
    "lib.rmeta",
    "lib.rmeta-link",
)  # in every rlib, and no object of the user's
_HEAD_SIZE: Final = 4096
# How the first line of textual IR that is no comment begins.
_FIRST_LINE: Final = (
    rb"source_filename\s*=|target\s+(triple|datalayout)\s*=|module\s+asm\b|attributes\s+#\d"
    rb"|(define|declare)\s[^@=;]*@([-\w$.]+|\"[^\"]*\")\s*\("
    rb"|%([-\w$.]+|\"[^\"]*\")\s*=\s*type\s|\$\S+\s*=\s*comdat\s|!\S+\s*=\s*(distinct\s+)?!"
    rb"|@([-\w$.]+|\"[^\"]*\")\s*=[^\n]*\b(global|constant|alias|ifunc)\s"
)


class Part(NamedTuple):
    """A file, or a member of one, under the name that messages give it: `libz.a(inflate.o)`."""

    name: str
    ir: bytes  # bitcode or text
    origin: Origin | None = None


Found: TypeAlias = Part | InputError | None  # None stands for a part without IR


def read_parts(path: StrPath, expect_ir: bool) -> Iterator[Found]:
    """Yield the parts of a file. A damaged part is yielded as an error, and the rest follow.

    With `expect_ir`, a file of no known kind is taken for text, so that its reader can say what
    is wrong with it, and a file without any IR is an error.
    """
    name = display_path(path)
    has_ir = False
    has_parts = False
    for part in _parts_of_path(os.fspath(path), name, expect_ir):
        has_parts = True
        has_ir |= part is not None
        if has_ir:  # a folder may also hold an earlier report, which is free to be replaced
            note_input(path)
        yield part
    if expect_ir and not has_ir:
        yield InputError(name, f"holds no LLVM IR; {HOW_TO_GET_IR}")
    elif not has_parts:
        yield None


def is_bare_ir(path: str) -> bool:
    """Tell whether a regular file begins as bitcode or as textual IR."""
    with suppress(OSError):  # whoever reads it next says what is wrong
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(4) in BITCODE_MAGICS or _starts_as_text_ir(file)
    return False


def parts_in_memory(data: bytes, name: str) -> list[Part]:
    """Return the parts with IR, given what a file would hold. There is at least one."""
    parts = []
    for part in _parts(io.BytesIO(data), name, "", True, 0):
        if isinstance(part, InputError):
            raise part
        if part is not None:
            parts.append(part)
    if not parts:
        raise InputError(name, f"holds no LLVM IR; {HOW_TO_GET_IR}")
    return parts


def _parts_of_path(path: str, name: str, expect_ir: bool) -> Iterator[Found]:
    try:
        is_stream = path == STANDARD_STREAM or not os.path.isfile(path)  # these cannot seek
        with io.BytesIO(read_bytes(path)) if is_stream else open(path, "rb") as file:
            yield from _parts(file, name, os.path.dirname(path), expect_ir, 0)
    except OSError as error:
        yield InputError(name, f"cannot be read: {error.strerror}")
    except InputError as error:
        yield error


def _parts(file: BinaryIO, name: str, folder: str, expect_ir: bool, depth: int) -> Iterator[Found]:
    head = file.read(8)
    if head in (archives.MAGIC, archives.THIN_MAGIC):
        if depth == MAX_ARCHIVE_DEPTH:
            raise InputError(name, f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
        yield from _archive_parts(file, name, folder, depth + 1)
    elif head.startswith(_ELF_MAGIC):
        bitcode = _embedded_bitcode(file, name)
        yield None if bitcode is None else Part(name, bitcode)
    elif head.startswith(_OTHER_OBJECTS):
        yield None
    elif head.startswith(BITCODE_MAGICS) or expect_ir or _starts_as_text_ir(file):
        content = _read(file, 0, file.seek(0, os.SEEK_END))
        yield None if _is_summary(content, name) else Part(name, content)
    else:
        yield None


def _is_summary(content: bytes, name: str) -> bool:
    """ThinLTO leaves bitcode files beside the objects that hold summaries, and no IR."""
    if not content.startswith(_BITCODE_WITHOUT_PRODUCER):
        return False
    from blockfreq.ir.bitcode.reader import is_summary

    return is_summary(content, name)


def _archive_parts(file: BinaryIO, name: str, folder: str, depth: int) -> Iterator[Found]:
    for member in archives.members(file, name):
        label = f"{name}({member.name})"
        if member.name in _RUST_METADATA:
            continue
        try:
            if member.start is None:
                content, label = _thin_member(member, folder, label)
            else:
                content = _read(file, member.start, member.size)
            yield from _parts(io.BytesIO(content), label, folder, False, depth)
        except InputError as error:
            yield error


def _thin_member(member: archives.Member, folder: str, label: str) -> tuple[bytes, str]:
    path = os.path.join(folder, member.name)
    if not os.path.isfile(path):
        raise InputError(label, f"this thin archive needs the file {path}, which is missing")
    if member.inner_header is None:
        content = read_bytes(path)
        if content.startswith(archives.THIN_MAGIC):  # archivers flatten these, so it may be a cycle
            raise InputError(label, "a thin archive lists another; build it again")
        return content, label
    with open_input(path) as file:
        for inner in archives.members(file, path):
            if inner.header == member.inner_header and inner.start is not None:
                return _read(file, inner.start, inner.size), f"{label}({inner.name})"
    raise InputError(label, f"{path} has changed since this thin archive was made; build it again")


def _embedded_bitcode(file: BinaryIO, name: str) -> bytes | None:
    from elftools.elf.elffile import ELFFile

    try:
        file.seek(0)
        elf = ELFFile(file)
        if elf.num_sections() == 0:
            return None
        entry_size = elf["e_shentsize"]
        table = _read(file, elf["e_shoff"], elf.num_sections() * entry_size)

        def content(section: int) -> bytes:
            header = elf.structs.Elf_Shdr.parse(table[section * entry_size :][:entry_size])
            return _read(file, header["sh_offset"], header["sh_size"])

        # An object can have a section per function, and the library takes long over each. So it
        # parses only the headers whose first field is a name that we want.
        names = content(elf.get_shstrndx())
        layout = f"{'<' if elf.little_endian else '>'}I{entry_size - 4}x"
        for wanted in (wanted for wanted in _ELF_SECTIONS if wanted in names):
            for section, (offset,) in enumerate(struct.iter_unpack(layout, table)):
                if names.startswith(wanted, offset):
                    bitcode = content(section).lstrip(b"\0")  # -fembed-bitcode=marker leaves a 0
                    if bitcode:
                        return bitcode
    except Exception as error:  # the library has no one class for what damage makes it raise
        raise InputError(name, f"damaged ELF object: {error}; build it again") from error
    return None


def _starts_as_text_ir(file: BinaryIO) -> bool:
    file.seek(0)
    while line := file.readline(_HEAD_SIZE):
        start = line.removeprefix(b"\xef\xbb\xbf").lstrip()
        if start.startswith(b";"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_HEAD_SIZE)
        elif start:
            return re.match(_FIRST_LINE, start + file.read(_HEAD_SIZE)) is not None
    return False


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    if start + size > file.seek(0, os.SEEK_END):
        raise EOFError(f"it is cut off before byte {start + size}")
    file.seek(start)
    return file.read(size)
