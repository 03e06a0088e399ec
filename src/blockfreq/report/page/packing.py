"""The page's data, in forms that no text of the user's can break out of."""

from __future__ import annotations

import base64
import json
import zlib
from typing import TypeAlias

Json: TypeAlias = dict[str, object]


def embed(data: Json) -> str:
    """Return JSON for a `script` element. Without a `<`, nothing in it can end the element."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def pack(data: Json) -> str:
    """Return compressed JSON as base64. The page unpacks only the function that it shows."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode(), 5)).decode()


def rounded(amount: float) -> float:
    """Return an amount with the digits that the page prints, and few more."""
    is_whole = amount >= 1e5 or amount % 1 == 0
    return round(amount) if is_whole and amount < 1e15 else float(f"{amount:.6g}")
