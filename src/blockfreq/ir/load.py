"""Loading a module from a file, whose kind is told by its content."""

from __future__ import annotations

import codecs

from blockfreq.errors import InputError
from blockfreq.files import StrPath, display_path, read_bytes
from blockfreq.ir.module import Module

_BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def load(path: StrPath) -> Module:
    """Index the module in a file of textual IR or bitcode. `-` is standard input.

    A body is read when it is first analysed, so that is when a fault inside it is reported.
    """
    name = display_path(path)
    modules = read_modules(read_bytes(path), name)
    if len(modules) != 1:
        raise InputError(name, f"holds {len(modules)} modules, and `load` returns one")
    return modules[0]


def read_modules(data: bytes, path: str) -> list[Module]:
    """Index text, which holds one module, or bitcode, which may hold several."""
    # Each reader is imported only for a file of its kind, since start-up time counts.
    if data.startswith(_BITCODE_MAGICS):
        from blockfreq.ir.bitcode.reader import read_bitcode

        return read_bitcode(data, path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(path, "is saved as UTF-16, but LLVM IR is UTF-8; save it again as that")
    from blockfreq.ir.text.reader import TextModule

    return [TextModule(data, path)]
