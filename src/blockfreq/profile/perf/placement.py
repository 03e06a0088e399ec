"""Time onto blocks.

A sample has the source position of one machine instruction, and the calls that it was inlined
through. It goes to the IR's instructions of that position. Failing that, it goes to those of its
line, and then to those of the innermost of its calls that the IR has, inlined or not. Where these
lie in several blocks, they share it by how often LLVM guesses that they run.

Known flaws: a processor often blames the instruction after a slow one, which can lie in the next
block. And a line that a pass has copied is shared by that guess, and not by measurement.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from blockfreq.frequency.llvm import solve_llvm
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.instructions import Op
from blockfreq.predict.probabilities import predict

_Key = tuple[tuple[int, ...], tuple[int, ...]]  # some frames' lines, and their columns or none

_MIN_FREQ: Final = 2.0**-64  # a block that was sampled has run, whatever the guess says


class PlacedTime(NamedTuple):
    """All amounts are periods."""

    by_block: list[float]  # adds up to the whole, since what found no block is spread like the rest
    placed: int  # on positions that the IR has
    stray: int  # on lines that it does not have


def place_time(body: Body, periods: Mapping[Location | None, int]) -> PlacedTime:
    """Return each block's time. Blocks that share a location divide it by LLVM's guess."""
    blocks_at = _index(body)
    times = [0.0] * body.cfg.block_count
    placed = stray = 0
    for location, period in periods.items():
        keys = [key for key in _keys(location) if key[0] != (0,)]
        key = next((key for key in keys if key in blocks_at), None)
        if key is not None:
            placed += period
            total = sum(blocks_at[key].values())
            for block, runs in blocks_at[key].items():
                times[block] += period * runs / total
        elif keys:
            stray += period
    scale = sum(periods.values()) / placed if placed else 0.0
    return PlacedTime([time * scale for time in times], placed, stray)


def _index(body: Body) -> dict[_Key, dict[int, float]]:
    """Return by position, and then by block, how often its instructions are guessed to run."""
    freq = solve_llvm(body.cfg, predict(body), {}).freq
    blocks_at: dict[_Key, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for block in body.cfg.order().blocks:
        for instruction in body.instructions(block):
            if body.opcode[instruction] != Op.PHI:
                for key in _keys(body.location(instruction)):
                    blocks_at[key][block] += max(freq[block], _MIN_FREQ)
    return blocks_at


def _keys(location: Location | None) -> Iterator[_Key]:
    """Yield a position from its most precise form to its least."""
    frames = list(inline_frames(location))[::-1]
    lines, columns = tuple(at.line for at in frames), tuple(at.column for at in frames)
    for depth in range(len(frames), 0, -1):
        yield lines[:depth], columns[:depth]
        yield lines[:depth], ()
