"""The formats of `show`. Each renders functions one by one, so that any process can do any part."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from blockfreq.analysis.views import Analysis


class Format(NamedTuple):
    render: Callable[[Analysis], bytes]
    opening: bytes = b""
    separator: bytes = b""
    closing: bytes = b""


def find_format(name: str) -> Format:
    """Only the format that is asked for gets imported, since start-up time counts."""
    if name == "llvm":
        from blockfreq.report.llvm import render_llvm

        return Format(render_llvm)
    if name == "json":
        from blockfreq.report.json import SCHEMA, render_json

        return Format(render_json, b'{"schema": %d, "functions": [\n' % SCHEMA, b",\n", b"\n]}\n")
    from blockfreq.report.table import render_table

    return Format(render_table, separator=b"\n")
