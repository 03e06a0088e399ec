"""Which records are stale, and how they fit now.

1. A function's calls are lined up with the calls in all of its records, own and inlined.
2. Where a call of a function without samples meets a call of a name that the module no longer has,
   the two may be one function, renamed. It is then given that record, and lined up in its turn.
3. If the function has changed, its other sites move along with the calls (alignment.py). With
   probes, a checksum says whether it has. With lines, nothing does, and only calls' lines move.

The result is a guess: new code takes the counts of whichever old code had its place.

Known flaws, all LLVM's: a function that nothing in its module calls is never found renamed, and
the sites of a function that was both renamed and changed stay where they were.

This matches `SampleProfileMatcher::runOnModule` in LLVM 22's SampleProfileMatcher.cpp.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Final

from blockfreq.ir.module import Function, Module
from blockfreq.profile.measurement import Salvage
from blockfreq.profile.names import base_name
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.sample.salvage.alignment import Anchor, align, map_locations
from blockfreq.profile.sample.salvage.anchors import calls_in_records, sites_in_ir
from blockfreq.profile.sample.sites import Locator

# A smaller function is too much like others for its checksum or its calls to identify it.
_MIN_BLOCKS: Final = 5
_MIN_CALLS: Final = 3
_MIN_PERCENT_ALIGNED: Final = 80  # of a record's calls; this much is not yet enough


class Matcher:
    """Matches the functions of one module.

    `has_changed` says whether a record's checksum is not a function's. It is None for lines.
    """

    def __init__(
        self,
        contents: Contents,
        module: Module,
        locator: Locator,
        has_changed: Callable[[Function, FunctionSamples], bool] | None,
    ) -> None:
        self.location_maps: dict[str, dict[int, int]] = {}  # by key
        self.old_names: dict[Function, str] = {}
        self.salvaged: dict[Function, Salvage] = {}
        self._contents = contents
        self._module = module
        self._locator = locator
        self._has_changed = has_changed
        spelling = locator.spelling
        self._loaded = {spelling.function_key(function) for function in module.symbols.values()}
        self._in_use = self._loaded | set(map(spelling.key, module.symbols))
        self._verdicts: dict[tuple[str, str], bool] = {}  # by new key and old
        self._waiting: deque[Function] = deque()

    def run(self, functions: Sequence[Function]) -> None:
        self._waiting += functions
        eligible = set(functions)
        while self._waiting:
            function = self._waiting.popleft()
            if function in eligible:
                self._match(function)

    def _match(self, function: Function) -> None:
        spelling = self._locator.spelling
        old_name = self.old_names.get(function)
        records = self._records(old_name or spelling.function_key(function), bool(old_name))
        if not records:
            return
        theirs = calls_in_records(records)
        may_have_moved = self._has_changed is None or self._has_changed(function, records[0])
        if not (may_have_moved or old_name or any(self._is_orphan(key) for _, key in theirs)):
            return
        sites = sites_in_ir(function.read_body(), self._locator)
        aligned = align(_calls(sites), theirs, self._is_same_or_renamed)
        moves = map_locations([site for site, _ in sites], aligned) if may_have_moved else {}
        if moves and not old_name:
            self.location_maps[spelling.callee_key(function.name)] = moves
        if moves or old_name or (may_have_moved and self._has_changed is not None):
            self.salvaged[function] = Salvage(old_name, len(aligned), len(theirs))

    def _records(self, key: str, or_unloaded: bool = False) -> list[FunctionSamples]:
        """Return a function's records, own and inlined, as far as LLVM has loaded them.

        Of an indexed file it loads what the module names, and more only to try a new name.
        """
        contents = self._contents
        copies = contents.copies.get(key, [])
        loads_all = not contents.is_indexed or bool(contents.contexts)
        records = [record for owner, record in copies if loads_all or owner in self._loaded]
        if not records and or_unloaded and key in contents.functions:
            return [contents.functions[key]]
        return records

    @cached_property
    def _new_functions(self) -> dict[str, Function]:
        """By key, the functions that the sampled program does not seem to have had."""
        contents, spelling = self._contents, self._locator.spelling
        if spelling.is_hashed:
            return {}
        return {
            key: function
            for function in self._module
            if not self._records(spelling.function_key(function))
            and (key := spelling.callee_key(function.name)) not in contents.symbols
            and not (contents.has_name_table and key in contents.callers)
        }

    def _is_orphan(self, key: str) -> bool:
        """Tell whether it is a name of the profile's that some new function might take over."""
        is_known = key in self._contents.copies or key.startswith("_Z")
        return is_known and key not in self._in_use and bool(self._new_functions)

    def _is_same_or_renamed(self, ours: str, theirs: str) -> bool:
        if ours == theirs:
            return True
        function = self._new_functions.get(ours)
        if function is None or not self._is_orphan(theirs):
            return False
        if (ours, theirs) not in self._verdicts:
            self._verdicts[ours, theirs] = self._resembles(function, theirs)
            if self._verdicts[ours, theirs]:
                self.old_names[function] = theirs
                self._waiting.append(function)
        return self._verdicts[ours, theirs]

    def _resembles(self, function: Function, key: str) -> bool:
        """Tell whether a record may be the function's, as `functionMatchesProfileHelper` does."""
        is_cxx = function.name.startswith("_Z") and key.startswith("_Z")
        if is_cxx and base_name(function.name) == base_name(key):
            return True
        records = self._records(key, or_unloaded=True)
        sampled = {site for record in records for site in (*record.counts, *record.callees)}
        if len(sampled) < _MIN_BLOCKS:
            return False
        body = function.read_body()
        if body.cfg.block_count < _MIN_BLOCKS:
            return False
        if self._has_changed is not None and not self._has_changed(function, records[0]):
            return True
        ours, theirs = _calls(sites_in_ir(body, self._locator)), calls_in_records(records)
        if min(len(ours), len(theirs)) < _MIN_CALLS:
            return False
        aligned = align(ours, theirs, lambda a, b: a == b or self._verdicts.get((a, b), False))
        return 100 * len(aligned) > _MIN_PERCENT_ALIGNED * len(theirs)


def _calls(sites: list[Anchor]) -> list[Anchor]:
    return [anchor for anchor in sites if anchor[1]]
