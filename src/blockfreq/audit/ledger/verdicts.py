"""Holding a rule's finding against the true counts of a run."""

from __future__ import annotations

from collections.abc import Sequence

from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.faults import Fault
from blockfreq.audit.compare.sites import outcome_runs
from blockfreq.audit.finding import Finding
from blockfreq.audit.ledger.ledger import Entry
from blockfreq.audit.ledger.rows import GUESS, WrongBlock
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.probabilities import Probabilities
from blockfreq.ir.instructions import Op
from blockfreq.support.formatting import format_amount, format_share


def true_runs(
    fault: Fault, analysis: Analysis, counts: Sequence[int], conditions: Sequence[int]
) -> float | None:
    """Return what a finding's `after` should be, or None if the run does not say.

    `analysis` is of the function just after the pass. `counts` is by block, and `conditions` is as
    `CounterFile.instrument` counts them.
    """
    if fault.finding.code == "entry-count-wrong":
        return counts[0]
    if fault.sites is None or not counts[0] or len(counts) != analysis.graph.cfg.block_count:
        return None
    measured = _measured_effects(analysis, counts, conditions)
    sites = [site for site in measured.sites if site.key in fault.sites.keys]
    if fault.sites.outcome is None:
        return sum(site.runs for site in sites)
    return outcome_runs(sites).get(fault.sites.outcome, 0.0)


def is_confirmed(fault: Fault, tolerance: float) -> bool:
    """Tell whether the pass left a figure that misses the measured one, and by more than before."""
    after, measured = fault.finding.after, fault.finding.measured
    assert after is not None
    assert measured is not None
    before = fault.finding.before
    error = abs(after - measured)
    return error > tolerance * measured and (before is None or error > abs(before - measured))


def fault_of_entry(entry: Entry, worst: WrongBlock) -> Fault:
    """Return the fault for a run of a pass that only measuring has shown, at its worst block."""
    pass_name, counts = entry.interval.pass_name, entry.new.counts or [0]
    code, what = "weights-distorted", "distorts the profile"
    if worst.cause == GUESS:
        code, what = (
            "weights-guessed",
            "makes a branch that the profile says nothing of, and guesses",
        )
    message = (
        f"{pass_name} {what}: %{worst.block} is believed to run {format_amount(worst.believed)} "
        f"times, and ran {worst.measured:,} times. That adds {format_share(entry.error)} to the "
        "error of the whole program's profile."
    )
    entries, cost = counts[0] or 1, abs(worst.believed - worst.measured)
    finding = Finding(code, entry.name, worst.block, worst.location, message, cost, pass_name)
    after, measured = worst.believed / entries, worst.measured / entries
    return Fault(finding._replace(after=after, measured=measured, group=f"{pass_name}: {code}"))


def _measured_effects(
    analysis: Analysis, counts: Sequence[int], conditions: Sequence[int]
) -> FunctionEffects:
    body, believed = analysis.body, analysis.probabilities
    cfg, weight = body.cfg, believed.weight[:]
    selects = {}
    taken = iter(conditions)
    for instruction, opcode in enumerate(body.opcode):
        if opcode not in (Op.BR, Op.SWITCH, Op.SELECT):
            continue
        block = body.block_of(instruction)
        slots = 2 if opcode == Op.SELECT else cfg.out_degree(block)
        hits = [next(taken) for _ in range(slots - 1)]
        rest = max(counts[block] - sum(hits), 0)
        weights = [rest, *hits] if opcode == Op.SWITCH else [*hits, rest]
        if opcode == Op.SELECT:
            selects[instruction] = weights
        elif hits and counts[block]:
            for edge, count in zip(cfg.out_edges(block), weights, strict=True):
                weight[edge] = float(count)
    probabilities = Probabilities(believed.prob, weight, believed.reason)
    frequencies = solve_exact(cfg, probabilities)
    measured = Analysis(analysis.function, body, probabilities, frequencies, "exact", {})
    return FunctionEffects(measured, selects, [count / counts[0] for count in counts])
