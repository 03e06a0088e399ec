"""From a function to its `Analysis`: which sources decide its branches, and which solver runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from blockfreq.analysis.options import Options
from blockfreq.analysis.sources import Evidence, decide_branches
from blockfreq.analysis.views import Analysis
from blockfreq.frequency.frequencies import Frequencies
from blockfreq.frequency.integers import adopt_integers
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.module import Function
from blockfreq.predict.probabilities import predict
from blockfreq.support.errors import InvalidValueError

if TYPE_CHECKING:
    from blockfreq.predict.given import Predictor


def analyze_function(
    function: Function, options: Options, predictor: Predictor | None = None
) -> Analysis:
    """Return a function's edge probabilities and block frequencies."""
    _, profile, solver, inference = options
    measurement = None
    if profile is None:
        graph = function.read_graph()
        header_weights = graph.read_header_weights()
    elif function.module is None:
        raise InvalidValueError("a profile applies to IR; give your own graph edge weights")
    else:
        graph, measurement = profile.bind(function.module, inference).read_and_measure(function)
        header_weights = graph.read_header_weights() | measurement.header_weights
    return _solve(function, Evidence(graph, measurement, predictor), solver, header_weights)


def _solve(
    function: Function, evidence: Evidence, solver: str, header_weights: dict[int, int]
) -> Analysis:
    graph, measurement, ignored = evidence.graph, evidence.measurement, evidence.ignored
    probabilities = decide_branches(evidence)
    frequencies = _solver(solver)(graph.cfg, probabilities, header_weights)
    is_llvms_own = solver == "llvm" and measurement is None and evidence.predictor is None
    if is_llvms_own and graph.is_machine_code:
        adopt_integers(frequencies, graph.recorded_integers())
    return Analysis(
        function, graph, probabilities, frequencies, solver, header_weights, measurement, ignored
    )


def static_guess(analysis: Analysis) -> Analysis:
    """Return what the compiler believes of the same function without the profile.

    Unlike `analyze_function`, this lowers `llvm.expect` hints first, as every real build does.
    """
    body = analysis.graph
    if not isinstance(body, Body):
        evidence = Evidence(body, None, None)
        return _solve(analysis.function, evidence, analysis.solver, body.read_header_weights())
    from blockfreq.predict.expect import lower_hints

    hints = lower_hints(body)
    probabilities = predict(hints.body, hints.weights, Reason.HINT)
    header_weights = body.read_header_weights()
    frequencies = _solver(analysis.solver)(body.cfg, probabilities, header_weights)
    return Analysis(
        analysis.function, body, probabilities, frequencies, analysis.solver, header_weights
    )


def believed_counts(analysis: Analysis) -> list[int | None]:
    """Return how often the back end expects each block to run, given the function's true calls.

    The list is empty unless this is machine code that a run has counted.
    """
    if not (analysis.graph.is_machine_code and analysis.is_measured):
        return []
    runs = (freq * (analysis.entry_count or 0) for freq in static_guess(analysis).frequencies.freq)
    return [round(count) if math.isfinite(count) else None for count in runs]


@cache
def _solver(name: str) -> Callable[[Cfg, Probabilities, dict[int, int]], Frequencies]:
    if name == "exact":
        from blockfreq.frequency.exact import solve_exact

        return lambda cfg, probabilities, _: solve_exact(cfg, probabilities)
    if name == "llvm2014":
        from blockfreq.frequency.llvm2014 import solve_llvm2014

        return lambda cfg, probabilities, _: solve_llvm2014(cfg, probabilities)
    from blockfreq.frequency.llvm import solve_llvm

    return solve_llvm
