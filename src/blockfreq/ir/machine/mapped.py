"""A linked program or an object, as its block address map describes it.

A function goes by its symbol. One that has lost it goes by its address, and of several local ones
with the same name, the later ones get a number, as LLVM gives them when it links modules.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from typing import Final

from blockfreq.ir.body import Metadata
from blockfreq.ir.containers import HOW_TO_GET_MAP
from blockfreq.ir.debug import Location, Subprogram, inline_frames
from blockfreq.ir.machine.address_map import Feature, FunctionMap, MapSection, read_function_map
from blockfreq.ir.machine.code import Code, Decoder, Instruction
from blockfreq.ir.machine.elf import Image, Symbol, read_image
from blockfreq.ir.machine.graph import Blocks, MachineGraph
from blockfreq.ir.machine.module import MachineFunction, MachineModule
from blockfreq.support.errors import InputError

_PLACEMENT_PREFIXES: Final = ("unlikely.", "hot.", "startup.")  # in `.text.hot.f`


class MappedModule(MachineModule):
    def __init__(self, data: bytes, path: str, open_decoder: Callable[[Image], Decoder]) -> None:
        super().__init__(path)
        image = read_image(data, path)
        self.is_object = image.is_object
        self.mapped: list[MappedFunction] = []  # the same as `functions`
        self.named: dict[int, str] = {}  # by a function's address
        self._sections = image.code
        self._copies: Counter[str] = Counter()
        without_edges = 0
        for section in image.maps:
            position = 0
            while position < len(section.data):
                found, following = read_function_map(section, position)
                if Feature.PROBABILITY in found.features and found.blocks:
                    self._add(image, section, position, found)
                else:
                    without_edges += 1
                position = following
        if without_edges and not self.mapped:
            raise InputError(path, f"its block address map has no probabilities; {HOW_TO_GET_MAP}")
        if without_edges:
            self.warnings.append(
                f"{path}: the map has no probabilities for {without_edges:,} of its functions, "
                f"which are left out; {HOW_TO_GET_MAP}"
            )
        self.code = Code(open_decoder(image), [part for f in self.mapped for part in f.ranges])

    def section_at(self, address: int) -> range:
        """Return the addresses of the last section of code to start at or before this one."""
        index = bisect_right(self._sections, address, key=lambda section: section.start) - 1
        return self._sections[index] if index >= 0 else range(0)

    def shown(self, address: int) -> int:
        """Return an address as other tools give it: in an object, from its section's start."""
        return address - self.section_at(address).start if self.is_object else address

    def _add(self, image: Image, section: MapSection, position: int, found: FunctionMap) -> None:
        address = found.ranges[0].start
        if address in self.named:  # the linker has folded two functions into one
            return
        if any(part and part.stop > self.section_at(part.start).stop for part in found.ranges):
            if not (address or self.is_object):  # the linker has dropped its code
                return
            cause = "the block address map is damaged: a function lies outside the code"
            raise InputError(self.path, cause, position=f"byte {section.offset + position}")
        nameless = [Symbol(f"{address:#x}", "internal")]
        (name, linkage), *others = image.symbols.get(address, nameless)
        symbol = name
        while name in self.symbols:
            self._copies[symbol] += 1
            name = f"{symbol}.{self._copies[symbol]}"
        function = MappedFunction(self, name, linkage, section, position, found)
        self.add(function)
        self.mapped.append(function)
        self.named[address] = name
        self.aliases |= {other.name: name for other in others if other.linkage != "internal"}


class MappedFunction(MachineFunction):
    """It keeps only its place in the map, which is decoded again when it is analysed."""

    def __init__(
        self,
        module: MappedModule,
        name: str,
        linkage: str,
        section: MapSection,
        position: int,
        found: FunctionMap,
    ) -> None:
        super().__init__(module, name, linkage)
        self.program = module
        self.ranges = found.ranges
        self._place = section, position
        self._calls = found.entry_count

    def read_map(self) -> FunctionMap:
        return read_function_map(*self._place)[0]

    def read_graph(self) -> MachineGraph:
        found, program = self.read_map(), self.program
        blocks = Blocks()
        instructions: list[Instruction] = []
        calls: set[int] = set()
        for block in found.blocks:
            blocks.add_block(block.id, len(instructions), b"", None)
            for target, prob in block.successors:
                blocks.add_edge(target, prob)
            own = program.code.instructions(block.extent)
            for end in block.call_ends:
                before = bisect_right(own, end - 1, key=lambda each: each.address)
                calls.update([len(instructions) + before - 1] if before else [])
            instructions += own
        graph = MachineGraph(blocks, len(instructions), _Listing(self, instructions, calls))
        starts = (program.shown(block.extent.start) for block in found.blocks)
        graph.extents = [
            range(start, start + len(block.extent))
            for start, block in zip(starts, found.blocks, strict=True)
        ]
        graph.integers = found.frequencies
        return graph

    def read_metadata(self, kind: str) -> Metadata | None:
        """A map has 0 calls also where there was no profile, so 0 says nothing."""
        return ("function_entry_count", self._calls) if kind == "prof" and self._calls else None

    def read_subprogram(self) -> Subprogram | None:
        frames = list(inline_frames(self.program.code.location(self.ranges[0].start)))
        subprogram = frames[-1].subprogram if frames else None
        if subprogram is None or subprogram.line:
            return subprogram
        return subprogram._replace(line=frames[-1].line)  # line tables alone do not declare one


class _Listing:
    def __init__(
        self, function: MappedFunction, instructions: list[Instruction], calls: set[int]
    ) -> None:
        self._name = function.name
        self._program = function.program
        self._instructions = instructions
        self._calls = calls  # maps before version 3 do not mark them

    def text(self, instruction: int) -> str:
        return self._instructions[instruction].text

    def location(self, instruction: int) -> Location | None:
        return self._program.code.location(self._instructions[instruction].address)

    def callee(self, instruction: int) -> str | None:
        _, _, target, symbol = self._instructions[instruction]
        name = None if target is None else self._program.named.get(target)
        if instruction not in self._calls:
            return None if self._calls or name == self._name else name
        if symbol.startswith(".text."):  # an object calls a local function by way of its section
            symbol = symbol.removeprefix(".text.")
            for prefix in _PLACEMENT_PREFIXES:
                symbol = symbol.removeprefix(prefix)
        return name or symbol.removesuffix("@plt")

    def line(self, instruction: int) -> None:
        return None

    def address(self, instruction: int) -> int:
        return self._program.shown(self._instructions[instruction].address)
