"""Every code that a finding can carry. Users' CI scripts name them, so a code is never renamed."""

from typing import Final

from blockfreq.audit.check import guesses
from blockfreq.audit.check.audit import CHECKS
from blockfreq.audit.hints import findings

CHECK_CODES: Final = {
    **{code: meaning for check in CHECKS for code, meaning in check.codes.items()},
    **findings.CODES,
    **guesses.CODES,
}

_SHARED_CODES = (
    "weights-dropped",
    "unknown-marker",
    "entry-count-wrong",
    "call-count-wrong",
    "call-targets-wrong",
)
DIFF_CODES: Final = ("hotter", "colder", *_SHARED_CODES)
BLAME_CODES: Final = ("weights-distorted", "weights-guessed", *_SHARED_CODES)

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
    "unknown-marker": 'a pass marked weights !"unknown", and the profile is worse for it',
    "entry-count-wrong": "a function's entry count no longer agrees with the calls to it",
    "call-count-wrong": "the count on a call was lost or changed",
    "call-targets-wrong": "the targets of an indirect call no longer agree with its value profile",
    # blame
    "weights-guessed": "a pass guessed at a branch of its own making, and a run proved it wrong",
    "weights-distorted": "a pass left weights by which an effect runs more or less often",
    **CHECK_CODES,
    **JOB_CODES,
}
