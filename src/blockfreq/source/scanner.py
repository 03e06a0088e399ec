"""Cutting the text of C, C++ and Rust into words, each with the blanks and comments before it.

Nothing here fails on text that is no program: a quote without a partner is a word like any other.
The inside of a long table of numbers in C is passed over, like a comment.
"""

from __future__ import annotations

import re
from typing import TypeAlias

# A gap, and then a token, the end of a line or nothing. The third is the fence of a raw string.
Word: TypeAlias = tuple[str, str, str]

_OPERATOR = r"::|->|=>|&&|\|\||<<=|>>=|[!=<>]=|\#\#|\.\.\.|\S"
# Many lines of nothing but numbers, which would be most of a generated parser's tokens.
_TABLE = r"(?:\n(?:[ \t]*-?\d\w*,)++(?=\n)){16,}+"
_C_WORD = rf"""(?x)((?:[^\S\n]+ | //(?:\\\n|.)* | /\*(?s:.*?)(?:\*/|\Z) | \\[ \t]*\n | {_TABLE})*+)
    ( [\n(),;] | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{{0,16}})\((?s:.*?)(?:\)(?P=fence)"|\Z)
    | (?:u8|[uUL])?(?:"(?:\\(?s:.)|[^"\\\n])*+" | '(?:\\.|[^'\\\n])++')
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | [\w$]+ | {_OPERATOR} | \Z )"""
_RUST_WORD = rf"""(?x)((?:[^\S\n]+ | //.*)*+)
    ( /\* | \n | [bc]?r(?P<fence>\#*)"(?s:.*?)(?:"(?P=fence)|\Z) | [bc]?"(?:\\(?s:.)|[^"\\])*+"
    | b?'(?:\\.[^'\n]*|[^'\\])' | '?\w+ | {_OPERATOR} | \Z )"""


def scan_c(text: str) -> list[Word]:
    """Return the words of C or C++. Joined, their gaps and tokens are the text."""
    return re.findall(_C_WORD, text)


def scan_rust(text: str) -> list[Word]:
    """Do as `scan_c` for Rust. A comment, which may nest, is a gap without a token."""
    pattern, words, end = re.compile(_RUST_WORD), [], 0
    while end < len(text) and (match := pattern.match(text, end)):
        if match[2] == "/*":
            end = _end_of_nested_comment(text, match.start(2))
            words.append((text[match.start() : end], "", ""))
        else:
            end = match.end()
            words.append((match[1], match[2], ""))
    return words


def _end_of_nested_comment(text: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)
