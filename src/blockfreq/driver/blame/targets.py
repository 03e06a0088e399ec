"""What `blame` works on: modules with their profile and pipeline, and how to run the program."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from blockfreq.analysis.options import Options
from blockfreq.audit.compare.versions import Version
from blockfreq.driver.blame.options import BlameOptions
from blockfreq.driver.diagnostics import Diagnostics
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.containers import Part
from blockfreq.ir.load import read_modules
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.toolchain.commands import compile_command
from blockfreq.toolchain.opt import Opt
from blockfreq.toolchain.pipeline import PROFILE_USE_FLAGS, Pipeline, pipeline_of
from blockfreq.toolchain.relink import Link
from blockfreq.toolchain.replay import Replay, replay_all
from blockfreq.toolchain.sources import RUST, Build, is_source
from blockfreq.toolchain.units import list_units

LINK_TIME_NOT_JUDGED = (
    "this build optimises again when it links, and that is not judged here; give its objects to "
    "`blame --passes 'thinlto<O2>'` or 'lto<O2>'"
)


class TargetModule(NamedTuple):
    name: str
    ir: bytes  # with the profile in it
    pipeline: Pipeline
    lacks_imports: bool = False  # it is meant for link-time optimisation, and stands alone


class Target(NamedTuple):
    """The modules whose passes are judged, and how to link and run them."""

    modules: list[TargetModule]
    links: Sequence[Link] = ()  # their units are places in `modules`
    replays: Sequence[Replay] = ()  # none if there is nothing to measure
    warnings: Sequence[str] = ()


def target_of_files(
    paths: Sequence[str], options: BlameOptions, build: Build, folder: Path
) -> Target:
    """Return the modules of IR files or sources. Only sources have a pipeline of their own."""
    pipelines = {
        unit.full_path: pipeline_of(compile_command(unit, build))
        for unit in (list_units(paths) if options.passes is None else ())
    }
    parts = list(Inputs(sorted(paths), build, options.profile).parts())
    return prepare([(part, pipelines.get(_name(part))) for part in parts], options, folder)


def target_of_run(
    sources: Sequence[str], replay: Replay, options: BlameOptions, build: Build, folder: Path
) -> Target:
    """Build the sources and run them for a profile. `replay` has the program's arguments only."""
    from blockfreq.profile.load import read_profiles
    from blockfreq.toolchain.program import build_program, link_command

    for source in sources:
        if not is_source(source):
            raise InputError(source, "is no source, and --run builds the program from its sources")
    units = list_units(sources)
    if any(unit.language == RUST for unit in units):
        raise InvalidValueError(
            "blame cannot link snapshots of a Rust program; `record` it, and give --profile"
        )
    program = build_program(units, build, folder)
    replay = replay._replace(words=[str(program), *replay.words])
    counting = replay._replace(environment={"LLVM_PROFILE_FILE": str(folder / "%m.profraw")})
    result = replay_all([counting], options.timeout, echo=True)
    raw_files = sorted(path for path in folder.glob("*.profraw") if path.stat().st_size)
    if not (result.failure or raw_files):
        result = result._replace(failure="left no counts, as after `exec` or a raw exit call")
    if result.failure:
        raise result.as_error("before any pass")
    options = options._replace(profile=read_profiles(raw_files))
    target = target_of_files(sources, options, build, folder)
    words = [*link_command(units, build), *(u.full_path for u in units if u.language is None)]
    link = Link(words, os.getcwd(), program, range(len(target.modules)))
    return target._replace(links=[link], replays=[replay])


def prepare(
    parts: Iterable[tuple[Part | InputError, Pipeline | None]], options: BlameOptions, folder: Path
) -> Target:
    """Write the profile into each module, and give it `options.passes` or else its own pipeline."""
    opt = Opt(options.opt, "", (), folder)
    modules = []
    versions: list[Version] = []  # one that the profile fits, if there is any
    for part, own in parts:
        if isinstance(part, InputError):
            raise part
        pipeline = own if options.passes is None else Pipeline(options.passes)
        assert pipeline is not None
        ir = part.ir
        if options.profile is not None:
            ir, version = _with_profile(part, options, opt)
            versions = [version] if not versions or version.fits_profile else versions
            if options.passes is None and options.profile.is_exact and opt.prints_by_number:
                pipeline = pipeline._replace(flags=(*pipeline.flags, *PROFILE_USE_FLAGS))
        modules.append(TargetModule(part.name, ir, pipeline))
    for version in versions:
        version.require_matching_profile()
    if (options.passes or "").startswith(("thinlto<", "lto<")):
        return Target(_linked(modules, opt))
    warnings = [LINK_TIME_NOT_JUDGED] if any(m.pipeline.goes_on_at_link for m in modules) else []
    return Target(modules, warnings=warnings)


def _with_profile(part: Part, options: BlameOptions, opt: Opt) -> tuple[bytes, Version]:
    from blockfreq.driver.annotate import annotate_module

    module = read_modules(opt.as_text(part.ir, part.name), part.name)[0]
    module.origin = part.origin
    chosen = Options(profile=options.profile, inference=options.inference)
    ir = annotate_module(ModuleContext(module, chosen, Diagnostics()))
    return ir, Version(module, options.profile, options.inference)


def _linked(modules: list[TargetModule], opt: Opt) -> list[TargetModule]:
    """Return the modules as a link-time pipeline gets them: joined, or each with its imports."""
    from blockfreq.toolchain.lto import has_imports, import_functions, link_modules

    first = modules[0]
    if len(modules) == 1:
        is_thin = first.pipeline.passes.startswith("thin")
        is_alone = is_thin and not has_imports(opt.as_text(first.ir, first.name))
        return [first._replace(lacks_imports=is_alone)]
    irs = [module.ir for module in modules]
    if first.pipeline.passes.startswith("lto<"):
        return [first._replace(name=f"{first.name} and the rest", ir=link_modules(opt, irs))]
    imported = import_functions(opt, irs)
    return [module._replace(ir=ir) for module, ir in zip(modules, imported, strict=True)]


def _name(part: Part | InputError) -> str:
    return part.name if isinstance(part, Part) else ""
