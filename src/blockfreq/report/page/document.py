"""Putting the page together: its markup, style sheet, scripts and data, in one file.

The file's Content-Security-Policy lets it load nothing, and run only the script that it came with.
"""

from __future__ import annotations

import base64
import hashlib
from html import escape
from importlib.resources import files
from string import Template

from blockfreq.report.drawing.colours import DARK, LIGHT
from blockfreq.report.page.packing import Json, embed

_STYLES = ("theme", "frame", "lists", "graph", "code")
_SCRIPTS = ("common", "lists", "camera", "graph", "inspector", "code", "page", "controls")


def write_document(contents: Json) -> str:
    style = "\n".join([*(_read(f"{name}.css") for name in _STYLES), _heat_rules()])
    script = "\n".join(['"use strict";', *(_read(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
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
