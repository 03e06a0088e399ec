"""`to_html` and `serve`: the page of a whole program, as one file or from a server."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from blockfreq.api.arguments import (
    as_modules,
    as_paths,
    as_patterns,
    check_profile,
    checked_options,
    checked_top,
)
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Kind
from blockfreq.driver.page.contents import Contents, PageOptions
from blockfreq.driver.page.offline import write_page
from blockfreq.ir.module import Module
from blockfreq.support.files import StrPath

if TYPE_CHECKING:
    from blockfreq.driver.page.server import PageServer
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
    new_profile: Profile | None = None,
    blame: StrPath | None = None,
) -> str:
    """Return the page of a program, as text that needs no other file and no network.

    It shows the `top` hottest functions: by default as many as keep the page small, and with 0
    all. Given `functions` (names or globs), it shows those with their callers and callees. `roots`
    is as for `hot`. Sources that have moved are sought in `source_dirs`. A `new_profile` is shown
    beside `profile`, and `blame` is the path of a JSON report of that command. Without Graphviz
    the page has no graphs, and says how to get them.
    """
    context = Context(as_modules(modules), checked_options(functions, profile, solver, inference))
    top = checked_top(top)
    contents = Contents(context, _page_options(roots, source_dirs, new_profile, blame))
    with closing(contents.catalog):
        page = write_page(context, contents, top)
    context.conclude(without=Kind.FUNCTION)  # the page has those as findings
    return page


def serve(
    modules: Module | Iterable[Module],
    *,
    port: int = 0,
    functions: str | Sequence[str] = (),
    roots: str | Sequence[str] = (),
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
    source_dirs: StrPath | Sequence[StrPath] = (),
    new_profile: Profile | None = None,
    blame: StrPath | None = None,
) -> PageServer:
    """Return a server of the page that opens any function on demand, with `url`, `run` and `stop`.

    It has taken `port` on loopback, or with 0 a free one, and answers once you call `run`. The
    page opens on the hottest of `functions`, if any are named. The rest is as for `to_html`.
    """
    from blockfreq.driver.page.server import PageServer, listen

    context = Context(as_modules(modules), checked_options(functions, profile, solver, inference))
    options = _page_options(roots, source_dirs, new_profile, blame)
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(listen(port))  # first, as the rest may take minutes
        server = PageServer(Contents(context, options), listener)
        context.conclude(without=Kind.FUNCTION)
        on_failure.pop_all()
    return server


def _page_options(
    roots: str | Sequence[str],
    source_dirs: StrPath | Sequence[StrPath],
    new_profile: Profile | None,
    blame: StrPath | None,
) -> PageOptions:
    if new_profile is not None:
        check_profile(new_profile)
    return PageOptions(as_patterns(roots), as_paths(source_dirs), new_profile, blame)
