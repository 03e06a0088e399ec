"""The weights that a function had before a profile was written into it.

Counters are placed by the static guess, hints included, and a profile's weights overwrite those
hints. To read counters onto such a function we need the old weights back, so `annotate` keeps them
in a node that nothing refers to, and that LLVM therefore drops:

    !9 = !{!"replaced_weights", !"function", i32 place, !node, i32 place, !node, ...}

A place counts the function's terminators and selects. Without such a node, the best that we can do
is to keep the hints that survive, and to disregard all other weights.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from mypy_extensions import i64

from blockfreq.ir.body import Attachment, Body, Metadata
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function, Module
from blockfreq.ir.view import BodyView

_TAG: Final = "replaced_weights"
_KIND_OF: Final = {"branch_weights": Attachment.PROF, "loop_header_weight": Attachment.IRR_LOOP}

Weights: TypeAlias = dict[tuple[int, int], Metadata]  # by instruction and `Attachment` kind


@final
class Baselines:
    def __init__(self, module: Module) -> None:
        flags = module.read_named_metadata("llvm.module.flags")
        self._has_profile = any(flag[1:2] == ("ProfileSummary",) for flag in flags)
        self._notes: dict[str, Metadata] = {}
        if self._has_profile:
            from blockfreq.ir.text.splice import find_tagged_nodes

            notes = find_tagged_nodes(module, _TAG)
            self._notes = {note[1]: note for note in notes if isinstance(note[1], str)}

    def is_overwritten(self, function: Function) -> bool:
        return self._has_profile and function.read_metadata("prof") is not None

    def view(self, function: Function, body: Body) -> Body:
        """Return the body as it was instrumented."""
        if not self.is_overwritten(function):
            return body
        return _WithWeights(body, self.original_weights(function, body))

    def original_weights(self, function: Function, body: Body) -> Weights:
        if not self.is_overwritten(function):
            return present_weights(body)
        note = self._notes.get(function.name)
        if note is None:
            present = present_weights(body)
            return {key: node for key, node in present.items() if node[1:2] == ("expected",)}
        places = _places(body)
        return {
            (places[place], _KIND_OF[node[0]]): node
            for place, node in zip(note[2::2], note[3::2], strict=False)
            if isinstance(place, int) and 0 <= place < len(places)
            if isinstance(node, tuple) and _holds_weights(node)
        }

    def new_note(self, function: Function, body: Body, original: Weights) -> Metadata | None:
        """Return the node that keeps a function's weights, if it needs one and has none."""
        if not original or function.name in self._notes:
            return None
        place_of = {instruction: place for place, instruction in enumerate(_places(body))}
        items: list[object] = [_TAG, function.name]
        for (instruction, _), node in original.items():
            items += [place_of[instruction], node]
        return tuple(items)


def present_weights(body: Body) -> Weights:
    found: Weights = {}
    for instruction in _places(body):
        for kind in (Attachment.PROF, Attachment.IRR_LOOP):
            node = body.metadata(instruction, kind)
            if node is not None and _holds_weights(node):
                found[instruction, kind] = node
    return found


def _holds_weights(node: Metadata) -> bool:
    is_flat = all(isinstance(item, int | str) for item in node)
    return is_flat and len(node) > 1 and node[0] in _KIND_OF


def _places(body: Body) -> list[int]:
    opcodes = body.opcode
    return [
        index
        for index in range(len(opcodes))
        if opcodes[index] <= Op.LAST_TERMINATOR or opcodes[index] == Op.SELECT
    ]


@final
class _WithWeights(BodyView):
    def __init__(self, base: Body, weights: Weights) -> None:
        super().__init__(base)
        self._weights = weights

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        return self._weights.get((instruction, kind))
