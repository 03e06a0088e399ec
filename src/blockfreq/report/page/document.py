"""Putting the page together: its markup, style sheet, scripts and data, in one file.

The file's Content-Security-Policy lets it load nothing, and run only the script that it came with.
"""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from blockfreq.analysis.options import Diagnostics, checked_settings
from blockfreq.analysis.selection import as_modules
from blockfreq.driver.page.catalog import take_catalog
from blockfreq.driver.page.contents import gather_contents
from blockfreq.ir.module import Module
from blockfreq.report.drawing.colours import DARK, LIGHT
from blockfreq.report.page.packing import Json, embed
from blockfreq.source.files import SourceFiles
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

_STYLES = ("theme", "frame", "lists", "graph", "code")
_SCRIPTS = ("common", "lists", "camera", "graph", "inspector", "code", "page", "controls")


def to_html(
    modules: Module | Iterable[Module],
    *,
    functions: str | Sequence[str] = (),
    top: int | None = None,
    roots: str | Sequence[str] = (),
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
    source_dirs: StrPath | Sequence[StrPath] = (),
) -> str:
    """Return the heat map of a program, as a page that needs no other file and no network.

    It shows the `top` hottest of `functions` (names or globs): by default as many as keep the page
    small, and with 0 all. `roots` is as for `hot`. Sources that have moved are sought in
    `source_dirs`. Without Graphviz the page has no graphs, and says how to get them.
    """
    if top is not None and not (isinstance(top, int) and top >= 0):
        raise InvalidValueError(f"top must be a number of functions, 0 or None, not {top!r}")
    settings = checked_settings(functions, profile, solver, inference)
    diagnostics = Diagnostics()
    catalog = take_catalog(
        as_modules(modules), settings, [roots] if isinstance(roots, str) else roots, diagnostics
    )
    folders = [source_dirs] if isinstance(source_dirs, str | os.PathLike) else source_dirs
    sources = SourceFiles([os.fspath(folder) for folder in folders])
    return write_document(gather_contents(catalog, settings, top, sources, diagnostics))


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
