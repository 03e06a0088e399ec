"""Standing in for `ar`, only to note that a library has counters.

A Makefile may make one straight from sources, and would never notice its outdated objects.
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
    status = session.run(command)
    if not status and marked_units_of(archive):
        Job(session, command=command, outputs=[archive]).finish(status)
    return status
