"""What identifies a finding from one commit to the next.

Line numbers, block names and counts all change when the code around a finding is edited. The text
of its condition and the name of its function seldom do, so a finding is known by those.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from blockfreq.audit.finding import Finding
from blockfreq.ir.demangle import short_name
from blockfreq.source.files import SourceFiles
from blockfreq.source.tokens import TokenFile

# These come and go when a statement is formatted anew or gains a branch before it.
_LAYOUT = frozenset(("{", "}", "else", "\\"))
_NUMBER_OR_LABEL = re.compile(r"\d[\d,.]*(e[-+]?\d+)?|%[-\w.$]+")


class Anchor(NamedTuple):
    """What identifies a finding when its line moves."""

    file: str  # its name alone, since checkouts lie in different folders
    scope: str  # the function that it is written in, without parameters or template arguments
    text: str  # the tokens of its condition or line, a space between each two; "" without source
    context: str  # a digest of the lines around it, which tells twins apart, or else of its message


def source_lines(finding: Finding, files: SourceFiles) -> list[str]:
    """Return the lines of a finding's source file, or none if that cannot have its line."""
    if finding.location is None:
        return []
    lines = files.read(finding.location, finding.file or "").lines
    return lines if 0 < finding.location.line <= len(lines) else []


def anchor_of(finding: Finding, files: SourceFiles) -> Anchor:
    """Return a finding's anchor, from its source line or else from its message."""
    at = finding.location
    subprogram = None if at is None else at.subprogram
    symbol = finding.function if subprogram is None else subprogram.linkage_name or subprogram.name
    scope = short_name(symbol)
    name = "" if at is None else os.path.basename(at.file)
    lines = source_lines(finding, files)
    if at is None or not lines:
        return Anchor(name, scope, "", _digest(_NUMBER_OR_LABEL.sub("", finding.message)))
    around = "".join(lines[max(at.line - 2, 0) : at.line + 1]).split()
    text = _condition(at.file, lines[at.line - 1], at.column)
    return Anchor(name, scope, text, _digest("".join(around)))


def fingerprints(findings: Sequence[Finding], anchors: Sequence[Anchor]) -> list[str]:
    """Return a name for each finding that no other has. Twins are numbered in source order."""
    names = [""] * len(findings)
    seen: Counter[str] = Counter()
    for index in sorted(range(len(findings)), key=lambda index: _position(findings[index])):
        finding, (file, scope, text, context) = findings[index], anchors[index]
        digest = _digest(finding.code, finding.pass_name or "", file, scope, text or context)
        seen[digest] += 1
        names[index] = f"{digest}:{seen[digest]}"
    return names


def _position(finding: Finding) -> tuple[str, int, int]:
    at = finding.location
    return ("", finding.line or 0, 0) if at is None else (at.file, at.line, at.column)


def _condition(path: str, line: str, column: int) -> str:
    """Return the outermost parentheses around a column, with the word before, or else the line."""
    tokens = [token for token in TokenFile(path, [line]).tokens if token.text not in _LAYOUT]
    first = depth = 0
    for index, token in enumerate(tokens):
        if token.text == "(":
            first = first if depth else max(index - 1, 0)
            depth += 1
        elif token.text == ")" and depth:
            depth -= 1
            if not depth and tokens[first].column <= column <= token.column:
                tokens = tokens[first : index + 1]
                break
    return " ".join(token.text for token in tokens)


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
