"""A captured build as the target of `blame`: its own pipelines, links and workloads."""

from __future__ import annotations

import os
from pathlib import Path

from blockfreq.driver.blame.options import BlameOptions
from blockfreq.driver.blame.targets import Target, prepare
from blockfreq.driver.captured.index import CapturedUnit, Program
from blockfreq.driver.captured.inputs import CapturedInputs
from blockfreq.driver.captured.selection import Selection
from blockfreq.toolchain.arguments import clang_options, expand_flag_files, is_input
from blockfreq.toolchain.pipeline import pipeline_of
from blockfreq.toolchain.relink import Link
from blockfreq.toolchain.replay import Replay

_COUNTS_HINTS = (
    "this build has counters for hints, which held back its first passes, so the later ones see "
    "other code than in your release. To judge that, run `blockfreq build` without --hints"
)


def target_of_build(
    inputs: CapturedInputs, options: BlameOptions, is_static: bool, input: bytes, folder: Path
) -> Target:
    """Return the units that the workloads ran, and unless `is_static` how to run those again.

    The store keeps no standard input, so each run gets `input`.
    """
    selection = inputs.selection
    if options.profile is None:
        selection.require_counts()
    own = {selection.name_of(unit): pipeline_of(unit.command.words) for unit in selection.units}
    parts = [(part, own.get(getattr(part, "name", ""))) for part in inputs.parts()]
    target = prepare(parts, options._replace(profile=inputs.profile), folder)
    warnings = [*selection.warnings(), *target.warnings]
    if selection.index.counts_hints:
        warnings.append(_COUNTS_HINTS)
    if is_static or options.profile is not None:
        return target._replace(warnings=warnings)
    ran = {counts.program for counts in selection.counts}
    programs = [program for program in selection.index.programs if program.output in ran]
    if cause := _why_not_measurable(selection, programs, target):
        return target._replace(warnings=[*warnings, f"nothing was measured, since {cause}"])
    links = [_link(program, selection) for program in programs]
    store = selection.store
    replays = [
        Replay(run.command.words, store.absolute(run.command.directory), input, run.status)
        for run in selection.runs
    ]
    return Target(target.modules, links, replays, warnings)


def _why_not_measurable(selection: Selection, programs: list[Program], target: Target) -> str:
    if any(unit.is_rust for unit in selection.units):
        return "snapshots of Rust programs cannot be linked"
    if len(target.modules) != len(selection.units):
        return "the modules were joined for link-time optimisation"
    linked = {unit for program in programs for unit in program.units}
    keys = {unit.key for unit in selection.index.units if unit.id in linked}
    if any(unit.key not in keys for unit in selection.units):
        return "the workload itself builds a program that it runs"
    return ""


def _link(program: Program, selection: Selection) -> Link:
    """Return a program's link without the inputs that snapshots replace.

    An archive stays. The linker then takes from it only the members that were not captured.
    """
    store = selection.store
    units: list[CapturedUnit] = [u for u in selection.index.units if u.id in program.units]
    replaced = {store.absolute(path) for unit in units for path in (unit.source, *unit.outputs)}
    directory = store.absolute(program.command.directory)
    linker, *words = program.command.words

    def is_replaced(word: str) -> bool:
        # A command that compiles and links in one step had its objects inside the store.
        path = os.path.normpath(Path(directory, word))
        return path in replaced or (Path(path).is_relative_to(store.path) and path.endswith(".o"))

    kept = [
        word
        for option in clang_options(expand_flag_files(words, directory))
        if not option[0].startswith(("-o", "-flto", "-Werror"))
        and not (is_input(option) and is_replaced(option[0]))
        for word in option
    ]
    keys = {unit.key for unit in units}
    places = [place for place, unit in enumerate(selection.units) if unit.key in keys]
    return Link([linker, "-w", *kept], directory, Path(store.absolute(program.output)), places)
