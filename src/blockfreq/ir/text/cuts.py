"""Noticing a file that was cut off between two lines, where no bracket is left open.

Resolving every name would cost as much as the rest of the reader. But LLVM prints attribute groups
and metadata last, so a cut loses some of those, and only then do we look at every name.
"""

from __future__ import annotations

import re
from typing import Final

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.text.index import Index

# Bodies are checked against the nodes anyway. That leaves the few that only the last ones use.
_TAIL_BYTES: Final = 2**16
_REFERENCE: Final = rb'(?s)"[^"]*"|;[^\r\n]*|/\*.*?\*/|(@)|!([0-9]{1,18})'


def refuse_if_cut(index: Index) -> None:
    data = index.source.data
    next_node = b"!%d" % (index.nodes.highest + 1)
    if not index.lacks_a_group and next_node not in data[-_TAIL_BYTES:]:
        return
    for match in re.finditer(_REFERENCE, data):
        position = match.start()
        if match[2] and index.nodes.position_of(int(match[2])) == NONE:
            raise index.nodes.undefined(int(match[2]), position)
        if match[1]:
            name = index.nodes.lexer_at(position).name()
            if index.globals.find(position + 1) == NONE and not name.startswith("llvm."):
                cause = f"@{name} is used but never declared; is the file cut off?"
                raise index.source.error(position, cause)
