"""The errors that bad input raises. Each names its place and, where there is one, its remedy."""

from __future__ import annotations


class BlockfreqError(Exception):
    """Something is wrong with what the user gave us. The command line exits with status 2."""


class InputError(BlockfreqError):
    """A file cannot be read as what it should be.

    Text formats give a `line`. Binary ones give a `position` with its unit, such as "bit 96".
    """

    def __init__(self, path: str, cause: str, line: int | None = None, position: str = "") -> None:
        # Every argument goes to the base class, so that the error survives a trip from a worker.
        super().__init__(path, cause, line, position)
        self.path = path
        self.cause = cause
        self.line = line
        self.position = position

    def __str__(self) -> str:
        line = "" if self.line is None else f":{self.line}"
        position = f" at {self.position}:" if self.position else ""
        return f"{self.path}{line}:{position} {self.cause}"


class InvalidValueError(BlockfreqError, ValueError):
    """An argument is out of range, or a user's own graph is malformed."""


class NotFoundError(BlockfreqError, KeyError):
    """No function or block has the name that was asked for."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would wrap the sentence in quotes


class ToolError(BlockfreqError):
    """A compiler, `opt` or the user's workload is missing or failed."""


class MissingExtraError(BlockfreqError, ImportError):
    """A feature needs an optional dependency that is not installed."""
