"""A patch and its trial, as text that `patch -p1` takes, or as JSON."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from blockfreq.audit.patch.records import Action, Change, Edit, Patch, Trial, WorkloadTrial
from blockfreq.report.json import dump_json
from blockfreq.report.terminal import align, shorten
from blockfreq.support.formatting import format_names, plural, printable

_MAX_TEXT = 50  # cells, of a condition
_MAX_NAMED = 5  # skipped places, and outputs
_DONE = {
    Action.ADD: "added",
    Action.REVERSE: "reversed",
    Action.CORRECT: "corrected",
    Action.REMOVE: "removed",
}


def render_patch(patch: Patch, trial: Trial | None, format: str, is_terminal: bool) -> bytes:
    """Return a patch as a diff or as JSON.

    A trial's figures stand above the diff, where `patch` and `git apply` pass over them.
    """
    if format == "json":
        return dump_json(**_fields(patch, trial))
    diff = patch.diff
    if is_terminal:
        lines = diff.decode(errors="surrogateescape").removesuffix("\n").split("\n") if diff else []
        diff = "".join(printable(line.rstrip("\r").expandtabs()) + "\n" for line in lines).encode()
    heading = () if trial is None else _trial_lines(trial)
    return "".join(f"{line}\n" for line in heading).encode() + diff


def summarize_patch(patch: Patch, trial: Trial | None) -> Iterator[str]:
    """Yield the messages that go with a diff."""
    for each in patch.skipped[:_MAX_NAMED]:
        yield f"skipped {each.location or 'a hint'}: {each.reason}"
    if len(patch.skipped) > _MAX_NAMED:
        yield f"skipped {len(patch.skipped) - _MAX_NAMED:,} more, which --format json lists"
    for workload in trial.workloads if trial else ():
        if workload.changed_outputs:
            outputs = format_names(workload.changed_outputs, _MAX_NAMED)
            yield (
                f"warning: the patch changes {outputs}. No hint can, so "
                "the program depends on its timing, on addresses or on undefined behaviour"
            )
    if not patch.edits:
        is_dropped = trial is not None and trial.dropped
        yield f"the patch is empty: {'no edit pays' if is_dropped else 'nothing is left to edit'}"
        return
    actions = Counter(edit.action for edit in patch.edits)
    tally = ", ".join(f"{actions[each]:,} {_DONE[each]}" for each in Action if actions[each])
    files = plural(len(patch.contents(patch.edits)), "file")
    summary = f"{plural(len(patch.edits), 'hint')} in {files}: {tally}"
    yield summary + (f"; a higher --top considers {patch.left_over:,} more" * bool(patch.left_over))
    if patch.directory != os.getcwd():
        yield f"apply it with `patch -p1` in {patch.directory}"


def _trial_lines(trial: Trial) -> Iterator[str]:
    """Yield the figures of a trial, which stand above its diff.

    No line may start with a user's text or a number, which `patch` could take for its own.
    """
    for workload in trial.workloads:
        rows = [[printable(f"workload {workload.name}"), "before", "after", "change", "noise"]]
        rows.append(_figures("taken jumps", workload.taken_jumps, "{:,.0f}"))
        rows.append(_figures("instructions", workload.instructions, "{:,.0f}"))
        rows.append(_figures("CPU time", workload.seconds, "{:.4f} s"))
        yield from align(rows, "<>>>>")
        yield from map(printable, _verdicts(workload))
        yield ""
    rows = [["trial", "jumps saved", "instructions saved", "edit", "place", "condition"]]
    for edit in [*trial.patch.edits, *trial.dropped]:
        outcome = "dropped" if edit in trial.dropped else "kept"
        saved = f"{trial.saved_jumps[edit]:,}", f"{trial.saved_instructions[edit]:,}"
        row = [outcome, *saved, edit.action, str(edit.location)]
        rows.append(list(map(printable, [*row, shorten(edit.condition, _MAX_TEXT)])))
    yield from [*align(rows, "<>><<<"), ""] if len(rows) > 1 else ()


def _figures(name: str, change: Change, form: str) -> list[str]:
    before, after = form.format(change.before), form.format(change.after)
    return [name, before, after, f"{change.share:+.1%}", f"{change.noise:.1%}"]


def _verdicts(workload: WorkloadTrial) -> Iterator[str]:
    seconds = workload.seconds
    side = "within" if abs(seconds.share) <= seconds.noise else "beyond"
    yield f"The time is the mean of {workload.timed_runs} runs; its change is {side} the noise."
    if workload.changed_outputs:
        yield f"The patch changes {format_names(workload.changed_outputs, _MAX_NAMED)}."
    if workload.varying_outputs:
        outputs = format_names(workload.varying_outputs, _MAX_NAMED)
        yield f"Not compared, as it varies from run to run: {outputs}."
    if not workload.changed_outputs and not workload.varying_outputs:
        yield "The output is the same."


def _fields(patch: Patch, trial: Trial | None) -> dict[str, object]:
    def edit_fields(edit: Edit) -> dict[str, object]:
        return {
            "location": str(edit.location),
            "column": edit.location.column,
            "action": edit.action,
            "condition": edit.condition,
            "runs": edit.counts.runs,
            "saved_jumps": None if trial is None else trial.saved_jumps[edit],
            "saved_instructions": None if trial is None else trial.saved_instructions[edit],
        }

    fields: dict[str, object] = {
        "patch": patch.diff.decode(errors="surrogateescape"),
        "directory": patch.directory,
        "edits": list(map(edit_fields, patch.edits)),
        "skipped": [
            {"location": each.location and str(each.location), "reason": each.reason}
            for each in patch.skipped
        ],
        "warnings": patch.warnings,
    }
    if trial is not None:
        fields["dropped"] = list(map(edit_fields, trial.dropped))
        fields["workloads"] = [
            {name: _plain(value) for name, value in workload._asdict().items()}
            for workload in trial.workloads
        ]
    return fields


def _plain(value: object) -> object:
    return value._asdict() if isinstance(value, Change) else value
