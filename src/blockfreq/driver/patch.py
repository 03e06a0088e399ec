"""The job behind `hints --patch`: judge the hints, edit the best places, and ask clang."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from blockfreq.audit.hints.counting import ModuleHints
from blockfreq.audit.hints.missing import MIN_USEFUL_SHARE, rank_conditions
from blockfreq.audit.patch.diff import spliced
from blockfreq.audit.patch.macros import Definitions
from blockfreq.audit.patch.plan import Candidate, Editor, wrong_hints
from blockfreq.audit.patch.records import Edit, Patch, Skipped, Unsafe
from blockfreq.driver.audits import conclude_audit
from blockfreq.driver.captured.inputs import CapturedInputs
from blockfreq.driver.captured.locations import project_folder
from blockfreq.driver.captured.pruning import changed_files
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Diagnostic, Kind
from blockfreq.driver.hints import hints_task, judge_hints
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError, InvalidValueError, ToolError
from blockfreq.support.threads import map_in_threads
from blockfreq.toolchain.preprocess import preprocess, would_compile

_NEEDS_COUNTS = (
    "a patch needs counts. Name your sources with `--run ARGS`, or capture your build with "
    "`blockfreq build --hints -- make` and `blockfreq run -- WORKLOAD`"
)
_INEXACT = (
    "this profile cannot tell apart the tests that LLVM merged, so those get no edit. "
    "`blockfreq build --hints` and `--run` count them all"
)


class _Compilation(NamedTuple):
    source: str  # its real path
    command: tuple[str, ...]
    directory: str | None


def make_patch(
    context: Context, modules: Iterable[Module], min_count: float, top: int | None
) -> Patch:
    """Mend each wrong hint, and add the `top` missing ones. `modules` are the `context`'s."""
    profile = context.options.profile
    if profile is None:
        raise InvalidValueError(_NEEDS_COUNTS)
    context.require_counts("hints --patch")
    summaries = context.summarize(_task)
    judged = [summary for summary, _ in summaries]
    hints = judge_hints(context, judged, min_count)
    store = modules.selection.store if isinstance(modules, CapturedInputs) else None
    is_exact = profile.counts_as_written or profile.stage.counts_hints
    if not is_exact and not (store and store.index.counts_hints):
        context.diagnostics.items.append(Diagnostic(Kind.NOTE, _INEXACT))
    hints.findings = conclude_audit(context, hints.findings, "hints")

    changed = {os.path.realpath(path) for summary in judged for path in summary.changed}
    compilations = [compilation for _, compilation in summaries if compilation is not None]
    if isinstance(modules, CapturedInputs):
        compilations += _all_captured(modules)
        changed |= changed_files(modules.selection.store, modules.selection.units)
    units = _Units(compilations)
    editor = Editor(hints, units.definitions_for, changed)
    waiting = ([condition] for condition in rank_conditions(hints, MIN_USEFUL_SHARE))
    edits = _confirmed(wrong_hints(hints), None, editor, units)
    edits += _confirmed(waiting, top, editor, units)
    if changed and not edits:
        cause = "has changed since the build, so it gets no patch. Build and run again"
        raise InputError(os.path.relpath(min(changed)), cause)

    paths = sorted({splice.path for edit in edits for splice in edit.splices})
    here = os.getcwd()
    folders = [os.path.dirname(path) for path in paths] or [here]
    return Patch(
        edits,
        editor.skipped,
        left_over=sum(1 for _ in waiting),
        directory=project_folder(here, os.path.join(os.path.commonpath(folders), "")),
        originals={path: editor.originals[path] for path in paths},
        sources={path: [each.source for each in units.reading(path)] for path in paths},
        workloads=hints.workloads,
        warnings=hints.warnings,
    )


def _confirmed(
    groups: Iterable[Sequence[Candidate]], top: int | None, editor: Editor, units: _Units
) -> list[Edit]:
    """Return the first edits that clang accepts, and take no more of the `groups` than those."""
    proposals = filter(None, map(editor.edit, groups))
    edits: list[Edit] = []
    while batch := list(islice(proposals, None if top is None else top - len(edits))):
        refused = units.refused(batch, editor.originals)
        editor.skipped += [Skipped(each.location, "clang refuses the edit") for each in refused]
        edits += [edit for edit in batch if edit not in refused]
    return edits


def _task(context: ModuleContext) -> tuple[ModuleHints, _Compilation | None]:
    origin = context.module.origin
    if origin is None or not origin.command:
        return hints_task(context), None
    source = os.path.realpath(origin.source)
    return hints_task(context), _Compilation(source, origin.command, origin.directory)


def _all_captured(inputs: CapturedInputs) -> Iterator[_Compilation]:
    """Yield the compilation of every unit of a captured build.

    A header must go on compiling in the programs that no workload ran, too.
    """
    store = inputs.selection.store
    for unit in inputs.selection.index.units:
        source, (words, directory) = store.absolute(unit.source), unit.command
        yield _Compilation(os.path.realpath(source), tuple(words), store.absolute(directory))


class _Units:
    """Asks clang about the units of C and C++, and about no more of them than it must."""

    def __init__(self, compilations: Sequence[_Compilation]) -> None:
        self._all = [e for e in dict.fromkeys(compilations) if not e.source.endswith(".rs")]
        self._definitions = cache(_definitions)
        self.reading = cache(self._reading)

    def definitions_for(self, path: str) -> list[Definitions]:
        readers = self.reading(path)
        if not readers:
            raise Unsafe("no unit that reads its file can be compiled; name the sources, not IR")
        if all(os.path.commonpath([path, each.source]) == os.sep for each in readers):
            raise Unsafe("its file lies outside of the project")
        return [found for each in readers if (found := self._definitions(each))]

    def refused(self, edits: Sequence[Edit], originals: Mapping[str, bytes]) -> list[Edit]:
        """Return the edits with which some unit no longer compiles."""
        by_unit: dict[_Compilation, list[Edit]] = {}
        for edit in edits:
            for unit in self.reading(edit.splices[0].path):
                by_unit.setdefault(unit, []).append(edit)

        def refused_by(unit: _Compilation) -> list[Edit]:
            def compiles(some: Sequence[Edit]) -> bool:
                contents = spliced(originals, (each for edit in some for each in edit.splices))
                return would_compile(unit.command, unit.directory, contents)

            own = by_unit[unit]
            return [] if compiles(own) else [edit for edit in own if not compiles([edit])]

        found = map_in_threads(refused_by, list(by_unit), os.cpu_count() or 1)
        return [edit for edit in edits if any(edit in each for each in found)]

    def _reading(self, path: str) -> list[_Compilation]:
        """Return the units whose source a file is, or else those that include it."""
        units = [each for each in self._all if each.source == path] or self._all
        found = map_in_threads(self._definitions, units, os.cpu_count() or 1)
        return [unit for unit, own in zip(units, found, strict=True) if own and path in own.files]


def _definitions(unit: _Compilation) -> Definitions | None:
    try:
        return Definitions(preprocess(unit.command, unit.directory), unit.directory)
    except ToolError:  # as when the build has removed a source that it generated
        return None
