"""One command of the user's under the wrapper, from preparing the tree to updating the store.

Several sessions may share a store. The first to begin prepares the tree, and the last to end prunes
the store and dates the tree back. Any of them takes in the jobs of all, a killed session's too.
"""

from __future__ import annotations

import fcntl
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from blockfreq.driver.captured import outputs
from blockfreq.driver.captured.counts import is_locked, programs_that_ran
from blockfreq.driver.captured.intake import Intake
from blockfreq.driver.captured.pruning import prune
from blockfreq.driver.captured.store import Store
from blockfreq.support.errors import BlockfreqError
from blockfreq.support.signals import uninterrupted
from blockfreq.toolchain.process import run_workload
from blockfreq.toolchain.wrapper.environment import Settings, wrapped_command, wrapped_environment
from blockfreq.toolchain.wrapper.jobs import JobRecord, read_jobs
from blockfreq.toolchain.wrapper.session import DONE, FAILED

_INTAKE_SECONDS = 5.0  # each intake reads and writes the whole index


class Session:
    """One `build` or `run` under way, with its folder in the store."""

    def __init__(self, store: Store, is_workload: bool) -> None:
        self.store = store
        self.number = time.time_ns()
        self.folder = store.path / "sessions" / f"{self.number}-{'run' if is_workload else 'build'}"
        self.failures: list[JobRecord] = []
        self._is_workload = is_workload

    def run(self, words: Sequence[str]) -> int:
        """Run the user's command on our own streams, and return its status as a shell would."""
        with self.environment() as variables:
            status = run_workload(wrapped_command(words), environment=variables)
        return status if status >= 0 else 128 - status

    @contextmanager
    def environment(self) -> Iterator[dict[str, str]]:
        """Yield the variables for the user's command. Its jobs are taken in as they finish."""
        with self.store.locked() as index:
            settings = Settings(
                self.store.root,
                index.token,
                index.compiler,
                index.dropped_flags,
                is_workload=self._is_workload,
                counts_hints=index.counts_hints,
            )
        with wrapped_environment(self.folder, settings) as variables:
            has_ended = threading.Event()
            thread = threading.Thread(target=self._take_jobs_until, args=[has_ended])
            with suppress(RuntimeError):  # without a thread, all the dumps wait for the end
                thread.start()
            try:
                yield variables
            finally:
                with uninterrupted():
                    has_ended.set()
                    if thread.is_alive():
                        thread.join()
                    with self.store.locked():
                        self._take_jobs()

    def __enter__(self) -> Session:
        with ExitStack() as stack, uninterrupted(), self.store.locked():
            self._take_jobs()
            if not self._others():
                outputs.restore_times(self.store)
                self.store.save()
            self.folder.mkdir(parents=True)
            fcntl.flock(stack.enter_context(open(self.folder / "alive", "wb")), fcntl.LOCK_EX)
            self._alive = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted(), self.store.locked():
            self._alive.close()
            self._take_jobs()
            if not self._others():
                prune(self.store, self.number)
                outputs.date_back(self.store)
                self.store.save()
                self.store.remove_unused_data()

    def _others(self) -> list[Path]:
        """Return the sessions' folders. `_take_jobs` leaves only those that are under way."""
        return sorted(self.store.path.glob("sessions/*"))

    def _take_jobs_until(self, has_ended: threading.Event) -> None:
        """Dumps are large, so they are compressed while the build goes on."""
        pause = _INTAKE_SECONDS
        with suppress(BlockfreqError):  # the last intake meets the same fault, and reports it
            while not has_ended.wait(pause):
                started = time.monotonic()
                if any(self.folder.glob(f"jobs/*/{DONE}")):
                    with self.store.locked():
                        self._take_jobs()
                pause = _INTAKE_SECONDS + time.monotonic() - started

    def _take_jobs(self) -> None:
        """Take in every session's finished jobs, and all that is left of an ended session."""
        folders = self._others()
        ended = [folder for folder in folders if not is_locked(folder / "alive")]
        jobs = [
            (job, folder)
            for folder in folders
            for job in read_jobs(folder)
            if job.state == DONE or folder in ended
        ]
        if not jobs and not ended:
            return
        intake = Intake(self.store)
        for job, folder in sorted(jobs, key=lambda pair: pair[0].id):
            intake.take(job, int(folder.name.partition("-")[0]))
            if job.state == FAILED and folder == self.folder:
                self.failures.append(job)
        builds = [folder for folder in ended if folder.name.endswith("-build")]
        ran = {program for folder in builds for program in programs_that_ran(folder)}
        index = self.store.index
        index.programs = [
            each._replace(ran_in_build=True) if each.id in ran else each for each in index.programs
        ]
        self.store.save()
        for path in [*(job.folder for job, _ in jobs), *ended]:
            shutil.rmtree(path, ignore_errors=True)
