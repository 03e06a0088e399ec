"""The wrapper's side of a session: its settings, the tools that it starts, and the jobs it leaves.

settings    what environment.py wants of the wrapper
toolkit/    the answers of toolkit.py
jobs/ID/    one call of a compiler: its dumps, and `pending`, which becomes `done` or `failed`
counts/     what runtime.c writes
hook.so, relay, socket      see environment.py
"""

import marshal
import os
import time
from binascii import crc32

from blockfreq.toolchain.wrapper.launcher import Launcher

SESSION_VARIABLE = "BLOCKFREQ_SESSION"
WRAPPER_VARIABLE = "BLOCKFREQ_WRAPPER"  # without it, the hook leaves compilers alone
PENDING, DONE, FAILED = "pending", "done", "failed"
PROBED = "probed"  # a note: the build has tried its compiler out
TOOK_CLANG_FOR_GCC = "took-clang-for-gcc"  # a note: the build has chosen clang's flags for `gcc`
ID_LENGTH = 24
_ID_PLACEHOLDER = b"?" * ID_LENGTH  # in runtime.c
_FOLDER_PLACEHOLDER = "<folder>"


class Session:
    def __init__(self, folder: str, launcher: Launcher) -> None:
        self.folder = folder
        self.run, self.become = launcher.run, launcher.become
        with open(os.path.join(folder, "settings"), "rb") as file:
            settings = marshal.load(file)
        self.import_path: list[str] = settings["import_path"]
        self.root: str = settings["root"]  # the project's folder
        self.token: str = settings["token"]  # changes when earlier outputs must not be reused
        self.has_counters: bool = settings["has_counters"]
        self.counts_hints: bool = settings["counts_hints"]
        self.clang: str | None = settings["clang"]  # in place of GCC
        self.default_compilers: list[str] = settings["default_compilers"]  # in our CC and CXX
        self.replaces_clang: bool = settings["replaces_clang"]  # in place of any clang too
        self.dropped_flags: list[str] = settings["dropped_flags"]

    def counting_flags(self, compiler: str, folder: str) -> list[str]:
        """Return the flags that add counters, and dump the IR that they fit into `folder`."""
        flags = os.fsdecode(self._ask("counting_flags", compiler, _FOLDER_PLACEHOLDER)).split("\0")
        return [flag.replace(_FOLDER_PLACEHOLDER, folder) for flag in flags]

    def write_runtime(self, job: "Job", compiler: list[str]) -> str:
        """Return the path of an object of runtime.c, for the program that a job links."""
        path = os.path.join(job.folder, "runtime.o")
        with open(path, "wb") as file:
            file.write(self._ask("runtime", *compiler).replace(_ID_PLACEHOLDER, job.id.encode()))
        return path

    def note(self, name: str) -> None:
        """Leave an empty file, for the process that started the session."""
        open(os.path.join(self.folder, name), "wb").close()

    def _ask(self, question: str, *words: str) -> bytes:
        """Return what a function of toolkit.py returns. Only the session's first call runs it."""
        name = f"{question}-{crc32(os.fsencode(' '.join(words))):x}"
        path = os.path.join(self.folder, "toolkit", name)
        if not os.path.exists(path):
            from blockfreq.toolchain.wrapper import toolkit

            toolkit.answer_once(path, lambda: getattr(toolkit, question)(*words))
        with open(path, "rb") as file:
            return file.read()


class Job:
    """One call of a compiler. Its facts are the fields of `jobs.JobRecord`."""

    def __init__(self, session: Session, **facts: object) -> None:
        self.id = f"{time.time_ns():016x}{os.getpid():08x}"  # which sorts by time
        self.folder = os.path.join(session.folder, "jobs", self.id)
        self._session = session
        self._facts = {"directory": os.getcwd(), **facts}
        os.mkdir(self.folder)

    def run(self, command: list[str]) -> int:
        """Run the compiler. If we are killed meanwhile, the job says which outputs to distrust."""
        self._save(PENDING)
        return self._session.run(command)

    def finish(self, status: int, **facts: object) -> int:
        self._facts.update(facts)
        self._save(FAILED if status else DONE)
        return status

    def _save(self, state: str) -> None:
        draft = os.path.join(self.folder, "draft")
        with open(draft, "wb") as file:
            marshal.dump(self._facts, file)
        os.rename(draft, os.path.join(self.folder, state))


def start_time(job_id: str) -> float:
    """Return when a job began, as `time.time()` gave it."""
    return int(job_id[:16], 16) / 1e9
