"""`build`, `run` and `clean`, and reading what they have captured."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from blockfreq.driver.captured.index import DEFAULT_WORKLOAD
from blockfreq.driver.captured.outcome import Outcome
from blockfreq.driver.captured.selection import Selection
from blockfreq.driver.captured.store import Store
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath
from blockfreq.toolchain.sources import as_words

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from blockfreq.audit.finding import Findings
    from blockfreq.ir.module import Module
    from blockfreq.profile.instrumented.profile import InstrumentedProfile
    from blockfreq.profile.measurement import Profile


def build(
    command: str | Sequence[StrPath],
    *,
    output: StrPath | None = None,
    compiler: str | None = None,
    drop_flags: str | Sequence[str] = (),
    hints: bool = False,
) -> Outcome:
    """Run your own build with counters, and keep each unit's IR in the folder `output`.

    That is by default the nearest `.blockfreq`, or a new one in the working directory. `compiler`
    is the clang that stands in for every C and C++ compiler, and `drop_flags` are left out of its
    commands. Both hold for later builds too. A build that fails gives its status, and no error.
    With `hints`, each hint is counted where it is written, and the counts do not fit a plain build.
    """
    from blockfreq.driver.captured.build import capture_build

    return capture_build(as_words(command), output, compiler, as_words(drop_flags), hints)


def run(
    command: str | Sequence[StrPath],
    *,
    name: str = DEFAULT_WORKLOAD,
    build: StrPath | None = None,
    replace: bool = False,
) -> Outcome:
    """Run a workload on a captured build, and add what its processes count to the runs of `name`.

    With `replace`, a run that succeeds takes their place. A workload that fails, or that Ctrl-C
    ends, gives its status and no error, and its counts are kept.
    """
    from blockfreq.driver.captured.run import capture_run

    return capture_run(Store.find(build), as_words(command), name, replace)


def clean(*, build: StrPath | None = None, workloads: str | Sequence[str] = ()) -> Outcome:
    """Remove a captured build and each file that has counters, or only the runs of `workloads`."""
    from blockfreq.driver.captured.cleaning import clean_tree, forget_workloads

    store, names = Store.find(build), _as_names(workloads)
    return Outcome(0, forget_workloads(store, names) if names else clean_tree(store), [])


def load_build(
    build: StrPath | None = None,
    *,
    workloads: str | Sequence[str] = (),
    profile: Profile | None = None,
    executor: Executor | None = None,
) -> Iterator[Module]:
    """Yield the modules of a captured build, by default the nearest `.blockfreq`, as `load_all`.

    They are those of the programs that the `workloads` ran, or that any did. A function that is
    given the result uses the counts of those runs, or else this `profile`.
    """
    from blockfreq.api.arguments import check_profile
    from blockfreq.driver.captured.inputs import CapturedInputs
    from blockfreq.driver.workers import Workers

    names = _as_names(workloads)
    if profile is not None:
        check_profile(profile)
        if names:
            raise InvalidValueError("give either a workload or a profile")
    selection = Selection(Store.find(build), names if profile is None else None)
    return CapturedInputs(selection, profile, Workers(executor=executor))


def load_workload(*names: str, build: StrPath | None = None) -> InstrumentedProfile:
    """Return the sum of a captured build's runs with these names, or of all."""
    from blockfreq.driver.captured.profile import CapturedProfile

    selection = Selection(Store.find(build), names)
    selection.require_counts()
    profile = CapturedProfile(selection)
    profile.warnings = selection.warnings()
    return profile


def diff_workloads(
    old: str,
    new: str,
    *,
    build: StrPath | None = None,
    functions: str | Sequence[str] = (),
    tolerance: float = 0.05,
) -> Findings:
    """Return what runs more or less often per entry in the workload `new` than in `old`."""
    from blockfreq.api.arguments import as_patterns
    from blockfreq.driver.captured.diff import compare_workloads

    return compare_workloads(Store.find(build), (old, new), as_patterns(functions), tolerance)


def _as_names(workloads: str | Sequence[str]) -> tuple[str, ...]:
    return (workloads,) if isinstance(workloads, str) else tuple(workloads)
