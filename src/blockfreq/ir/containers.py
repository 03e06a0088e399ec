"""Finding the IR in a file: bare, in an ELF object's section, or in the members of an archive.

A file's kind is told by its content. Only one part is in memory at a time, and of a file without
IR only the head is read.
"""

from __future__ import annotations

import codecs
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Flag, auto
from typing import TYPE_CHECKING, BinaryIO, Final, NamedTuple, TypeAlias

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

if TYPE_CHECKING:
    from blockfreq.ir.machine.code import Decoder
    from blockfreq.ir.machine.elf import Image

HOW_TO_GET_IR: Final = (
    "build with clang -flto or -emit-llvm (for ELF, -fembed-bitcode too), "
    "or with rustc -C embed-bitcode=yes"
)
HOW_TO_GET_MAP: Final = (
    "build with clang -gline-tables-only -fbasic-block-address-map -mllvm -pgo-analysis-map=all"
)

# Bare, and in the wrapper of Apple's targets. The reader is not imported just to ask.
BITCODE_MAGICS: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_BITCODE_WITHOUT_PRODUCER: Final = b"BC\xc0\xde\x21"  # its first block is a module
ELF_MAGIC: Final = b"\x7fELF"
# From -ffat-lto-objects, and from -fembed-bitcode or rustc. An object may have both.
_ELF_SECTIONS: Final = (b".llvm.lto\0", b".llvmbc\0")
_MAP_SECTION: Final = b".llvm_bb_addr_map\0"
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
DUMP_OPENING: Final = b"# Machine code for function "
_LOG_HEAD_SIZE: Final = 1 << 16  # warnings may come before the first dump


class Wanted(Flag):
    """What to take from a file. Of an ELF file that has both, that is the bitcode."""

    BITCODE = auto()
    MACHINE = auto()  # a block address map, or on its own also MIR and llc's dumps
    EITHER = BITCODE | MACHINE


class Part(NamedTuple):
    """A file, or a member of one, under the name that messages give it: `libz.a(inflate.o)`."""

    name: str
    ir: bytes  # bitcode, text, or an ELF file with a block address map
    origin: Origin | None = None
    open_decoder: Callable[[Image], Decoder] | None = None  # a map needs one, from a higher layer


Found: TypeAlias = Part | InputError | None  # None stands for a part without IR


def read_parts(path: StrPath, expect_ir: bool, wanted: Wanted = Wanted.BITCODE) -> Iterator[Found]:
    """Yield the parts of a file. A damaged part is yielded as an error, and the rest follow.

    With `expect_ir`, a file of no known kind is taken for text, so that its reader can say what
    is wrong with it, and a file without any IR is an error.
    """
    name = display_path(path)
    has_ir = False
    has_parts = False
    for part in _parts_of_path(os.fspath(path), name, expect_ir, wanted):
        has_parts = True
        has_ir |= part is not None
        if has_ir:  # a folder may also hold an earlier report, which is free to be replaced
            note_input(path)
        yield part
    if expect_ir and not has_ir:
        yield InputError(name, f"holds no {describe_wanted(wanted)}")
    elif not has_parts:
        yield None


def describe_wanted(wanted: Wanted) -> str:
    """Return what a file lacks and how to get it, to follow "holds no"."""
    if wanted is Wanted.MACHINE:
        return f"block address map; {HOW_TO_GET_MAP}"
    machine_code = f". For its machine code, {HOW_TO_GET_MAP}" if wanted is Wanted.EITHER else ""
    return f"LLVM IR; {HOW_TO_GET_IR}{machine_code}"


def is_mir(data: bytes) -> bool:
    """Tell whether text begins as YAML, which LLVM IR never does."""
    start = data[:64].removeprefix(codecs.BOM_UTF8).lstrip()
    if start and not start.startswith((b"#", b"---", b"name:")):
        return False
    return re.match(rb"(?:\xef\xbb\xbf)?(?:\s|#.*)*+(?:---\s|name:)", data) is not None


def is_machine_log(data: bytes) -> bool:
    """Tell whether text has dumps of machine functions, as llc's `-print-after` leaves them."""
    head = data[:_LOG_HEAD_SIZE]
    if head.removeprefix(codecs.BOM_UTF8).startswith(DUMP_OPENING):
        return True
    return (b"*** IR Dump " in head or DUMP_OPENING in head) and b"\n" + DUMP_OPENING in data


def is_bare_ir(path: str) -> bool:
    """Tell whether a regular file begins as bitcode or as textual IR."""
    with suppress(OSError):  # whoever reads it next says what is wrong
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(4) in BITCODE_MAGICS or _starts_as_text_ir(file)
    return False


def parts_in_memory(data: bytes, name: str, wanted: Wanted = Wanted.BITCODE) -> list[Part]:
    """Return the parts with IR, given what a file would hold. There is at least one."""
    parts = []
    for part in _parts(io.BytesIO(data), name, "", True, wanted, 0):
        if isinstance(part, InputError):
            raise part
        if part is not None:
            parts.append(part)
    if not parts:
        raise InputError(name, f"holds no {describe_wanted(wanted)}")
    return parts


def _parts_of_path(path: str, name: str, expect_ir: bool, wanted: Wanted) -> Iterator[Found]:
    try:
        is_stream = path == STANDARD_STREAM or not os.path.isfile(path)  # these cannot seek
        with io.BytesIO(read_bytes(path)) if is_stream else open(path, "rb") as file:
            yield from _parts(file, name, os.path.dirname(path), expect_ir, wanted, 0)
    except OSError as error:
        yield InputError(name, f"cannot be read: {error.strerror}")
    except InputError as error:
        yield error


def _parts(
    file: BinaryIO, name: str, folder: str, expect_ir: bool, wanted: Wanted, depth: int
) -> Iterator[Found]:
    head = file.read(8)
    if head in (archives.MAGIC, archives.THIN_MAGIC):
        if depth == MAX_ARCHIVE_DEPTH:
            raise InputError(name, f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
        yield from _archive_parts(file, name, folder, wanted, depth + 1)
    elif head.startswith(ELF_MAGIC):
        content = _elf_content(file, name, wanted)
        yield None if content is None else Part(name, content)
    elif head.startswith(_OTHER_OBJECTS):
        yield None
    elif wanted is Wanted.MACHINE:
        text = head + file.read(-1 if expect_ir else _HEAD_SIZE)
        is_machine = is_mir(text) or is_machine_log(text) if expect_ir else _is_surely_mir(text)
        yield Part(name, _read(file, 0, file.seek(0, os.SEEK_END))) if is_machine else None
    elif head.startswith(BITCODE_MAGICS) or expect_ir or _starts_as_text_ir(file):
        content = _read(file, 0, file.seek(0, os.SEEK_END))
        yield None if _is_summary(content, name) else Part(name, content)
    else:
        yield None


def _is_summary(content: bytes, name: str) -> bool:
    """Tell whether a file is one of ThinLTO's, which hold summaries and no IR."""
    if not content.startswith(_BITCODE_WITHOUT_PRODUCER):
        return False
    from blockfreq.ir.bitcode.reader import is_summary

    return is_summary(content, name)


def _archive_parts(
    file: BinaryIO, name: str, folder: str, wanted: Wanted, depth: int
) -> Iterator[Found]:
    for member in archives.members(file, name):
        label = f"{name}({member.name})"
        if member.name in _RUST_METADATA:
            continue
        try:
            if member.start is None:
                content, label = _thin_member(member, folder, label)
            else:
                content = _read(file, member.start, member.size)
            yield from _parts(io.BytesIO(content), label, folder, False, wanted, depth)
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


def _elf_content(file: BinaryIO, name: str, wanted: Wanted) -> bytes | None:
    """Return the embedded bitcode, or the whole file for the sake of its map."""
    import struct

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
        for label in (each for each in _ELF_SECTIONS if each in names and Wanted.BITCODE in wanted):
            for section, (offset,) in enumerate(struct.iter_unpack(layout, table)):
                if names.startswith(label, offset):
                    bitcode = content(section).lstrip(b"\0")  # -fembed-bitcode=marker leaves a 0
                    if bitcode:
                        return bitcode
        if Wanted.MACHINE in wanted and _MAP_SECTION in names:
            return _read(file, 0, file.seek(0, os.SEEK_END))
    except Exception as error:  # the library has no one class for what damage makes it raise
        raise InputError(name, f"damaged ELF object: {error}; build it again") from error
    return None


def _starts_as_text_ir(file: BinaryIO) -> bool:
    file.seek(0)
    while line := file.readline(_HEAD_SIZE):
        start = line.removeprefix(codecs.BOM_UTF8).lstrip()
        if start.startswith(b";"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_HEAD_SIZE)
        elif start:
            head = start + file.read(_HEAD_SIZE)
            return re.match(_FIRST_LINE, head) is not None or _is_surely_mir(head)
    return False


def _is_surely_mir(head: bytes) -> bool:
    """Tell MIR from the other YAML in a folder, by its IR or by its first block."""
    signs = rb"(?m)^--- \|\s+(; ModuleID|target |define |declare )|^body: +\|\s+bb\.\d"
    return is_mir(head) and re.search(signs, head) is not None


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    if start + size > file.seek(0, os.SEEK_END):
        raise EOFError(f"it is cut off before byte {start + size}")
    file.seek(start)
    return file.read(size)
