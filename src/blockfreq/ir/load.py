"""Handing IR to its reader. Its kind is told by its content."""

from __future__ import annotations

import codecs

from blockfreq.ir.containers import BITCODE_MAGICS, ELF_MAGIC, Part, is_machine_log, is_mir
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError


def read_part(part: Part) -> list[Module]:
    if part.ir.startswith(ELF_MAGIC) and part.open_decoder is not None:
        from blockfreq.ir.machine.mapped import MappedModule

        return [MappedModule(part.ir, part.name, part.open_decoder)]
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
    if is_mir(data):
        from blockfreq.ir.machine.mir import MirModule

        return [MirModule(data, path)]
    if is_machine_log(data):
        from blockfreq.ir.machine.dumps import DumpModule

        return [DumpModule(data, path)]
    from blockfreq.ir.text.reader import TextModule

    return [TextModule(data, path)]
