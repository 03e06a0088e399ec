"""Why a branch has the probabilities that it has."""

from __future__ import annotations

from enum import StrEnum

from mypy_extensions import mypyc_attr


@mypyc_attr(native_class=False)  # compiled, so that hot code loads a member as a constant
class Reason(StrEnum):
    """The source or the rule that decided a block's edges. Members equal their JSON names."""

    UNCONDITIONAL = "unconditional"
    PROFILE = "profile"
    METADATA = "metadata"
    WEIGHTS = "weights"
    MACHINE = "machine"
    HINT = "hint"
    PREDICTOR = "predictor"
    UNREACHABLE = "unreachable"
    NORETURN = "noreturn"
    UNWIND = "unwind"
    COLD = "cold"
    LOOP = "loop"
    LOOP_FLAG = "loop-flag"
    TIE = "tie"
    POINTER = "pointer"
    STRING_COMPARE = "string-compare"
    ZERO = "zero"
    FLOAT = "float"
    UNIFORM = "uniform"
    DEAD = "dead"

    @property
    def is_guess(self) -> bool:
        """Whether a heuristic, a hint or a predictor decided, and not recorded weights.

        An unconditional block is no guess.
        """
        return self not in _FACTS

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_DOCSTRING = "The source or the rule that decided a block's edges. Members equal their JSON names."
# mypyc drops the docstring of such a class, and setup.py can put back only those of native ones.
setattr(Reason, "__doc__", _DOCSTRING)  # noqa: B010

_FACTS = frozenset(
    {Reason.UNCONDITIONAL, Reason.PROFILE, Reason.METADATA, Reason.WEIGHTS, Reason.MACHINE}
)

_EXPLANATIONS = {
    Reason.UNCONDITIONAL: "there is no choice to make",
    Reason.PROFILE: "counts from the profile",
    Reason.METADATA: "branch weights in the IR's !prof metadata",
    Reason.WEIGHTS: "weights given with the graph",
    Reason.MACHINE: "the back end's probabilities, as the machine code carries them",
    Reason.HINT: "weights that came from __builtin_expect or [[likely]]",
    Reason.PREDICTOR: "the caller's own predictor",
    Reason.UNREACHABLE: "one way leads only to `unreachable`",
    Reason.NORETURN: "one way leads only to a call that never returns",
    Reason.UNWIND: "one way leads only to exception handling",
    Reason.COLD: "one way leads to a cold call",
    Reason.LOOP: "a loop goes round more often than it is left",
    Reason.LOOP_FLAG: "one way sets a value that sends the next trip the other way",
    Reason.TIE: "every way looks as rare as the others",
    Reason.POINTER: "two pointers are seldom equal",
    Reason.STRING_COMPARE: "strcmp and its kin seldom return the value tested",
    Reason.ZERO: "an integer is seldom zero, negative or -1",
    Reason.FLOAT: "floats are seldom equal, and almost never NaN",
    Reason.UNIFORM: "no rule tells the ways apart",
    Reason.DEAD: "the entry never reaches this block",
}
