"""Every code that a finding can carry. Users' CI scripts name them, so a code is never renamed."""

from typing import Final

CHECK_CODES: Final[dict[str, str]] = {
    "weights-malformed": "!prof metadata has the wrong form, or the wrong number of weights",
    "weights-zero": "all weights of a branch that runs are zero",
    "weights-missing": "a branch that runs in a profiled function has no weights",
    "call-count-mismatch": "a call's count contradicts that of its block",
    "value-count-mismatch": "a value profile contradicts its own total, or its block's count",
    "endless-loop": "a loop's count is LLVM's stand-in for infinity",
    "guessed-exit": "a guessed way out, and not the data, limits a long measured loop",
    "clamped-frequency": "counts rest on a frequency that LLVM raised to 1",
    "hint-lost": "a hint reaches no branch, so it has no effect",
    "wrong-hint": "the run contradicts __builtin_expect, [[likely]] or cold",
    "wrong-guess": "the run contradicts one of LLVM's heuristics",
    "stale-profile": "the profile was made from other code",
    "profile-misfit": "the hash matches, but the counters cannot belong to these edges",
}

# What each code means, for `--help` and for SARIF's rules.
CODES: Final[dict[str, str]] = {
    # diff
    "hotter": "a call, store or return runs more often per entry than it did",
    "colder": "a call, store or return runs less often per entry than it did",
    # diff and blame
    "weights-dropped": "a branch lost its weights, and LLVM's guess is not what they said",
    # blame
    "weights-distorted": "a pass left weights by which an effect runs more or less often",
    **CHECK_CODES,
}
