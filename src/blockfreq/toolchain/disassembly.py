"""Decoding a program's instructions with llvm-objdump, and their lines with llvm-symbolizer."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Final

from blockfreq.ir.debug import Location
from blockfreq.ir.machine.code import Instruction
from blockfreq.ir.machine.elf import Image
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.binaries import OFFLINE, symbolize
from blockfreq.toolchain.find import find_tool
from blockfreq.toolchain.process import run_tool

# An instruction, and in an object the symbol of the first relocation below it.
_INSTRUCTION: Final = re.compile(
    r"^ *([0-9a-f]+): +\t(.*)(?:\n\t+ *[0-9a-f]+: +R_\w+\t(.*?)(?:[-+]0x[0-9a-f]+)?$)?",
    re.MULTILINE,
)
_TARGET: Final = re.compile(r"(?<![#;] )(?<!// )\b0x([0-9a-f]+) <(.*?)(\+0x[0-9a-f]+)?>$")


class LlvmDecoder:
    """Runs the tools on one file."""

    def __init__(self, image: Image) -> None:
        self._image = image

    def disassemble(self, addresses: range) -> list[Instruction]:
        if not addresses:
            return []
        options = ["--disassemble", "--disassemble-zeroes", "--no-show-raw-insn"]
        options += [f"--start-address={addresses.start}", f"--stop-address={addresses.stop}"]
        options += ["--reloc"] if self._image.is_object else []
        with self._on_disk() as path:
            command = [find_tool("llvm-objdump"), *options, path]
            printed = run_tool(command, doing=f"to read {self._image.path}", environment=OFFLINE)
        return [
            self._instruction(*row) for row in _INSTRUCTION.findall(os.fsdecode(printed.stdout))
        ]

    def symbolize(self, addresses: Iterable[int]) -> dict[int, Location | None]:
        with self._on_disk() as path:
            return symbolize(path, addresses, os.getcwd())

    def _instruction(self, address: str, text: str, relocated: str) -> Instruction:
        text = " ".join(text.split())
        match = _TARGET.search(text) if text.endswith(">") else None
        if match is None:
            return Instruction(int(address, 16), text, None, relocated)
        if relocated:  # the target is only a placeholder
            return Instruction(
                int(address, 16), f"{text[: match.start()]}<{relocated}>", None, relocated
            )
        if self._image.is_object:  # nor would its address mean anything to the user
            text = text[: match.start()] + text[match.end(1) + 1 :]
        return Instruction(int(address, 16), text, int(match[1], 16), "" if match[3] else match[2])

    @contextmanager
    def _on_disk(self) -> Iterator[str]:
        """A program is best read where it lies, since its debug information may lie beside it."""
        path, data, is_object, *_ = self._image
        if not is_object and os.path.isfile(path) and os.path.getsize(path) == len(data):
            yield os.path.abspath(path)
            return
        with scratch_folder() as folder:
            copy = os.path.join(folder, "image")
            with open(copy, "wb") as file:
                file.write(data)
            yield copy
