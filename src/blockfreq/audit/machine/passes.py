"""Judging what the passes of the back end do to a profile.

They add little error, so two rules are enough. A pass must not change how often a callee is called.
And where it makes a branch of a select, that branch should get the select's weights.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.finding import Finding
from blockfreq.audit.machine.diff import CallRuns, call_runs, changed_calls, finding_in
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Op
from blockfreq.ir.machine.graph import MachineGraph
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.support.formatting import format_amount

_MAX_RARE_SHARE: Final = 0.4  # nearer to even odds, the loss of a select's weights is no news
_MIN_EXECUTIONS: Final = 10  # that a fault affects, where the function has an entry count
# They make calls and returns conditional, and leave no edge to say how often those run.
_PREDICATING: Final = ("if-converter", "ppc-early-ret")


class _Select(NamedTuple):
    place: tuple[int, int] | None
    rare_share: float  # of its less likely value; one half if it has no weights


class BackEndVerifier:
    """Follows one function from its last IR through the dumps of its machine code."""

    def __init__(self, ir: Analysis, tolerance: float) -> None:
        self._tolerance = tolerance
        self._entry_count = ir.entry_count
        self._selects = _selects_by_block(ir.body)
        self._calls = call_runs(ir)
        self._is_selected = False
        self._joins: set[str] = set()  # the labels of the blocks in which selects' branches end

    def compare(self, new: Analysis, pass_name: str) -> list[Finding]:
        """Return the faults of the pass that has run since the last call."""
        findings = [*self._dropped_selects(new, pass_name), *self._distorted_calls(new, pass_name)]
        self._is_selected = True
        calls = self._entry_count
        return [
            finding._replace(cost=finding.cost * (calls or 1), pass_name=pass_name, line=None)
            for finding in findings
            if not calls or finding.cost * calls >= _MIN_EXECUTIONS
        ]

    def _distorted_calls(self, new: Analysis, pass_name: str) -> Iterator[Finding]:
        before, after = self._calls, call_runs(new)
        self._calls = after
        if pass_name in _PREDICATING:
            return
        if not self._is_selected:  # it turns instructions into calls of libraries, and back
            before = _with_as_many_calls(before, after)
        for callee, call, runs in changed_calls(before, after, self._tolerance):
            message = (
                f"{pass_name} distorts the profile: the call to @{callee} goes from "
                f"{' to '.join(map(format_amount, runs))} runs per entry. The pass should correct "
                "the probabilities of the branches that lead to it."
            )
            finding = finding_in(new, call, "weights-distorted", message, runs)
            yield finding._replace(group=f"{pass_name}: weights-distorted on a branch")

    def _dropped_selects(self, new: Analysis, pass_name: str) -> Iterator[Finding]:
        graph = new.graph
        assert isinstance(graph, MachineGraph)
        for head, join in _even_triangles(graph):
            if graph.label(join) in self._joins:
                continue
            self._joins.add(graph.label(join))
            branch = graph.instructions(head)[-1]
            share = self._rare_share(graph.ir_blocks[join], graph.location(branch))
            if share > _MAX_RARE_SHARE or not (freq := new.frequencies.freq[head]):
                continue
            runs = freq * share, freq / 2
            message = (
                f"{pass_name} turns a select ({share * 100:.0f}:{100 - share * 100:.0f}) into a "
                "branch without weights (50:50): its rare side goes from "
                f"{' to '.join(map(format_amount, runs))} runs per entry. The pass should give "
                "the branch the select's weights."
            )
            finding = finding_in(new, branch, "weights-dropped", message, runs)
            yield finding._replace(group=f"{pass_name}: weights-dropped on a select")

    def _rare_share(self, ir_block: bytes | None, location: Location | None) -> float:
        """Of several selects that a branch may have come from, go by the most even."""
        selects = self._selects.get(as_text(ir_block or b""), [])
        place = _place(location)
        return max((s.rare_share for s in selects if place in (None, s.place)), default=0.5)


def _selects_by_block(body: Body) -> dict[str, list[_Select]]:
    selects: dict[str, list[_Select]] = {}
    for instruction, opcode in enumerate(body.opcode):
        if opcode == Op.SELECT:
            found = parse_branch_weights(body.metadata(instruction, Attachment.PROF))
            weights = found.weights if found is not None and any(found.weights) else [1, 1]
            select = _Select(_place(body.location(instruction)), min(weights) / sum(weights))
            selects.setdefault(body.label(body.block_of(instruction)), []).append(select)
    return selects


def _place(location: Location | None) -> tuple[int, int] | None:
    return (location.line, location.column) if location is not None and location.line else None


def _even_triangles(graph: MachineGraph) -> Iterator[tuple[int, int]]:
    """Yield the head and the join of each branch with even odds in the shape of a select.

    One of its edges goes straight to a phi and the other through one block, all in one IR block.
    """
    cfg = graph.cfg
    for head in range(cfg.block_count):
        edges = cfg.out_edges(head)
        if len(edges) != 2 or not graph.size(head) or graph.prob[edges[0]] != graph.prob[edges[1]]:
            continue
        first, second = (cfg.target[edge] for edge in edges)
        for side, join in ((first, second), (second, first)):
            if (
                [cfg.target[edge] for edge in cfg.out_edges(side)] == [join]
                and graph.ir_blocks[head] == graph.ir_blocks[side] == graph.ir_blocks[join]
                and any(" PHI " in (graph.text(i) or "") for i in graph.instructions(join)[:1])
            ):
                yield head, join


def _with_as_many_calls(before: CallRuns, after: CallRuns) -> CallRuns:
    return {name: runs for name, runs in before.items() if len(runs) == len(after.get(name, ()))}
