"""From a function to its `Analysis`: which sources decide its branches, and which solver runs."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from blockfreq.analysis.views import Analysis
from blockfreq.frequency.frequencies import Frequencies
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.module import Function, Module
from blockfreq.predict.metadata import read_header_weights
from blockfreq.predict.probabilities import predict
from blockfreq.support.errors import InvalidValueError

if TYPE_CHECKING:
    from blockfreq.predict.given import Predictor
    from blockfreq.profile.measurement import Binding, Measurement, Profile

SOLVERS = ("llvm", "exact", "llvm2014")
INFERENCES = ("profi", "classic", "llvm2015")


def analyze(
    function: Function,
    *,
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
    predictor: Predictor | None = None,
) -> Analysis:
    """Return a function's edge probabilities and block frequencies: by default, LLVM 22's.

    For each branch, `profile` beats the IR's own weights, which beat `predictor`, which beats
    LLVM's heuristics. `predictor(block, successors)` gets labels, and returns one weight for each
    successor, or None to pass. `solver` is "llvm", "exact" or "llvm2014". `inference` is how a
    sample profile becomes edge counts: "profi", "classic" or "llvm2015".
    """
    if not isinstance(function, Function):
        raise TypeError(f"analyze takes one function, such as module['main'], not {function!r}")
    check_choices(solver, inference)
    body = function.read_body()
    measurement = None
    if profile is not None:
        if function.module is None:
            raise InvalidValueError("a profile applies to IR; give your own graph edge weights")
        measurement = bind(profile, function.module, inference).measure(function, body)

    ignored: list[tuple[int, str]] = []
    weights = None if measurement is None else measurement.branch_weights
    probabilities = predict(body, weights, Reason.PROFILE, ignored)
    if measurement is not None and profile is not None and profile.kind == "instrumented":
        _keep_true_counts(body, probabilities, measurement)
    if function.module is None or predictor is not None:
        from blockfreq.predict.given import apply_given

        apply_given(probabilities, body, predictor)

    header_weights = read_header_weights(body)
    if measurement is not None:
        header_weights |= measurement.header_weights
    frequencies = _solver(solver)(body, probabilities, header_weights)
    return Analysis(
        function, body, probabilities, frequencies, solver, header_weights, measurement, ignored
    )


def static_guess(analysis: Analysis) -> Analysis:
    """Return what the compiler believes of the same function without the profile.

    Unlike a plain `analyze`, this lowers `llvm.expect` hints first, as every real build does.
    """
    from blockfreq.predict.expect import lower_hints

    body = analysis.body
    hints = lower_hints(body)
    probabilities = predict(hints.body, hints.weights, Reason.HINT)
    header_weights = read_header_weights(body)
    frequencies = _solver(analysis.solver)(body, probabilities, header_weights)
    return Analysis(
        analysis.function, body, probabilities, frequencies, analysis.solver, header_weights
    )


@lru_cache(maxsize=2)  # callers go through a module's functions in turn, and `diff` through two
def bind(profile: Profile, module: Module, inference: str) -> Binding:
    check_profile(profile)
    return profile.bind(module, inference)


def _keep_true_counts(body: Body, probabilities: Probabilities, measurement: Measurement) -> None:
    """Give the exact solver the 64-bit counts, of which LLVM's weights keep only 32 bits."""
    counts = measurement.edge_counts
    if counts is None:
        return
    for block in measurement.branch_weights:
        edges = body.cfg.out_edges(block)
        if any(counts[edge] for edge in edges):
            for edge in edges:
                probabilities.weight[edge] = float(counts[edge])


@lru_cache
def _solver(name: str) -> Callable[[Body, Probabilities, dict[int, int]], Frequencies]:
    if name == "exact":
        from blockfreq.frequency.exact import solve_exact

        return lambda body, probabilities, _: solve_exact(body.cfg, probabilities)
    if name == "llvm2014":
        from blockfreq.frequency.llvm2014 import solve_llvm2014

        return lambda body, probabilities, _: solve_llvm2014(body.cfg, probabilities)
    from blockfreq.frequency.llvm import solve_llvm

    return lambda body, probabilities, headers: solve_llvm(body.cfg, probabilities, headers)


def check_profile(profile: object) -> None:
    from blockfreq.profile import measurement

    if not isinstance(profile, measurement.Profile):
        raise TypeError(f"expected a profile from `load_profile` or `record`, not {profile!r}")


def check_choices(solver: str, inference: str) -> None:
    _check_choice("solver", solver, SOLVERS)
    _check_choice("inference", inference, INFERENCES)


def _check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InvalidValueError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
