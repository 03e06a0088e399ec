"""Reading a module's source files, and joining the sites in its IR to them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from blockfreq.audit.hints.c_hints import CHints, wanted_code
from blockfreq.audit.hints.front_end import FrontEnd
from blockfreq.audit.hints.placed import PlacedSite, branches_without_source, place_without_source
from blockfreq.audit.hints.rust_hints import RustHints
from blockfreq.audit.hints.sites import Sites
from blockfreq.ir.debug import Location, inline_frames, start_of
from blockfreq.ir.module import Module
from blockfreq.source.files import SourceFile, SourceFiles
from blockfreq.source.ownership import is_library
from blockfreq.source.tokens import TokenFile
from blockfreq.source.translation_unit import follow_includes, replay_preprocessor

# Returns the output of `clang -E -dD` for the module's source, or None if that cannot be had.
Preprocess = Callable[[], str | None]
Tests = Mapping[FrontEnd, list[int]]


class Sources:
    """The user's own files behind one module. One that has changed since is not used."""

    def __init__(self, module: Module, sites: Sites) -> None:
        self._module, self._sites = module, sites
        self._reader = SourceFiles()
        self._by_name: dict[tuple[str, str], TokenFile | None] = {}
        self._by_real_path: dict[str, TokenFile | None] = {}
        self._opened: dict[str, TokenFile | None] = {}
        self._main_file: TokenFile | None = None  # the unit's source, which no other shares
        self.changed: list[str] = []  # paths
        starts = (front.function.read_subprogram() for front in sites.fronts.values())
        places = [start_of(start) for start in starts if start is not None]
        places += [frame for site in sites.all for frame in inline_frames(site.location)]
        self.files = [file for file in dict.fromkeys(map(self.file_of, places)) if file]

    def place(self, preprocess: Preprocess, fronts: Tests) -> Iterator[PlacedSite]:
        """Yield each hint, and each condition of `fronts`, once for each of its sites.

        Of the conditions that have no text, only those among their tests are yielded.
        """
        for placed in self._place(preprocess, fronts):
            if placed.kind or (placed.site is not None and placed.site.front in fronts):
                yield placed
        if self._main_file is not None:
            self._main_file.forget_tokens()

    def _place(self, preprocess: Preprocess, fronts: Tests) -> Iterator[PlacedSite]:
        sites, origin = self._sites, self._module.origin
        is_rust = any(file.is_rust for file in self.files)
        wanted = wanted_code(sites, fronts, self.file_of)
        unit, hinted_lines = None, set[tuple[TokenFile | None, int]]()
        if origin is not None and not is_rust and not origin.source.endswith(".rs"):
            output = preprocess()
            unit = None if output is None else replay_preprocessor(output, self._open, wanted)
        if self.changed or not (self.files or unit):
            yield from place_without_source(sites, sites.all)
        elif is_rust:
            yield from RustHints(sites, self.files, self.file_of).place()
        else:
            unit = unit or follow_includes(self.files, self._open, wanted)
            for placed in CHints(sites, unit, self.file_of).place():
                yield placed
                if placed.site is None and (at := placed.use or placed.written.location):
                    hinted_lines.add((self.file_of(at), at.line))
            elsewhere = (s for s in sites.all if self.file_of(s.location) not in unit.files)
            yield from place_without_source(sites, elsewhere)
        if not sites.is_front_end or not self.files:
            for placed in branches_without_source(sites, fronts):
                at = placed.written.location  # whose hint may not show in the IR, as at -O0
                if at is None or (self.file_of(at), at.line) not in hinted_lines:
                    yield placed

    def file_of(self, location: Location | None) -> TokenFile | None:
        """Return the file of a location, if it is the user's and can be read."""
        if location is None:
            return None
        name = location.directory, location.file
        if name not in self._by_name:
            is_own = not is_library(location)
            found = self._reader.read(location, self._module.path) if is_own else None
            self._by_name[name] = None if found is None else self._tokens(found, location.file)
        return self._by_name[name]

    def _open(self, path: str) -> TokenFile | None:
        """Return a file by the path that the compiler gave it."""
        if path not in self._opened:
            self._opened[path] = self._open_anew(path)
        return self._opened[path]

    def _open_anew(self, path: str) -> TokenFile | None:
        origin = self._module.origin
        directory = os.path.abspath((origin and origin.directory) or ".")
        full_path = os.path.join(directory, path)
        if not os.path.isfile(full_path):
            return None
        is_known = os.path.realpath(full_path) in self._by_real_path
        file = self.file_of(Location(path, directory, 0, 0, 0, None, None))
        if file is not None and not is_known and self._was_edited(full_path):
            self.changed.append(file.path)
        return file

    def _was_edited(self, header: str) -> bool:
        """Tell by its time whether a header has changed, for one of macros alone has no checksum.

        If the source is newer than the build too, the tree was copied, or its own checksum tells.
        """
        origin = self._module.origin
        if origin is None or origin.built_at is None or not os.path.isfile(origin.source):
            return False
        return os.path.getmtime(origin.source) <= origin.built_at < os.path.getmtime(header)

    def _tokens(self, source: SourceFile, spelling: str) -> TokenFile | None:
        real_path = os.path.realpath(source.path)
        if real_path not in self._by_real_path:
            spelling = os.fsdecode(spelling.encode(errors="surrogateescape"))  # IR has UTF-8
            if os.path.realpath(spelling) != real_path:
                spelling = os.path.relpath(real_path)
            if source.lines and source.note:
                self.changed.append(spelling)
            origin = self._module.origin
            is_shared = origin is None or os.path.realpath(origin.source) != real_path
            tokenize = _token_file if is_shared else _token_file.__wrapped__  # which keeps nothing
            file = tokenize(os.path.normpath(spelling), "\n".join(source.lines))
            if not is_shared:
                self._main_file = file
            self._by_real_path[real_path] = None if source.note else file
        return self._by_real_path[real_path]


@lru_cache(maxsize=1024)
def _token_file(path: str, text: str) -> TokenFile:
    """Return the one `TokenFile` of a file with this text.

    Units share their headers, which are so cut into tokens only once.
    """
    return TokenFile(path, text.split("\n"))
