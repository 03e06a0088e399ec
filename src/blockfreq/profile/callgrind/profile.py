"""Callgrind's counts as a profile, which fits a linked program that has a block address map.

A run names its files by path, and has no checksum of them. So a file is taken for ours if its
counts follow our map: no block is entered in the middle, and each jump leads to a successor.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.machine.address_map import BlockFlag, MappedBlock
from blockfreq.ir.machine.mapped import MappedFunction, MappedModule
from blockfreq.ir.module import Function, Module
from blockfreq.profile.callgrind.counts import ObjectCounts, Transfer, add_up
from blockfreq.profile.callgrind.edges import MachineCounts, count_edges, successor_at
from blockfreq.profile.measurement import Binding, Measurement, Profile, RawCounts
from blockfreq.profile.stage import COUNTERS
from blockfreq.support.errors import InputError

T = TypeVar("T")


class CallgrindProfile(Profile):
    """The exact counts of every program and library in some runs, by address."""

    kind = "callgrind"
    description = "counts by address"
    stage = COUNTERS  # no stage of IR fits it, and binding says so
    is_exact = True
    counts_addresses = True

    def __init__(self, objects: dict[str, ObjectCounts], path: str) -> None:
        self.objects = objects
        self.path = path

    def plus(self, others: Sequence[Profile]) -> CallgrindProfile:
        runs = [each.objects for each in (self, *others) if isinstance(each, CallgrindProfile)]
        return CallgrindProfile(add_up(runs), self.path)

    def raw_counts(self) -> dict[str, RawCounts]:
        raise InputError(self.path, "counts addresses, so name the program that ran with --ir")

    def _bind(self, module: Module, inference: str) -> CallgrindBinding:
        if not isinstance(module, MappedModule) or module.is_object:
            raise InputError(
                self.path,
                f"counts the addresses of a linked program, which {module.path} is not. Name the "
                "program that ran",
            )
        bindings = [CallgrindBinding(module, counts) for counts in self._namesakes(module.path)]
        faults = [binding.find_misfit(self.path) for binding in bindings]
        for binding, fault in zip(bindings, faults, strict=True):
            if fault is None:
                return binding
        if len(faults) == 1 and faults[0] is not None:
            raise faults[0]
        names = ", ".join(sorted(os.path.basename(path) for path in self.objects))
        place = next((fault for fault in faults if fault and fault.line), None)
        raise InputError(
            self.path,
            f"this is a run of other code than {module.path}; it counts {names or 'nothing'}. "
            "Run this very program under callgrind",
            None if place is None else place.line,
        )

    def _namesakes(self, path: str) -> list[ObjectCounts]:
        """A program may have been moved or renamed since it ran, so the last resort is any file."""
        if (real := os.path.realpath(path)) in self.objects:
            return [self.objects[real]]
        name = os.path.basename(real)
        alike = [each for at, each in self.objects.items() if os.path.basename(at) == name]
        return alike or list(self.objects.values())


class _ByAddress(Generic[T]):
    """Counts whose keys are found by a range of addresses."""

    def __init__(self, counts: Counter[T], addresses: list[int]) -> None:
        rows = sorted(zip(addresses, counts.items(), strict=True))
        self._addresses = [address for address, _ in rows]
        self._items = [item for _, item in rows]

    def within(self, extent: range) -> list[tuple[T, int]]:
        first, end = (bisect_left(self._addresses, at) for at in (extent.start, extent.stop))
        return self._items[first:end]


class CallgrindBinding(Binding):
    def __init__(self, module: MappedModule, counts: ObjectCounts) -> None:
        super().__init__(module)
        self.counts = counts
        self._program = module
        self._runs = _ByAddress(counts.runs, list(counts.runs))
        self._jumps = _ByAddress(counts.jumps, [jump.source for jump in counts.jumps])
        self._calls = _ByAddress(counts.calls, [call.source for call in counts.calls])

    def has_run(self, function: Function) -> bool:
        assert isinstance(function, MappedFunction)
        return any(self._runs.within(part) for part in function.ranges)

    def read_and_measure(self, function: Function) -> tuple[BlockGraph, Measurement]:
        assert isinstance(function, MappedFunction)
        graph, blocks = function.read_graph(), function.read_map().blocks
        transfers = [list(self._transfers(blocks, block)) for block in blocks]
        measurement: MachineCounts = count_edges(graph.cfg, blocks, self.counts.runs, transfers)
        instruction_at = {graph.address(i): i for i in range(graph.first_instruction[-1])}
        for part in function.ranges:
            for call, count in sorted(self._calls.within(part), key=lambda item: -item[1]):
                instruction, callee = (
                    instruction_at.get(call.source),
                    self._program.named.get(call.target),
                )
                if instruction is not None and callee and graph.callee(instruction) == "":
                    measurement.call_targets.setdefault(instruction, []).append((callee, count))
        return graph, measurement

    def explain_no_match(self) -> str:
        return f"no code of {self.module.path} ran"

    def find_misfit(self, path: str) -> InputError | None:
        """Return the error to give if these cannot be the counts of this program."""
        ran = [function for function in self._program.mapped if self.has_run(function)]
        if not ran:
            return InputError(path, f"no function in the map of {self.module.path} ran in it")
        remedy = f"so this is a run of another program or build. Run {self.module.path} again"
        entered_midway = None
        for function in ran:
            blocks = function.read_map().blocks
            for block in blocks:
                where = f"BB{block.id} of {function.demangled}"
                for jump, _ in self._jumps.within(block.extent):
                    if not _may_jump(blocks, block, jump.target):
                        file, line = self.counts.places[jump]
                        cause = f"{where} has no jump from {jump.source:#x} to {jump.target:#x}"
                        return InputError(file, f"{cause}, {remedy}", line)
                runs = self._runs.within(block.extent)
                if runs and runs[0][0] != block.extent.start and entered_midway is None:
                    cause = f"{where} ran, but not its first instruction, {remedy}"
                    entered_midway = InputError(path, cause, position=f"address {runs[0][0]:#x}")
        return entered_midway

    def _transfers(
        self, blocks: list[MappedBlock], block: MappedBlock
    ) -> Iterator[tuple[Transfer, int]]:
        """Yield a block's jumps. Callgrind takes one to a symbol, as of a cold part, for a call."""
        yield from self._jumps.within(block.extent)
        entry = blocks[0].extent.start
        yield from (item for item in self._calls.within(block.extent) if item[0].target != entry)


def _may_jump(blocks: list[MappedBlock], block: MappedBlock, target: int) -> bool:
    """Tell whether the map allows for a jump from a block to this address.

    Inline assembly jumps within a block, and callgrind can take a return for a jump.
    """
    return (
        target in block.extent
        or bool(block.flags & (BlockFlag.RETURNS | BlockFlag.TAIL_CALLS))
        or successor_at(blocks, block, target) is not None
    )
