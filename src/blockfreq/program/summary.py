"""All that a whole program needs to know of one function, so that its body need not be kept."""

from __future__ import annotations

from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.analysis.flow import as_runs
from blockfreq.analysis.views import Analysis
from blockfreq.frequency.frequencies import Flag
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Kind, Op
from blockfreq.program.loops import ENDLESS_TRIPS

_MAX_RUNS: Final = 2.0**64
_CALL_TARGET_PROFILE: Final = ("VP", 0)


class FunctionSummary(NamedTuple):
    """A function's calls, callees and instructions.

    Amounts are totals where `calls` is known, and per call where it is not.
    """

    name: str
    linkage: str
    calls: int | None  # by the profile, or else by the IR's entry count
    instructions: float
    callees: dict[str | int, float]  # calls, by symbol or by the hash that a value profile gives
    indirect: float  # calls through pointers whose targets nothing has recorded
    callbacks: list[str]  # of `main` only: the globals whose address it stores or passes on
    is_capped: bool  # a loop seems to have no exit, so its trip count is capped


def recorded_calls(analysis: Analysis, is_sampled: bool) -> int | None:
    """Return how often a function was called, or None if that is unknown.

    A function that a sampler never saw is cold. One that was not counted is just unknown.
    """
    if analysis.entry_count is None and is_sampled and analysis.profile_match == "missing":
        return 0
    return analysis.entry_count


def block_runs(analysis: Analysis, calls: int | None) -> vec[float]:
    """Return how often each block runs: in all if `calls` is known, or else per call."""
    measurement = analysis.measurement
    if measurement is not None and measurement.block_counts is not None:
        return as_runs(measurement.block_counts)
    frequencies = analysis.frequencies
    scale = 1.0 if calls is None else float(calls)
    runs = vec[float]([0.0] * len(frequencies.freq))
    for block in range(len(runs)):
        is_endless = frequencies.flags[block] & Flag.INFINITE
        runs[block] = scale * (
            ENDLESS_TRIPS if is_endless else min(frequencies.freq[block], _MAX_RUNS)
        )
    return runs


def summarize_function(
    analysis: Analysis, calls: int | None, runs: vec[float], is_capped: bool
) -> FunctionSummary:
    """Return a function's instructions and callees, weighted by the runs of its blocks.

    `runs` is what `block_runs` gave for these `calls`, lowered if `is_capped`.
    """
    graph: BlockGraph = analysis.graph
    body = graph if isinstance(graph, Body) else None
    first = graph.first_instruction
    counted = {} if analysis.measurement is None else analysis.measurement.call_targets
    callees: dict[str | int, float] = {}
    instructions = 0.0
    indirect = 0.0
    flags: i64 = 0
    for block in range(len(runs)):
        amount = runs[block]
        instructions += amount * float(first[block + 1] - first[block])
        flags |= i64(analysis.frequencies.flags[block])
        for call in range(first[block], first[block + 1]):
            name = graph.callee(call)
            if name is None:
                continue
            if name:
                if not name.startswith("llvm."):
                    callees[name] = callees.get(name, 0.0) + amount
            elif call in counted:
                for target, count in counted[call]:
                    callees[target] = callees.get(target, 0.0) + float(count)
            elif body is None:
                indirect += amount
            elif not _is_assembly(body, call):
                indirect += amount * follow_value_profile(body, call, amount, callees)
    function = analysis.function
    is_capped |= not analysis.is_measured and flags & (Flag.CAPPED | Flag.INFINITE) != 0
    # Rust's `main` hands the program's own to the runtime. It would cost much to ask of the rest.
    callbacks = _address_taken_globals(body) if body is not None and function.name == "main" else []
    return FunctionSummary(
        function.name,
        function.linkage,
        calls,
        instructions,
        callees,
        indirect,
        callbacks,
        is_capped,
    )


def _address_taken_globals(body: Body) -> list[str]:
    return [
        operand.text
        for instruction in range(len(body.opcode))
        if i64(body.opcode[instruction]) in (Op.CALL, Op.INVOKE, Op.STORE)
        for operand in body.decode(instruction).operands
        if operand.kind == Kind.GLOBAL
    ]


def _is_assembly(body: Body, call: i64) -> bool:
    callee = body.decode(call).callee
    return callee is not None and callee.kind == Kind.ASSEMBLY


def follow_value_profile(
    body: Body, call: i64, amount: float, callees: dict[str | int, float]
) -> float:
    """Add the targets that a call's `!prof` lists, and return the share that it leaves open."""
    prof = body.metadata(call, Attachment.PROF)
    if prof is None or prof[:2] != _CALL_TARGET_PROFILE:
        return 1.0
    numbers = [item for item in prof[2:] if isinstance(item, int)]
    if len(numbers) == 0 or numbers[0] <= 0:
        return 1.0
    left = total = numbers[0]
    for place in range(1, len(numbers) - 1, 2):
        # A count of -1 marks a target that has been promoted to a direct call.
        count = max(0, min(numbers[place + 1], left))
        target = numbers[place] % 2**64
        callees[target] = callees.get(target, 0.0) + amount * (count / total)
        left -= count
    return left / total
