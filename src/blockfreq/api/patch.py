"""`hint_patch` and `try_patch`: a diff that mends and adds hints, and what it is measured to do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import (
    as_modules,
    as_paths,
    check_min_count,
    checked_options,
    checked_top,
)
from blockfreq.audit.check.audit import MIN_COUNT
from blockfreq.audit.patch.records import Patch, Trial
from blockfreq.driver.context import Context
from blockfreq.driver.patch import make_patch
from blockfreq.ir.module import Module
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath, scratch_folder
from blockfreq.toolchain.sources import Build, as_words

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

DEFAULT_TOP = 30


def hint_patch(
    module: Module | Iterable[Module],
    profile: Profile | None = None,
    *,
    top: int | None = DEFAULT_TOP,
    functions: str | Sequence[str] = (),
    min_count: float = MIN_COUNT,
    inference: str = "profi",
) -> Patch:
    """Return the edits that mend wrong hints and add the `top` missing ones. No file is changed.

    The modules must come from sources or from a captured build. With 0 or None for `top`, there is
    no limit. The result's `diff` is for `patch -p1` in its `directory`.
    """
    check_min_count(min_count)
    modules = as_modules(module)
    context = Context(modules, checked_options(functions, profile, "llvm", inference))
    return make_patch(context, modules, min_count, checked_top(top) or None)


def try_patch(
    patch: Patch,
    *sources: StrPath,
    run: str | Sequence[StrPath] | None = None,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    build: StrPath | None = None,
    input: bytes = b"",
    on_step: Callable[[str], None] | None = None,
) -> Trial:
    """Build and run without counters, with and without a patch, and drop edits that do not pay.

    By default, a captured `build` and the patch's workloads are replayed in a copy of the tree.
    Otherwise the `sources` are built with `flags`, and `run` with those arguments. Each run gets
    `input` on its standard input, and `on_step` hears what is being done. This needs valgrind.
    """
    from blockfreq.driver.trial.job import run_trial
    from blockfreq.driver.trial.measure import Bench
    from blockfreq.driver.trial.replay import Replay, SourceReplay
    from blockfreq.toolchain.callgrind import find_valgrind
    from blockfreq.toolchain.units import list_units

    if not isinstance(patch, Patch):
        raise TypeError(f"expected a patch from `hint_patch`, not {patch!r}")
    if bool(sources) != (run is not None) or (sources and build is not None):
        raise InvalidValueError("give either sources with `run`, or a captured build")
    find_valgrind()
    with scratch_folder() as folder:
        scratch = folder.resolve()
        replay: Replay
        if run is None:
            from blockfreq.driver.captured.selection import Selection
            from blockfreq.driver.captured.store import Store
            from blockfreq.driver.trial.captured import CapturedReplay

            selection = Selection(Store.find(build), patch.workloads)
            selection.require_counts()
            replay = CapturedReplay(selection, patch, scratch)
        else:
            units, how = list_units(as_paths(sources)), Build(as_words(flags), compiler)
            replay = SourceReplay(units, how, as_words(run), patch, scratch)
        return run_trial(patch, Bench(replay, input, scratch), on_step or (lambda _: None))
