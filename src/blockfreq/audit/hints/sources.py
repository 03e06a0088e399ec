"""Reading a module's source files, and joining the sites in its IR to them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping

from blockfreq.audit.hints.c_hints import CHints, wanted_code
from blockfreq.audit.hints.front_end import FrontEnd
from blockfreq.audit.hints.placed import PlacedSite, branches_without_source, place_without_source
from blockfreq.audit.hints.rust_hints import RustHints
from blockfreq.audit.hints.sites import Sites
from blockfreq.ir.debug import Location, inline_frames, start_of
from blockfreq.ir.module import Module
from blockfreq.source.files import SourceFiles
from blockfreq.source.ownership import is_library
from blockfreq.source.token_files import name_from_here, read_token_file, shared_token_file
from blockfreq.source.tokens import TokenFile
from blockfreq.source.translation_unit import follow_includes, replay_preprocessor
from blockfreq.support.files import FileId, identify_file, note_input

# Returns the output of `clang -E -dD` for the module's source, or None if that cannot be had.
Preprocess = Callable[[], str | None]
Tests = Mapping[FrontEnd, list[int]]


class Sources:
    """The user's own files behind one module. One that has changed since is not used."""

    def __init__(self, module: Module, sites: Sites) -> None:
        self._module, self._sites = module, sites
        origin = module.origin
        self._directory = os.path.abspath((origin and origin.directory) or ".")
        # The unit's own source, which no other unit shares.
        self._main_id = None if origin is None else identify_file(origin.source)
        self._by_name: dict[tuple[str, str], TokenFile | None] = {}
        self._by_id: dict[FileId | None, TokenFile | None] = {}
        self._opened: dict[str, TokenFile | None] = {}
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
        if (main_file := self._by_id.get(self._main_id)) is not None:
            main_file.forget_tokens()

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
            self._by_name[name] = None if is_library(location) else self._find(location)
        return self._by_name[name]

    def _find(self, location: Location) -> TokenFile | None:
        source = SourceFiles().read(location, self._module.path)
        if (file_id := identify_file(source.path)) is None:
            return None
        if file_id not in self._by_id:
            spelling = os.fsdecode(location.file.encode(errors="surrogateescape"))  # IR has UTF-8
            name = name_from_here(source.path, spelling, file_id)
            if source.lines and source.note:
                self.changed.append(name)
            self._by_id[file_id] = None if source.note else self._token_file(name, file_id)
        return self._by_id[file_id]

    def _open(self, path: str) -> TokenFile | None:
        """Return a file by the path that the compiler gave it."""
        if path not in self._opened:
            self._opened[path] = self._open_anew(path)
        return self._opened[path]

    def _open_anew(self, path: str) -> TokenFile | None:
        full_path = os.path.join(self._directory, path)
        file_id = identify_file(full_path)
        if file_id is None or is_library(Location(path, self._directory, 0, 0, 0, None, None)):
            return None
        if file_id not in self._by_id:
            note_input(full_path)
            name = name_from_here(full_path, path, file_id)
            self._by_id[file_id] = file = self._token_file(name, file_id)
            if file is not None and self._was_edited(full_path):
                self.changed.append(name)
        return self._by_id[file_id]

    def _was_edited(self, header: str) -> bool:
        """Tell by its time whether a header has changed, for one of macros alone has no checksum.

        If the source is newer than the build too, the tree was copied, or its own checksum tells.
        """
        origin = self._module.origin
        if origin is None or origin.built_at is None or self._main_id is None:
            return False
        is_newer = os.path.getmtime(header) > origin.built_at
        return is_newer and os.path.getmtime(origin.source) <= origin.built_at

    def _token_file(self, name: str, file_id: FileId) -> TokenFile | None:
        if file_id == self._main_id:
            return read_token_file(name)
        return shared_token_file(name, file_id)
