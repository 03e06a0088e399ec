"""Loading a module from a file, whose kind is told by its content."""

from __future__ import annotations

import codecs

from blockfreq.errors import InputError
from blockfreq.files import StrPath, display_path
from blockfreq.ir.containers import BITCODE_MAGICS, Part, read_parts
from blockfreq.ir.module import Module


def load(path: StrPath) -> Module:
    """Index the module in textual IR, bitcode, an object or an archive. `-` is standard input.

    A body is read when it is first analysed, so that is when a fault inside it is reported.
    """
    modules: list[Module] = []
    for part in read_parts(path, expect_ir=True):
        if isinstance(part, InputError):
            raise part
        if part is not None:
            modules += read_modules(part.ir, part.name)
        if len(modules) > 1:
            raise InputError(display_path(path), "holds several modules; read it with `load_all`")
    return modules[0]


def read_part(part: Part) -> list[Module]:
    modules = read_modules(part.ir, part.name)
    for module in modules:
        module.origin = part.origin
    return modules


def read_modules(data: bytes, path: str) -> list[Module]:
    """Index text, which holds one module, or bitcode, which may hold several."""
    # Each reader is imported only for a file of its kind, since start-up time counts.
    if data.startswith(BITCODE_MAGICS):
        from blockfreq.ir.bitcode.reader import read_bitcode

        return read_bitcode(data, path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(path, "is saved as UTF-16, but LLVM IR is UTF-8; save it again as that")
    from blockfreq.ir.text.reader import TextModule

    return [TextModule(data, path)]
