"""Putting the page together: its markup, style sheet, scripts and data, in one file.

Its Content-Security-Policy lets it run only the script that it came with, and load nothing but
functions from its own server, if it has one.
"""

from __future__ import annotations

import base64
import hashlib
from html import escape
from importlib.resources import files
from string import Template

from blockfreq.report.drawing.colours import DARK, LIGHT
from blockfreq.report.page.packing import Json, embed

_STYLES = ("theme", "frame", "lists", "overview", "graph", "code")
# Each may use those before it as it loads, and any of them later.
_SCRIPTS = (
    *("dom", "program", "numbers", "detail", "search", "address", "selection", "rows"),
    *("function_list", "finding_list", "flame", "overview"),
    *("heading", "calls", "card", "source", "listing", "minimap", "camera", "graph", "folds"),
    *("walk", "function_view", "frame", "page", "keys"),
)


def write_document(contents: Json) -> str:
    """Return the page. If its contents name a `server`, it may ask that for functions."""
    style = "\n".join([*(_read(f"styles/{name}.css") for name in _STYLES), _heat_rules()])
    script = "\n".join(['"use strict";', *(_read(f"scripts/{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
        + ("; connect-src 'self'" if "server" in contents else "")
    )
    return Template(_read("page.html")).substitute(
        policy=policy,
        title=escape(str(contents["title"])),
        style=style,
        data=embed(contents),
        script=script,
    )


def _read(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _heat_rules() -> str:
    return "\n".join(
        f".heat{level} {{ --fill: light-dark({light.fill}, {dark.fill}); "
        f"--ink: light-dark({light.ink}, {dark.ink}); }}"
        for level, (light, dark) in enumerate(zip(LIGHT, DARK, strict=True))
    )
