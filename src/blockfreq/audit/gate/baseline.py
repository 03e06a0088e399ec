"""An earlier JSON report, and which of today's findings it already holds.

Each entry of the baseline answers for one finding at most, so a second copy of a known fault is
new. Entries are paired with findings in rounds, the strictest first. A finding stays known if its
lines move, its function or its file is renamed, or a variable in its condition is.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from blockfreq.audit.codes import DIFF_CODES
from blockfreq.audit.finding import Finding
from blockfreq.audit.gate.anchors import Anchor, anchor_of, source_lines
from blockfreq.ir.debug import location_text
from blockfreq.ir.demangle import short_name
from blockfreq.source.files import SourceFiles
from blockfreq.support.errors import InputError
from blockfreq.support.files import StrPath, display_path
from blockfreq.support.json_files import read_json
from blockfreq.support.version import JSON_SCHEMA

_REMEDY = "A baseline is what the same command wrote with --format json"
_NAME = re.compile(r"[^\W\d]\w*")


class Entry(NamedTuple):
    """A finding, as far as a baseline can tell it from others."""

    kind: tuple[str, str | None]  # its code and its pass
    function: str
    location: str | None
    anchor: Anchor


def _sharing(*fields: str) -> Callable[[Entry], Hashable | None]:
    """Return the key of a round in which two entries must have one text, and these fields."""
    pick = attrgetter("text", *fields)
    return lambda entry: pick(entry.anchor) if entry.anchor.text else None


_ROUNDS = (attrgetter("anchor"), _sharing("file", "scope"), _sharing("file"), _sharing("scope"))


def read_baseline(path: StrPath, audit: str) -> list[Entry]:
    """Return the findings of a report, with those that its own baseline knew.

    Raises `InputError` if it is damaged, or another command than `audit` wrote it.
    """
    name, report = display_path(path), read_json(path, _REMEDY)
    if not isinstance(report, dict) or "findings" not in report or "schema" not in report:
        raise InputError(name, f"is no JSON report of `{audit}`. {_REMEDY}")
    if report["schema"] != JSON_SCHEMA:
        raise InputError(name, f"has schema {report['schema']!r}, which this version cannot read")
    entries = []
    for key in ("findings", "known"):
        if not isinstance(listed := report.get(key, []), list):
            raise InputError(name, f"is damaged: `{key}` is not a list. {_REMEDY}")
        for number, fields in enumerate(listed):
            if (entry := _read_entry(fields)) is None:
                raise InputError(name, f"is damaged: `{key}[{number}]` is no finding. {_REMEDY}")
            entries.append(entry)
    writer = report.get("command") or _likely_writer(entries) or audit
    if writer != audit:
        raise InputError(name, f"is a report of `{writer}`, and not of `{audit}`. {_REMEDY}")
    return entries


def find_known(findings: Sequence[Finding], baseline: Sequence[Entry]) -> set[int]:
    """Return the indices of the findings that the baseline holds."""
    files = SourceFiles()
    new = {index: _entry_of(finding, files) for index, finding in enumerate(findings)}
    old = list(baseline)

    def is_renamed(index: int, was: Entry) -> bool:
        return _is_renamed(was.anchor.text, new[index].anchor.text, findings[index], files)

    def is_incomparable(index: int, was: Entry) -> bool:
        """Only one side had the source, or the baseline has no anchors."""
        return not was.anchor.context or bool(was.anchor.text) != bool(new[index].anchor.text)

    for key in _ROUNDS:
        _pair(new, old, key)
    _pair(new, old, lambda entry: entry.anchor.scope if entry.anchor.text else None, is_renamed)
    _pair(new, old, attrgetter("function", "location"), is_incomparable)
    _pair(new, old, lambda entry: short_name(entry.function), is_incomparable)
    return set(range(len(findings))) - new.keys()


def _pair(
    new: dict[int, Entry],
    old: list[Entry],
    key: Callable[[Entry], Hashable | None],
    fits: Callable[[int, Entry], bool] = lambda *_: True,
) -> None:
    """Remove from both sides the pairs that have one kind and one key but None, and that fit."""
    groups = defaultdict(list)
    for entry in old:
        groups[entry.kind, key(entry)].append(entry)
    for index, entry in list(new.items()):
        group = [] if key(entry) is None else groups[entry.kind, key(entry)]
        if (partner := next((was for was in group if fits(index, was)), None)) is not None:
            group.remove(partner)
            del new[index]
    old[:] = [entry for group in groups.values() for entry in group]


def _is_renamed(was: str, now: str, finding: Finding, files: SourceFiles) -> bool:
    """Tell whether two conditions differ only in variables that their function has renamed.

    Had the old condition been mended and another gone wrong, its variable would still be there.
    """
    at, old_tokens, new_tokens = finding.location, was.split(), now.split()
    if at is None or at.subprogram is None or len(old_tokens) != len(new_tokens):
        return False
    above = "\n".join(source_lines(finding, files)[at.subprogram.line - 1 : at.line])
    uses = Counter(_NAME.findall(above))
    return all(
        old == new or (_NAME.fullmatch(old) and not uses[old] and uses[new] > new_tokens.count(new))
        for old, new in zip(old_tokens, new_tokens, strict=True)
    )


def _entry_of(finding: Finding, files: SourceFiles) -> Entry:
    location = location_text(finding.location)
    kind = finding.code, finding.pass_name
    return Entry(kind, finding.function, location, anchor_of(finding, files))


def _read_entry(fields: Any) -> Entry | None:
    match fields:
        case {
            "code": str(code),
            "function": str(function),
            "pass": str() | None as pass_name,
            "location": str() | None as location,
        }:
            pass
        case _:
            return None
    match fields.get("anchor"):
        case {"file": str(file), "scope": str(scope), "text": str(text), "context": str(context)}:
            anchor = Anchor(file, scope, text, context)
        case None:  # the first release wrote none
            anchor = Anchor("", "", "", "")
        case _:
            return None
    return Entry((code, pass_name), function, location, anchor)


def _likely_writer(entries: Sequence[Entry]) -> str | None:
    """Return the command that wrote a report which does not say, if that can be told.

    The first release did not name the command, but the findings tell.
    """
    for code, pass_name in (entry.kind for entry in entries):
        return "blame" if pass_name else "diff" if code in DIFF_CODES else "check"
    return None
