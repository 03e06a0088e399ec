"""How a job tells its caller what happens on the way."""

from __future__ import annotations

from blockfreq.driver.diagnostics import Diagnostic
from blockfreq.support.errors import BlockfreqError


class Listener:
    """This one is a Python caller's: it is silent, and stops the job at the first bad file."""

    def progress(self, files_read: int, file_count: int, functions: int) -> None:
        """Hear how far the job has come."""

    def stop_progress(self) -> None:
        """Hear that it goes no further, for whatever cause."""

    def bad_file(self, error: BlockfreqError) -> None:
        """Hear of one bad file among several. Unless this raises, the others go on."""
        raise error

    def tell(self, diagnostics: list[Diagnostic]) -> None:
        """Hear warnings and notes."""
