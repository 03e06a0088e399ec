"""Every code that a finding can carry. Users' CI scripts name them, so a code is never renamed."""

from typing import Final

from blockfreq.audit.check import lost_hints
from blockfreq.audit.check.audit import CHECKS

CHECK_CODES: Final = {
    **{code: meaning for check in CHECKS for code, meaning in check.codes.items()},
    **lost_hints.CODES,
}

DIFF_CODES: Final = ("hotter", "colder", "weights-dropped")

# Findings about the whole job, which say that the audit saw too little.
JOB_CODES: Final = {
    "profile-unmatched": "the profile fits no function at all",
    "too-few-judged": "a smaller share of the functions was judged than --min-judged asks for",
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
    **JOB_CODES,
}
