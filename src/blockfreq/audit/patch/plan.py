"""From a wrong or a missing hint to its edit, or to the reason for which it gets none."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache

from blockfreq.audit.hints.records import Condition, Hint, HintKind, Hints, Verdict
from blockfreq.audit.patch.additions import add_hint
from blockfreq.audit.patch.files import CHANGED, EditedFile
from blockfreq.audit.patch.macros import Definitions, scope_at
from blockfreq.audit.patch.mends import mend_hint
from blockfreq.audit.patch.records import Action, Edit, Skipped, Unsafe
from blockfreq.support.errors import InputError

# From a file's real path to the units that compile it. It raises `Unsafe` if they are not known.
UnitsOf = Callable[[str], Sequence[Definitions]]
Candidate = Hint | Condition


def wrong_hints(hints: Hints) -> list[list[Hint]]:
    """Return those that the user has not accepted, the worst first.

    The attributes of an `if` and of its `else` stand together, since to reverse one alone would
    make them contradict each other.
    """
    accepted = {str(finding.location) for finding in hints.findings.accepted}
    groups: dict[object, list[Hint]] = {}
    for hint in hints:
        calls = [use.location for use in hint.uses if hint.kind is HintKind.COLD]
        if hint.verdict is Verdict.WRONG and accepted.isdisjoint(map(str, [hint.location, *calls])):
            test = hint.written.condition_span if hint.kind is HintKind.ATTRIBUTE else None
            groups.setdefault(test or id(hint), []).append(hint)
    return list(groups.values())


class Editor:
    """Makes one edit at a time, and keeps the files that it read and the places that it skipped."""

    def __init__(self, hints: Hints, units_of: UnitsOf, changed: Collection[str]) -> None:
        """`changed` holds the real paths of the files that are not as they were built."""
        self._units_of, self._changed = units_of, changed
        self._uses = Counter(hint.written.spelling for hint in hints)
        self._open = cache(EditedFile)
        self.originals: dict[str, bytes] = {}
        self.skipped: list[Skipped] = []

    def edit(self, group: Sequence[Candidate]) -> Edit | None:
        try:
            first, *others = map(self._edit, group)
        except (Unsafe, InputError) as cause:
            self.skipped.append(Skipped(group[0].location, str(cause)))
            return None
        splices = first.splices + tuple(splice for edit in others for splice in edit.splices)
        return first._replace(splices=splices) if splices else None

    def _edit(self, candidate: Candidate) -> Edit:
        written = candidate.written
        if written.span is None or written.location is None:
            raise Unsafe("its place in the source is not known")
        if isinstance(candidate, Hint) and candidate.disagreeing:
            raise Unsafe("the workloads disagree on it")
        path = os.path.realpath(written.span.path)
        if path in self._changed:
            raise Unsafe(CHANGED)
        file = self._open(path)
        if file.source.is_rust:
            raise Unsafe("only C and C++ are edited")
        if file.is_generated:
            raise Unsafe("its file is generated")
        line, in_macro = written.span.line, written.macro is not None
        scope = scope_at(self._units_of(path), path, line, in_macro, self._uses)
        if not scope.places:
            raise Unsafe("its unit no longer compiles this line")
        for callee in filter(scope.is_macro, file.callees_around(file.word_of(written))):
            raise Unsafe(f"it stands in an argument of the macro `{callee}`, which may print it")
        if isinstance(candidate, Hint):
            action, splices = mend_hint(file, scope, candidate)
        else:
            action, splices = Action.ADD, add_hint(file, scope, candidate)
        self.originals[path] = file.content
        return Edit(action, written.location, written.condition, candidate.counts, splices)
