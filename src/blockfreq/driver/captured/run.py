"""`run`: a workload on a captured build, whose counts are kept under a name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from blockfreq.driver.captured.build import refusal_warnings
from blockfreq.driver.captured.cargo import program_name
from blockfreq.driver.captured.counts import await_stragglers, programs_that_ran, read_counts
from blockfreq.driver.captured.index import Command, Counts, Index, Run
from blockfreq.driver.captured.outcome import Outcome, listed, uncaptured_warnings
from blockfreq.driver.captured.pruning import Freshness, surviving
from blockfreq.driver.captured.session import Session
from blockfreq.driver.captured.store import Store
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.formatting import plural
from blockfreq.support.signals import uninterrupted

EXIT_NOTHING_RAN = 2
_EXIT_INTERRUPTED = 130

_NOTHING_RAN = (
    "the workload ran no instrumented program, so there are no counts. It must start a program "
    "that `blockfreq build` made, and pass its environment on. If it changes to another user, as "
    "by `su`, start `blockfreq run` as that user instead. After a plain build, run `blockfreq "
    "build` again"
)
_UNKNOWN_PROGRAM = (
    "the workload ran a program from an earlier build or from another one, which is not counted; "
    "run `blockfreq build` with the command that makes it"
)


def capture_run(store: Store, words: Sequence[str], name: str, replace: bool) -> Outcome:
    """Run a workload, and add its counts to those of its name, or `replace` them.

    A signal is how a server is stopped, so one that we get ends the workload, and not the caller.
    """
    if not words:
        raise InvalidValueError("name your workload after `--`, as in `blockfreq run -- make test`")
    if not name.strip() or not name.isprintable():
        raise InvalidValueError(f"{name!r} cannot name a workload; use printable text")
    with Session(store, is_workload=True) as session:
        try:
            status = session.run(words)
        except KeyboardInterrupt as signal:
            status = getattr(signal, "status", _EXIT_INTERRUPTED)
        run = Run(name, Command(list(words), store.relative(".")), status, [])
        return keep_run(session, run, replace)


def keep_run(session: Session, run: Run, replace: bool) -> Outcome:
    """Put into the store what a session's processes have counted."""
    store = session.store
    with uninterrupted():
        still_running = await_stragglers(session.folder)
        with store.locked() as index:
            current = surviving(store, session.number)
            counts = list(_gather(session, current))
            if counts:
                for earlier in index.runs:
                    if earlier.name == run.name and not run.status:  # a failure takes nothing away
                        earlier.counts[:] = [] if replace else _lasting(earlier, counts, current)
                index.runs = [*(r for r in index.runs if r.counts), run._replace(counts=counts)]
                store.save()

    paths = {program.id: program.output for program in index.programs}
    has_linked = any(program.session == session.number for program in current.programs)
    warnings = list(uncaptured_warnings(store, current)) if has_linked else []
    warnings += refusal_warnings(session.failures if run.status else [])
    if not paths.keys() >= set(programs_that_ran(session.folder)):
        warnings.append(_UNKNOWN_PROGRAM)
    if names := [program_name(store, paths[each]) for each in still_running if each in paths]:
        warnings.append(f"still running, and counted only up to now: {listed(names)}")
    if not counts:
        return Outcome(run.status or EXIT_NOTHING_RAN, _NOTHING_RAN, warnings)
    runs = sum(each.name == run.name for each in index.runs)
    ran = listed([program_name(store, each.program) for each in counts if each.program])
    summary = f"counted {ran or 'its temporary programs'}; {run.name!r} has {plural(runs, 'run')}"
    if run.status:
        summary = f"the workload ended with status {run.status}; {summary}"
    return Outcome(run.status, summary, warnings)


def _lasting(earlier: Run, new: list[Counts], current: Index) -> list[Counts]:
    """Return the counts of an earlier run that a new one of its name does not replace.

    If a part of it is stale, the new run repeats it, and the rest must not count twice.
    """
    fresh = list(filter(Freshness(current).is_fresh, earlier.counts))
    repeated = {counts.program for counts in new} if fresh != earlier.counts else set()
    return [counts for counts in fresh if counts.program not in repeated]


def _gather(session: Session, current: Index) -> Iterator[Counts]:
    """Store and yield the counts of each program that ran in a session.

    A program that is gone by now, such as a doctest, still counts for its libraries.
    """
    store = session.store
    keys = {unit.id: unit.key for unit in store.index.units}
    kept_keys = {unit.key for unit in current.units}
    kept_programs = {each.output: {keys[unit] for unit in each.units} for each in current.programs}
    ran = set(programs_that_ran(session.folder))
    for program in store.index.programs:
        units = {keys[unit] for unit in program.units} & kept_keys
        profile = read_counts(session.folder, program.id) if program.id in ran and units else None
        if profile is not None:
            path = program.output if kept_programs.get(program.output) == units else ""
            yield Counts(path, sorted(units), store.write(profile.pack()))
