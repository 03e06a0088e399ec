"""Joining isolated components: loops whose flow only circulates.

A cycle conserves flow without ever being entered, but as branch weights it would never run. So one
unit goes from the entry through each such component to an exit, by the path that disturbs the
ratios least. Each costs two runs of Dijkstra's algorithm.

This matches `FlowAdjuster::joinIsolatedComponents` in LLVM 22's SampleProfileInference.cpp.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.profile.sample.inference.flow import UNLIKELY_COST, Flow
from blockfreq.support.signals import check_signals

_ANY_EXIT: Final = NONE
_MIN_UNIT: Final = 10_000  # lengths are integers, and this gives their fractions some digits
_FAR: Final = 1 << 62


def join_isolated_components(flow: Flow) -> None:
    jumps = flow.jumps
    reached = vec[bool]([False] * jumps.block_count)
    _flood(flow, 0, reached)
    for block in range(jumps.block_count):
        if flow.of_block[block] and not reached[block]:
            check_signals()
            length = _jump_lengths(flow)
            path = _shortest_path(flow, length, 0, block)
            path += _shortest_path(flow, length, block, _ANY_EXIT)
            flow.of_block[0] += 1
            for jump in path:
                flow.of_jump[jump] += 1
                flow.of_block[jumps.target[jump]] += 1
                _flood(flow, jumps.target[jump], reached)


def _flood(flow: Flow, start: i64, reached: vec[bool]) -> None:
    """Mark the blocks that flow reaches from `start`."""
    jumps = flow.jumps
    stack = vec[i64]([start])
    while len(stack):
        stack, block = pop(stack)
        if not reached[block]:
            reached[block] = True
            for jump in range(jumps.first[block], jumps.first[block + 1]):
                if flow.of_jump[jump]:
                    stack = append(stack, jumps.target[jump])


def _jump_lengths(flow: Flow) -> vec[i64]:
    """Return each jump's length, as `jumpDistance` does.

    Unlikely jumps are longest, then those without flow, then those where one more unit shows most.
    """
    longest_path: i64 = 1
    for kept in flow.kept:
        if kept:
            longest_path += 1
    unit: i64 = max(_MIN_UNIT, min(flow.of_block[0], UNLIKELY_COST // (2 * longest_path)))
    length = vec[i64]([2 * unit * longest_path] * flow.jumps.count)
    for jump in range(flow.jumps.count):
        if flow.unlikely[jump]:
            length[jump] = UNLIKELY_COST
        elif flow.of_jump[jump]:
            length[jump] = unit + unit // flow.of_jump[jump]
    return length


def _shortest_path(flow: Flow, length: vec[i64], start: i64, goal: i64) -> list[int]:
    """Return the path's jumps, last first. Of two blocks equally far, the earlier goes first."""
    jumps = flow.jumps
    distance = vec[i64]([_FAR] * jumps.block_count)
    arrival = vec[i64]([NONE] * jumps.block_count)
    distance[start] = 0
    frontier: list[tuple[int, int]] = []
    block = start
    while block != goal and (goal != _ANY_EXIT or jumps.degree(block)):
        for jump in range(jumps.first[block], jumps.first[block + 1]):
            target = jumps.target[jump]
            if distance[block] + length[jump] < distance[target]:
                distance[target] = distance[block] + length[jump]
                arrival[target] = jump
                heappush(frontier, (distance[target], target))
        queued_at, block = heappop(frontier)
        while queued_at != distance[block]:
            queued_at, block = heappop(frontier)
    path: list[int] = []
    while block != start:
        path.append(arrival[block])
        block = jumps.source[arrival[block]]
    return path
