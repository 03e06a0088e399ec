"""Reading a user's JSON file."""

from __future__ import annotations

import json
from typing import Any

from blockfreq.support.errors import InputError
from blockfreq.support.files import StrPath, display_path, read_bytes


def read_json(path: StrPath, remedy: str) -> Any:
    """Return a file's value. If it is not JSON, the `InputError` ends in the sentence `remedy`."""
    try:
        return json.loads(read_bytes(path))
    except json.JSONDecodeError as error:
        raise InputError(display_path(path), f"{error.msg}. {remedy}", error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(display_path(path), f"{error}. {remedy}") from error
