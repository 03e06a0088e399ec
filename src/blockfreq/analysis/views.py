"""The result of analysing one function, and read-only views of its blocks, edges and loops."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from blockfreq.analysis.flow import TripCounter, as_runs, edge_shares
from blockfreq.frequency.counts import block_count
from blockfreq.frequency.frequencies import Flag, Frequencies
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Function
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.support.errors import NotFoundError

if TYPE_CHECKING:
    from blockfreq.numeric.branch_probability import BranchProbability
    from blockfreq.profile.measurement import Measurement, Salvage

_FLAG_NAMES = {
    Flag.CAPPED: "capped",
    Flag.CLAMPED: "clamped",
    Flag.IRREDUCIBLE: "irreducible",
    Flag.INFINITE: "infinite",
}
# By every combination of `Flag` bits.
FLAG_NAMES = [
    tuple(name for flag, name in _FLAG_NAMES.items() if bits & flag)
    for bits in range(sum(_FLAG_NAMES) + 1)
]


class Analysis:
    """How often each block of one function runs, and why. Index it by a block's name.

    `graph`, `body`, `probabilities`, `frequencies` and the other members that go by ids serve
    blockfreq's own reports and audits, and are not part of the public API.
    """

    def __init__(
        self,
        function: Function,
        graph: BlockGraph,
        probabilities: Probabilities,
        frequencies: Frequencies,
        solver: str,
        header_weights: dict[int, int],
        measurement: Measurement | None = None,
        ignored: Sequence[tuple[int, str]] = (),
    ) -> None:
        self.function = function
        self.solver = solver
        self.graph = graph
        self.probabilities = probabilities
        self.frequencies = frequencies
        self.header_weights = header_weights
        self.measurement = measurement
        self.ignored = ignored  # each block whose weights in the IR have no effect, and why

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def profile_match(self) -> str | None:
        """How the profile fits: "matched", "stale" or "missing". None without a profile."""
        return None if self.measurement is None else self.measurement.match

    @property
    def salvage(self) -> Salvage | None:
        """How much of a stale record was recovered, if that is where the counts come from."""
        return None if self.measurement is None else self.measurement.salvage

    @property
    def is_measured(self) -> bool:
        """Whether the counts come from a profile, and not from frequencies."""
        return self.measurement is not None and self.measurement.block_counts is not None

    @cached_property
    def entry_count(self) -> int | None:
        """How often the function was called, by the profile or else by its `!prof`."""
        if self.measurement is not None and self.measurement.calls is not None:
            return self.measurement.calls
        return self.function.entry_count

    @property
    def body(self) -> Body:
        """The graph with its LLVM instructions. Raises if the function has none."""
        return self.graph if isinstance(self.graph, Body) else self.function.read_body()

    @property
    def entry(self) -> Block:
        return Block(self, 0)

    @property
    def blocks(self) -> list[Block]:
        """Every block in file order, dead ones too."""
        return list(self)

    @property
    def edges(self) -> list[Edge]:
        return [edge for block in self for edge in block.edges]

    @property
    def loops(self) -> list[Loop]:
        """The natural loops, each before those inside it."""
        return [Loop(self, loop) for loop in range(self.graph.cfg.loops().count)]

    def hottest(self, count: int | None = None) -> list[Block]:
        """Return the blocks that run most often, hottest first. Ties keep file order."""
        if self.is_measured:
            return sorted(self, key=lambda block: -(block.count or 0))[:count]
        return sorted(self, key=lambda block: -block.frequency)[:count]

    def count_of(self, block: int) -> int | None:
        """Return `Block.count`, by id."""
        if self.measurement is not None and self.measurement.block_counts is not None:
            return self.measurement.block_counts[block]
        calls = self.entry_count
        return None if calls is None else block_count(self.frequencies, block, calls)

    @cached_property
    def shares(self) -> list[float]:
        """By edge, the part of its source's visits that takes it, as the solver saw it."""
        return edge_shares(self.graph.cfg, self.probabilities, self.frequencies.is_exact)

    def trip_counter(self) -> TripCounter:
        """Return trips by the profile's counts, or without one by the frequencies."""
        cfg, run = self.graph.cfg, self.measurement
        if run is None or run.block_counts is None:
            return TripCounter(cfg, self.frequencies.freq, self.shares, None, 1.0)
        runs = as_runs(run.block_counts)
        return TripCounter(cfg, runs, self.shares, run.edge_counts, float(run.calls or 0))

    @cached_property
    def _trips(self) -> list[float]:
        return self.trip_counter().of_loops()

    def __iter__(self) -> Iterator[Block]:
        return (Block(self, block) for block in range(len(self)))

    def __len__(self) -> int:
        return self.graph.cfg.block_count

    def __contains__(self, name: Hashable) -> bool:
        return name in self._ids

    def __getitem__(self, name: Hashable) -> Block:
        if name not in self._ids:
            raise NotFoundError(f"{self.name} has no block named {name!r}")
        return Block(self, self._ids[name])

    def __repr__(self) -> str:
        return f"<Analysis of {demangle(self.name)!r}: {len(self)} blocks, solver {self.solver!r}>"

    @cached_property
    def _ids(self) -> dict[Hashable, int]:
        return {self.graph.key(block): block for block in range(len(self))}


class _View:
    """An analysis and an id in it. Views are made on access, and compare by what they show."""

    __slots__ = ("_analysis", "_id")

    def __init__(self, analysis: Analysis, id: int) -> None:
        self._analysis = analysis
        self._id = id

    @property
    def id(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self._analysis is other._analysis and self._id == other._id

    def __hash__(self) -> int:
        return hash((id(self._analysis), self._id))

    def _other(self, id: int) -> Self | None:
        return None if id == NONE else type(self)(self._analysis, id)


class Block(_View):
    """A basic block. Its `id` is its place in the file, and the entry's is 0."""

    __slots__ = ()

    @property
    def name(self) -> Hashable:
        """Its label in the IR, such as "if.then" or "7". In your own graph, your own label."""
        return self._analysis.graph.key(self._id)

    @property
    def frequency(self) -> float:
        """How often it runs per call of the function. The exact solver can give `inf`."""
        return self._analysis.frequencies.freq[self._id]

    @property
    def integer_frequency(self) -> int:
        """What LLVM prints as `int`."""
        return self._analysis.frequencies.integer[self._id]

    @property
    def count(self) -> int | None:
        """How often it ran in all: by the profile, or else by the function's entry count."""
        return self._analysis.count_of(self._id)

    @property
    def sampled_count(self) -> int | None:
        """What a sample profile says of it before inference, if it says anything."""
        measurement = self._analysis.measurement
        if measurement is None or measurement.sampled is None:
            return None
        return measurement.sampled[self._id]

    @property
    def time(self) -> float | None:
        """How many samples fell in it, if the profile measures time."""
        measurement = self._analysis.measurement
        if measurement is None or measurement.time is None:
            return None
        return measurement.time[self._id]

    @property
    def flags(self) -> tuple[str, ...]:
        """Why not to take the number at face value: capped, clamped, irreducible or infinite."""
        return FLAG_NAMES[self._analysis.frequencies.flags[self._id]]

    @property
    def reason(self) -> Reason:
        """What decided its edges."""
        return self._analysis.probabilities.reason[self._id]

    @property
    def location(self) -> Location | None:
        """Where its code begins in the source."""
        return self._analysis.graph.block_location(self._id)

    @property
    def address(self) -> int | None:
        """Where it starts in a program that has a block address map, or in its object's section."""
        extent = self._analysis.graph.extent(self._id)
        return None if extent is None else extent.start

    @property
    def size_in_bytes(self) -> int | None:
        """How long its code is, if it has an `address`."""
        extent = self._analysis.graph.extent(self._id)
        return None if extent is None else len(extent)

    @property
    def edges(self) -> list[Edge]:
        """One per successor slot, so two switch cases that lead to one block are two edges."""
        analysis = self._analysis
        return [Edge(analysis, edge, self._id) for edge in analysis.graph.cfg.out_edges(self._id)]

    @property
    def predecessors(self) -> list[Block]:
        sources = set(self._analysis.graph.cfg.predecessors().of(self._id))
        return [Block(self._analysis, source) for source in sorted(sources)]

    @property
    def is_reachable(self) -> bool:
        return self._analysis.graph.cfg.order().rank[self._id] != NONE

    @property
    def dominator(self) -> Block | None:
        """Its immediate dominator."""
        return self._other(self._analysis.graph.cfg.dominators().parent[self._id])

    @property
    def loop(self) -> Loop | None:
        """The innermost natural loop around it."""
        loop = self._analysis.graph.cfg.loops().innermost[self._id]
        return None if loop == NONE else Loop(self._analysis, loop)

    def __repr__(self) -> str:
        return f"<Block {self.name!r}: frequency {self.frequency:.6g}>"


class Edge(_View):
    """One successor slot of a block."""

    __slots__ = ("_source",)

    def __init__(self, analysis: Analysis, id: int, source: int) -> None:
        super().__init__(analysis, id)
        self._source = source

    @property
    def source(self) -> Block:
        return Block(self._analysis, self._source)

    @property
    def target(self) -> Block:
        return Block(self._analysis, self._analysis.graph.cfg.target[self._id])

    @property
    def numerator(self) -> int:
        """LLVM's probability, over 2**31."""
        return self._analysis.probabilities.prob[self._id]

    @property
    def probability(self) -> float:
        return self.numerator / DENOMINATOR

    @property
    def branch_probability(self) -> BranchProbability:
        """The probability in LLVM's fixed-point type, for arithmetic that rounds as LLVM's does."""
        from blockfreq.numeric.branch_probability import BranchProbability

        return BranchProbability.from_numerator(self.numerator)

    @property
    def reason(self) -> Reason:
        return self.source.reason

    @property
    def frequency(self) -> float:
        """How often it is taken per call of the function."""
        share = self._analysis.shares[self._id]
        return self.source.frequency * share if share else 0.0

    @property
    def count(self) -> int | None:
        """How often the profile saw it taken."""
        measurement = self._analysis.measurement
        if measurement is None or measurement.edge_counts is None:
            return None
        return measurement.edge_counts[self._id]

    @property
    def location(self) -> Location | None:
        """Where its branch is in the source."""
        return self._analysis.graph.branch_location(self._source)

    def __repr__(self) -> str:
        ends = f"{self.source.name!r} -> {self.target.name!r}"
        return f"<Edge {ends}: {self.probability:.2%}, {self.reason}>"


class Loop(_View):
    """A natural loop: a header, and the blocks that it dominates and that lead back to it."""

    __slots__ = ()

    @property
    def header(self) -> Block:
        return Block(self._analysis, self._analysis.graph.cfg.loops().header[self._id])

    @property
    def blocks(self) -> list[Block]:
        """Its blocks in file order, with those of the loops inside it."""
        members = self._analysis.graph.cfg.loops().blocks(self._id)
        return [Block(self._analysis, block) for block in sorted(members)]

    @property
    def parent(self) -> Loop | None:
        return self._other(self._analysis.graph.cfg.loops().parent[self._id])

    @property
    def depth(self) -> int:
        """1 for a loop that is inside no other."""
        return self._analysis.graph.cfg.loops().depth[self._id]

    @property
    def trips(self) -> float:
        """How often the header runs each time that the loop is entered; 0 if it never is.

        With a profile, this comes from its counts.
        """
        return self._analysis._trips[self._id]

    def __repr__(self) -> str:
        return f"<Loop at {self.header.name!r}: depth {self.depth}, {self.trips:.6g} trips>"
