"""`to_html`: the heat map of a whole program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_modules, as_paths, as_patterns, checked_options, checked_top
from blockfreq.driver.context import Context
from blockfreq.driver.page.contents import gather_contents
from blockfreq.ir.module import Module
from blockfreq.report.page.document import write_document
from blockfreq.source.files import SourceFiles
from blockfreq.support.files import StrPath

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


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
    context = Context(as_modules(modules), checked_options(functions, profile, solver, inference))
    sources = SourceFiles(as_paths(source_dirs))
    return write_document(gather_contents(context, as_patterns(roots), checked_top(top), sources))
