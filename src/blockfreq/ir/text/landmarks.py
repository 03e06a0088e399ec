"""Finding the few bytes of a body that its scan must look at, without splitting it into tokens.

Most tokens are types, names and numbers, and a loop over tokens mispredicts a branch at each. So
we run one shift-and automaton over the bytes (Baeza-Yates and Gonnet, "A new approach to text
searching", CACM 1992). It stops at each byte of significant punctuation, and just past each word
that ends like a keyword. Keywords share lanes, so some stops are false, but none is ever missed.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.ir.text.source import BYTE_CLASS, ILLEGAL, NAME
from blockfreq.ir.text.words import body_keywords

# Each lane has six adjacent bits of the state: one for each of the last six bytes.
_LANES: Final = 10
_STEPS: Final = 6
_FIRST_STEPS: Final = ((1 << _LANES * _STEPS) - 1) // ((1 << _STEPS) - 1)
_LAST_STEPS: Final = _FIRST_STEPS << (_STEPS - 1)
_PUNCTUATION_LANE: Final = _LANES - 1


def _lane_of(word: bytes) -> int:
    """Return the lane of the automaton that matches a keyword.

    Short words begin with wildcards, which would blunt a lane that they shared with others.
    """
    spread = sum(word)
    if len(word) <= 3:
        return len(word) - 2
    return 2 + spread % 2 if len(word) == 4 else 4 + spread % 5


def _accepted_bytes() -> vec[i64]:
    """Return, by byte, the lanes that accept it at each step."""
    every = bytes(range(256))
    after_word = bytes([byte for byte in every if BYTE_CLASS[byte] != NAME])
    before_word = after_word.translate(None, b"%@!#")
    stops = b'=:";/(){}!#' + bytes([byte for byte in every if BYTE_CLASS[byte] == ILLEGAL])
    wanted = {(step, _PUNCTUATION_LANE, every) for step in range(_STEPS - 1)}
    wanted.add((_STEPS - 1, _PUNCTUATION_LANE, stops))
    for word in body_keywords():
        letters = [word[at : at + 1] for at in range(len(word))]
        pattern = [every] * _STEPS + [before_word, *letters, after_word]
        for step in range(_STEPS):
            wanted.add((step, _lane_of(word), pattern[step - _STEPS]))
    accepted = vec[i64]([0] * 256)
    for step, lane, alternatives in wanted:
        for byte in alternatives:
            accepted[byte] |= 1 << (lane * _STEPS + step)
    return accepted


def _after_spaces(accepted: vec[i64]) -> i64:
    state: i64 = 0
    for _ in range(_STEPS - 1):
        state = (2 * state + _FIRST_STEPS) & accepted[ord(" ")]
    return state


_ACCEPTED: Final = _accepted_bytes()
_BETWEEN_TOKENS: Final = _after_spaces(_ACCEPTED)


def next_landmark(data: bytes, position: i64) -> i64:
    """Return the first stop from `position`, which must not be inside a token.

    There must be one: a body's closing brace is a stop.
    """
    accepted = _ACCEPTED
    state = _BETWEEN_TOKENS
    while position >= 0:  # always, but it spares the compiled loop a check for each byte
        # No last step is set, so the sum is a shift and an `or` in one machine instruction.
        state = (2 * state + _FIRST_STEPS) & accepted[data[position]]
        if state & _LAST_STEPS:
            break
        position += 1
    return position
