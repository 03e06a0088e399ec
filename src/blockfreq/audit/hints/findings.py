"""The findings among judged hints, in sentences that speak of the user's own text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.audit.hints.copies import MERGED
from blockfreq.audit.hints.records import Hint, HintKind, IrPlace, Verdict, Written
from blockfreq.ir.debug import Location
from blockfreq.support.formatting import format_share

CODES = {
    "wrong-hint": "the run contradicts __builtin_expect, [[likely]] or cold",
    "hint-lost": "a hint reaches no branch, so it has no effect",
}
EXACT_COUNTS = "`--run` or `blockfreq build --hints`"

_PLAIN_PROBABILITY = 2000 / 2001  # of a hint that states none
MAX_REVERSED_SHARE = 1 / 3  # of hits. With more, the opposite hint would be of no use either
_MAX_QUOTE = 60  # characters
_JUDGED = (Verdict.WRONG, Verdict.LOST, Verdict.WEAK, Verdict.RIGHT)


def hint_findings(hints: Sequence[Hint], min_count: float) -> Findings:
    """Return a finding for each wrong or lost hint. What they count as judged is hints."""
    found = [_wrong(hint) for hint in hints if hint.verdict is Verdict.WRONG]
    found += [_lost(hint) for hint in hints if hint.verdict is Verdict.LOST]
    found += [finding for hint in hints for finding in _wrong_calls(hint)]
    found += _merged(hints, min_count)
    skipped = [Unjudged(h.function, _why_unjudged(h)) for h in hints if h.verdict not in _JUDGED]
    return Findings(found, len(hints) - len(skipped), skipped)


def finding_for(code: str, written: Written, ir: IrPlace, message: str, cost: float) -> Finding:
    """Return a finding that stands where a hint or a test is written."""
    at = written.location
    if at is not None and at.subprogram is None and written.macro is None:
        at = at._replace(subprogram=ir.source)  # by which a baseline knows it
    finding = Finding(code, ir.function, ir.block, at, message, cost)
    return finding._replace(file=ir.file, line=ir.line, excerpt=written.excerpt)


def quote(text: str) -> str:
    """Return the user's text in backticks, cut short if it is long."""
    return f"`{text}`" if len(text) <= _MAX_QUOTE else f"`{text[: _MAX_QUOTE - 3]}...`"


def _claim(hint: Hint) -> str:
    """Return a clause that says what a hint claims, such as "`n == 0` is marked unlikely"."""
    written = hint.written
    if hint.kind is HintKind.COLD:
        return f"{quote(written.condition or 'the callee')} is marked cold"
    if not written.condition or (written.expected is None and hint.kind is HintKind.COLD_PATH):
        if hint.kind is HintKind.COLD_PATH:
            return "this path is marked cold"
        holder = f"this `{written.spelling}`" if written.spelling else "this hint"
        if written.expected is not None:
            return f"{holder} marks its statement {'likely' if written.expected else 'unlikely'}"
        return f"{holder} expects {written.successor or 'one outcome'}"
    subject = quote(written.condition)
    if written.expected is None:
        value = quote(written.arguments[0]) if written.arguments else "one value"
        return f"{subject} is expected to be {value}"
    if hint.probability is not None:
        stated = hint.probability if written.expected else 1 - hint.probability
        return f"{subject} is said to be true {format_share(stated)} of the time"
    return f"{subject} is marked {'likely' if written.expected else 'unlikely'}"


def _outcome(hint: Hint) -> str:
    """Return the clause after a claim, such as "was true 92% of the time (92 of 100)"."""
    written, counts = hint.written, hint.counts
    runs = counts.hits + counts.misses
    if hint.kind is HintKind.COLD:
        verb, times = "was called", counts.misses
    elif written.condition and written.expected is not None:
        verb = "was taken" if written.is_label else "was true"
        times = counts.hits if written.expected else counts.misses
    elif hint.kind is HintKind.COLD_PATH:
        verb, times = "was taken", counts.misses
    else:
        verb, times = "that held", counts.hits
    return f"{verb} {format_share(times / (runs or 1))} of the time ({times:,} of {runs:,})"


def _wrong(hint: Hint) -> Finding:
    written, ir, claim, remedy = hint.written, hint.ir, _claim(hint), _remedy(hint)
    if hint.kind is HintKind.COLD and (calls := [u for u in hint.uses if u.location and u.runs]):
        worst = max(calls, key=lambda use: (use.runs or 0) - (use.hits or 0))
        claim += "" if worst.location == written.location else f" at {written.location}"
        written = Written(worst.location)
        if worst.function != ir.function:
            ir = IrPlace(worst.function, None, ir.file, None)
    if hint.disagreeing:
        remedy = f"It depends on the workload, and fails in {_listed(hint.disagreeing)}. Remove it"
    if hint.lost:
        remedy += ". As written it also reaches no branch, so it has no effect"
    message = _sentence(f"{claim}, but {_outcome(hint)}. {remedy}.")
    return finding_for("wrong-hint", written, ir, message, hint.counts.misses)


def _wrong_calls(hint: Hint) -> Iterator[Finding]:
    """Yield each usual call of a cold function that is rarely called elsewhere."""
    if hint.kind is not HintKind.COLD or hint.verdict is Verdict.WRONG:
        return
    for use in hint.uses:
        if use.verdict is Verdict.WRONG and use.runs and use.hits is not None:
            calls = use.runs - use.hits
            remedy = "Mark this path likely, or remove the attribute"
            if hint.counts.hits - use.hits > hint.counts.misses - calls:
                remedy = (
                    "Elsewhere the attribute holds, so mark this path likely, or call a copy "
                    "without it"
                )
            message = (
                f"{_claim(hint)}, but here it was called {format_share(calls / use.runs)} of "
                f"the time ({calls:,} of {use.runs:,}). {remedy}."
            )
            ir = IrPlace(use.function, None, hint.ir.file, None)
            yield finding_for("wrong-hint", Written(use.location), ir, message, calls)


def _remedy(hint: Hint) -> str:
    if hint.kind is HintKind.COLD:
        return "Remove the attribute"
    if hint.kind is HintKind.COLD_PATH:
        return "Remove the hint"
    if hint.probability is not None:
        return "Correct the probability or remove the hint"
    if len(hint.counts.others) > 1 or hint.written.is_label:
        return "Hint the most frequent case, or remove the hint"
    is_biased = hint.counts.share <= MAX_REVERSED_SHARE
    return "Reverse the hint or remove it" if is_biased else "Remove the hint"


def _lost(hint: Hint) -> Finding:
    message = f"{_claim(hint)}, but to no effect: {hint.lost}."
    if hint.guess is not None:
        claimed = hint.probability or _PLAIN_PROBABILITY
        message += (
            f" The unlikely side gets {format_share(1 - hint.guess.probability)}, where the hint "
            f"says {format_share(1 - claimed)}."
        )
    cost = hint.estimated_runs if hint.runs is None else hint.runs
    return finding_for("hint-lost", hint.written, hint.ir, _sentence(message), cost)


def _merged(hints: Sequence[Hint], min_count: float) -> Iterator[Finding]:
    """Yield one finding for each group of merged tests whose joint counts look wrong."""
    named: set[Written] = set()
    suspects = [
        hint
        for hint in hints
        if hint.verdict is Verdict.UNCERTAIN
        and hint.uncertainty == MERGED
        and hint.counts.verdict(min_count, hint.probability) is Verdict.WRONG
    ]
    for hint in sorted(suspects, key=lambda hint: position_key(hint.location), reverse=True):
        if hint.written in named:
            continue
        group = sorted({hint.written, *hint.merged_with}, key=lambda w: position_key(w.location))
        named.update(group)
        tests = _listed([_name_test(each) for each in group])
        counts = hint.counts
        message = (
            f"LLVM merged the {'tests' if group[1:] else 'test'} {tests}"
            f"{'' if group[1:] else ' with another'} before they were counted, so this profile "
            f"cannot tell them apart. Together they went against the hint "
            f"{format_share(1 - counts.share)} of the time ({counts.misses:,} of {counts.runs:,}), "
            f"so one may be wrong. Count each with {EXACT_COUNTS} before you change any."
        )
        yield finding_for("wrong-hint", hint.written, hint.ir, message, counts.misses)


def _name_test(written: Written) -> str:
    at = written.location
    text = quote(written.condition) if written.condition else "here"
    return text if at is None else f"{text} ({at})" if written.condition else f"at {at}"


def _why_unjudged(hint: Hint) -> str:
    if hint.verdict is Verdict.NEVER_RAN:
        return "never ran"
    return hint.uncertainty or "no profile"


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def position_key(location: Location | None) -> tuple[str, int, int]:
    return ("", 0, 0) if location is None else (location.file, location.line, location.column)
