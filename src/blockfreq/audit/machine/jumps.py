"""The jumps that a run took, and why each was not a fall-through.

A jump was avoidable if its edge falls through once the function is laid out by the true counts.
Its cause is then the nearest branch, at the jump or on the hottest path to it, that went this way
much more often than the back end believed. The map does not say where a probability came from, but
LLVM's guesses and hints have only a few values, and a build with a profile has entry counts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.machine.layout import Candidate, choose_fall_throughs
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import demangle
from blockfreq.ir.machine.address_map import BlockFlag
from blockfreq.ir.machine.graph import MachineGraph
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.profile.callgrind.edges import MachineCounts
from blockfreq.source.locations import nearest_location, own_location

CAUSES: Final = {
    "wrong-guess": "LLVM had no profile, and its guess favoured another way",
    "wrong-hint": "a hint such as __builtin_expect favoured another way",
    "lost-weight": "the build had a profile, but this branch was left with a guess",
    "wrong-weight": "the profile's weights were distorted by a pass, or are of other work",
    "layout": "no better choice: it closes a loop, is indirect, or gave way to a hotter edge",
    "unknown": "another layout avoids it, but the probabilities that lead to it were right",
}

# Of one edge of two: even odds, and the rules for compares, loops and floats.
_GUESSES: Final = (1 / 2, 3 / 8, 5 / 8, 1 / 32, 31 / 32)
_HINT: Final = 1 / 2001
_ROUNDING: Final = 1e-8
_MIN_MISJUDGED: Final = 0.1  # by which a probability must be too low, to be a cause
_MAX_STEPS: Final = 8  # from a jump back to its cause
_INCUMBENT_BONUS: Final = 1.1  # so that a near tie keeps the layout, and blames nobody
_BACK_EDGE_PENALTY: Final = 0.5  # one edge of each loop must jump, and LLVM mostly picks this


class TakenJump(NamedTuple):
    """One jump instruction, with one of its targets."""

    file: str
    function: str
    block: str
    address: int
    location: Location | None
    target: str  # the block that it leads to
    target_location: Location | None
    count: int  # type: ignore[assignment]
    cause: str  # a key of `CAUSES`
    cause_location: Location | None  # the misjudged branch, or else the jump's own
    believed: float  # the probability that this branch goes the jump's way
    measured: float

    @property
    def demangled(self) -> str:
        return demangle(self.function)


class FunctionJumps(NamedTuple):
    jumps: list[TakenJump]
    saved: int  # how many fewer a layout by the true counts takes


class TakenJumps(list[TakenJump]):
    """Jumps, the most often taken first. The totals also cover those that `top` has cut off."""

    def __init__(self, functions: Iterable[FunctionJumps], top: int | None) -> None:
        functions = list(functions)
        jumps = [jump for function in functions for jump in function.jumps]
        super().__init__(
            sorted(jumps, key=lambda jump: (-jump.count, jump.file, jump.address))[:top]
        )
        self.taken = sum(jump.count for jump in jumps)
        self.saved = sum(function.saved for function in functions)
        by_cause: Counter[str] = Counter()
        for jump in jumps:
            by_cause[jump.cause] += jump.count
        self.by_cause = dict(by_cause.most_common())
        self.elsewhere = 0  # taken in code that has no map, or in functions that were not chosen
        self.warnings: list[str] = []

    @property
    def saved_share(self) -> float:
        """An estimate of the share of `taken` that a build with a true profile would save."""
        return self.saved / self.taken if self.taken else 0.0


def explain_jumps(analysis: Analysis, had_profile: bool) -> FunctionJumps:
    """Return a function's taken jumps with their causes, and how many a better layout would save.

    `analysis` has callgrind's counts, and `had_profile` is about the build.
    """
    function = _Function(analysis, had_profile)
    return FunctionJumps(function.jumps(), function.saved)


class _Function:
    def __init__(self, analysis: Analysis, had_profile: bool) -> None:
        graph, run = analysis.graph, analysis.measurement
        assert isinstance(graph, MachineGraph)
        assert isinstance(run, MachineCounts)
        assert run.edge_counts is not None
        self._analysis = analysis
        self._had_profile = had_profile
        self._graph = graph
        self._cfg = cfg = graph.cfg
        self._run = run
        self._counts = counts = run.edge_counts
        self._source = [block for block in range(cfg.block_count) for _ in cfg.out_edges(block)]
        self._hottest_into = {
            cfg.target[edge]: edge for edge in sorted(range(cfg.edge_count), key=counts.__getitem__)
        }
        taken = {edge: sum(sources.values()) for edge, sources in run.jumps.items()}
        candidates = [
            Candidate(count * self._preference(edge), edge, source, target)
            for edge, (source, target, count) in enumerate(
                zip(self._source, cfg.target, counts, strict=True)
            )
            if count and self._could_fall(source, target)
        ]
        falling = choose_fall_throughs(candidates)
        now = sum(counts[each.edge] - taken.get(each.edge, 0) for each in candidates)
        self.saved = max(0, sum(counts[edge] for edge in falling) - now)
        self._avoidable = falling if self.saved else set()

    def jumps(self) -> list[TakenJump]:
        graph, function = self._graph, self._analysis.function
        jumps = []
        for edge, sources in self._run.jumps.items():
            block, target = self._source[edge], self._cfg.target[edge]
            culprit = self._misjudged_edge(edge) if edge in self._avoidable else None
            cause = "unknown" if edge in self._avoidable else "layout"
            shown = edge if culprit is None else culprit
            jumps += [
                TakenJump(
                    "" if function.module is None else function.module.path,
                    function.name,
                    graph.label(block),
                    address,
                    self._locate(block, address),
                    graph.label(target),
                    own_location(graph.block_location(target)),
                    count,
                    cause if culprit is None else self._origin(culprit),
                    self._locate(self._source[shown], min(self._run.jumps.get(shown, [0]))),
                    self._believed(shown),
                    self._measured(shown),
                )
                for address, count in sources.items()
            ]
        return jumps

    def _preference(self, edge: int) -> float:
        if edge not in self._run.jumps:
            return _INCUMBENT_BONUS
        rank = self._cfg.order().rank
        return _BACK_EDGE_PENALTY if rank[self._cfg.target[edge]] <= rank[self._source[edge]] else 1

    def _could_fall(self, source: int, target: int) -> bool:
        flags = self._run.flags
        return not (
            flags[source] & BlockFlag.JUMPS_INDIRECTLY or flags[target] & BlockFlag.IS_EXCEPTION_PAD
        )

    def _believed(self, edge: int) -> float:
        return self._graph.prob[edge] / DENOMINATOR

    def _measured(self, edge: int) -> float:
        edges = self._cfg.out_edges(self._source[edge])
        return self._counts[edge] / max(1, sum(self._counts[edges.start : edges.stop]))

    def _misjudged_edge(self, edge: int) -> int | None:
        for _ in range(_MAX_STEPS):
            measured, believed = self._measured(edge), self._believed(edge)
            if measured - believed > _MIN_MISJUDGED:
                return edge
            # What lies before an edge that was overrated cannot have made it seem too cold.
            if measured < believed / 2 or self._source[edge] not in self._hottest_into:
                break
            edge = self._hottest_into[self._source[edge]]
        return None

    def _origin(self, edge: int) -> str:
        believed = self._believed(edge)
        if abs(believed - _HINT) < _ROUNDING:
            return "wrong-hint"
        if not self._had_profile:
            return "wrong-guess"
        guesses = (*_GUESSES, 1 / self._cfg.out_degree(self._source[edge]))
        is_guess = any(abs(believed - guess) < _ROUNDING for guess in guesses)
        return "lost-weight" if is_guess else "wrong-weight"

    def _locate(self, block: int, address: int) -> Location | None:
        """Return the user's line of the instruction at an address, or else of the block's end."""
        graph = self._graph
        instructions = graph.instructions(block)
        if not instructions:
            return None
        found = next((i for i in instructions if graph.address(i) == address), instructions[-1])
        return own_location(nearest_location(self._analysis.function, graph, found))
