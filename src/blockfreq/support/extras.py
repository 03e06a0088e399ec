"""Optional dependencies, imported where they are first needed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from blockfreq.support.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an optional library, so that its absence names the install command."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}; in blockfreq's source folder, "
            f"run: pip install '.[{extra}]'"
        ) from error
