"""Which calling contexts serve which code.

A context-sensitive profile has a record for each chain of calls, such as `[main:3 @ parse]`. These
form a trie. Functions take their turns top-down. Each promotes its contexts to the root, along with
all that lies below them, and their sum is its record. Where its IR has inlined a call, that context
serves the inlined code, and the callee's own turn passes it over.

This matches `getBaseSamplesFor` and `getContextSamplesFor` in LLVM 22's SampleContextTracker.cpp.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.module import Function
from blockfreq.profile.sample.call_order import top_down_order
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.probes import read_probe
from blockfreq.profile.sample.records import FunctionSamples, site_at
from blockfreq.profile.sample.sites import Locator, inlined_name, is_call

_Call = tuple[int, str]  # a site in the caller, and the callee's key
_LocationMaps = dict[str, dict[int, int]]


def resolve_contexts(
    contents: Contents, locator: Locator, functions: dict[str, Function], maps: _LocationMaps
) -> dict[str, FunctionSamples]:
    """Return each function's record by its key, with the contexts of its inlined code inside.

    The result is empty if no code is inlined, since each record is then the sum of its contexts.
    """
    inlined = {
        key: locations
        for key, function in functions.items()
        if key in contents.functions and (locations := _inlined_code(function, locator))
    }
    if not inlined:
        return {}
    trie = _ContextTrie(contents, locator, maps)
    records = {}
    for key in top_down_order(trie.calls, functions, contents.spelling.is_hashed):
        if key in functions and key in contents.functions:
            base = trie.promote(key)
            records[key] = trie.sum_of(base)
            for location in inlined.get(key, ()):
                trie.mark_inlined(base, records[key], location)
    return records


class _Context:
    def __init__(self, call: _Call, parent: _Context | None) -> None:
        self.call = call
        self.parent = parent
        self.children: dict[_Call, _Context] = {}
        self.records: list[FunctionSamples] = []  # of every context that was merged into this one
        self.is_inlined = False


class _ContextTrie:
    def __init__(self, contents: Contents, locator: Locator, maps: _LocationMaps) -> None:
        self._locator = locator
        self._maps = maps
        self._root = _Context((0, ""), None)
        self._by_function: dict[str, list[_Context]] = defaultdict(list)
        self.calls: list[FunctionSamples] = []  # each stands for one call that a context names
        for text, record in contents.contexts.items():
            context = self._root
            for call in _parse(text, record.name):
                context = self._child(context, call)
            context.records.append(record)

    def promote(self, key: str) -> _Context:
        """Move a function's contexts to the root, but for the inlined ones, and return the sum."""
        base = self._child(self._root, (0, key))
        for context in self._by_function[key]:
            if context.records and context.parent and not (context is base or context.is_inlined):
                del context.parent.children[context.call]
                _merge(context, base)
        return base

    def sum_of(self, context: _Context) -> FunctionSamples:
        total = FunctionSamples(context.call[1])
        for record in context.records:
            total.merge(record)
        total.location_map = self._maps.get(total.name)
        return total

    def mark_inlined(self, context: _Context, record: FunctionSamples, location: Location) -> None:
        """Put the samples of the context that holds some inlined code into its caller's record."""
        calls = [
            (self._locator.site(call), self._locator.spelling.key(inlined_name(inner)))
            for call, inner in pairwise(reversed(list(inline_frames(location))))
        ]
        for site, key in calls:
            if (site, key) not in context.children:
                return
            context = context.children[site, key]
            record = record.open_callee(record.locate(site), key)
            record.location_map = self._maps.get(key)
        if not context.is_inlined:
            context.is_inlined = True
            for part in context.records:
                record.merge(part)

    def _child(self, parent: _Context, call: _Call) -> _Context:
        if call not in parent.children:
            if parent is not self._root:
                self.calls.append(FunctionSamples(parent.call[1]))
                self.calls[-1].add_target(*call, 0)
            parent.children[call] = _Context(call, parent)
            self._by_function[call[1]].append(parent.children[call])
        return parent.children[call]


def _parse(text: str, function: str) -> Iterator[_Call]:
    """Yield the calls of "[main:3.1 @ parse]", from the one of `main`, whose site is 0."""
    site = 0
    for frame in text[1:-1].split(" @ ")[:-1]:
        name, _, place = frame.rpartition(":")
        yield site, name
        offset, _, discriminator = place.partition(".")
        site = site_at(*(int(n) if n.isdecimal() else 0 for n in (offset, discriminator)))
    yield site, function


def _merge(source: _Context, target: _Context) -> None:
    pending = [(source, target)]
    while pending:
        source, target = pending.pop()
        target.records += source.records
        source.records = []
        for call, child in source.children.items():
            if call in target.children:
                pending.append((child, target.children[call]))
            else:
                target.children[call], child.parent = child, target


def _inlined_code(function: Function, locator: Locator) -> list[Location]:
    """Return the locations of inlined code that LLVM looks up: with probes, only theirs."""
    body = function.read_body()
    found = []
    for at, opcode in enumerate(body.opcode):
        location = body.location(at) if is_call(int(opcode)) or not locator.has_probes else None
        if location is None or location.inlined_at is None:
            continue
        if not locator.has_probes or read_probe(body, at, body.callee_name(at)):
            found.append(location)
    return found
