"""Standing in for `ar` and `as`, only to note that a library or an object has counters.

A Makefile may make a library straight from sources, and would never notice its outdated objects.
Nor does it miss the assembly that it has removed after use.
"""

from blockfreq.toolchain.wrapper.markers import marked_units_of
from blockfreq.toolchain.wrapper.session import Job, Session

_CHANGING_OPERATIONS = frozenset("qr")


def wrap_archiver(session: Session, command: list[str]) -> int:
    """Run `ar`, and leave a job if the archive then holds objects with counters."""
    operation = next((word for word in command[1:] if not word.startswith("--")), "")
    archive = next((word for word in command[2:] if word.endswith(".a")), None)
    if not session.has_counters or archive is None or _CHANGING_OPERATIONS.isdisjoint(operation):
        return session.become(command)
    return run_noting_counters(session, command, archive)


def wrap_assembler(session: Session, command: list[str]) -> int:
    """Run `as`, and leave a job if the object has counters."""
    if not session.has_counters or "-o" not in command[:-1]:
        return session.become(command)
    return run_noting_counters(session, command, command[command.index("-o") + 1])


def run_noting_counters(session: Session, command: list[str], output: str) -> int:
    """Run a tool that compiles nothing, and leave a job if its output has taken counters over."""
    status = session.run(command)
    if not status and marked_units_of(output):
        Job(session, command=command, outputs=[output]).finish(status)
    return status
