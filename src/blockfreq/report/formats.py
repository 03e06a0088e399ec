"""The formats of `show`."""

from __future__ import annotations

from importlib import import_module

from blockfreq.report.format import Format, FormatOptions

# The module of each, which has `make_format(options)`. The first is the default.
FORMATS = {
    "text": "table",
    "source": "source",
    "json": "json",
    "llvm": "llvm",
    "csv": "csv",
    "parquet": "parquet",
}


def find_format(name: str, options: FormatOptions) -> Format:
    """Return a format. Only its own module is imported, since start-up time counts."""
    format: Format = import_module(f"blockfreq.report.{FORMATS[name]}").make_format(options)
    return format
