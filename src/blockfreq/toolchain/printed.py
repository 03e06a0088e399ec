"""Taking apart a module that opt has just printed, and putting one together from such parts.

opt gives each global and each instruction a line of its own, so patterns are enough here. They
would not be for IR that a person wrote. Metadata and attribute groups are numbered afresh in each
printout, so the parts are freed of both, and those of different printouts can then be mixed.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property

from blockfreq.ir.text.reader import TextFunction, TextModule

_GROUP = re.compile(rb"\nattributes #(\d+) = \{ (.*) \}")
_USE_OF_GROUP = re.compile(rb' #(\d+)(?=[^"]*(?:"[^"]*"[^"]*)*$)')  # outside any string
_ATTACHMENTS = re.compile(rb"(?:, ![\w.-]+ !\d+)+$", re.MULTILINE)
_ATTACHMENT_OF_FUNCTION = re.compile(rb" ![\w.-]+ !\d+")
_GROUP_OF_CALL = re.compile(rb"\) #\d+(?=$| \[ )", re.MULTILINE)
# Notes to the optimiser, which would keep their metadata alive.
_NOTE = re.compile(rb"\n +(?:#dbg_|(?:tail )?call void @llvm\.(?:dbg|experimental\.noalias)\.).*")
_ENTITY = re.compile(
    rb'\n((?:declare .*?)?(?P<name>[%$@](?:"[^"]*"|[-\w$.]+))(?: = |\().*'
    rb"|(?:source_filename|target|module asm) .*)"
)
# A type must be defined before a global has it.
_ORDER = b"stm%$@d"


class Printout:
    """A module as opt printed it."""

    def __init__(self, text: bytes, path: str) -> None:
        self.module = TextModule(text, path)
        self._text = text

    def definition(self, name: str) -> bytes:
        """Return a function's text, from `define` to the closing brace."""
        function = self.module[name]
        assert isinstance(function, TextFunction)
        start = self._text.rfind(b"\ndefine ", 0, function.header.parameters) + 1
        end = self._text.index(b"\n}", start) + 2
        header, _, body = self._text[start:end].partition(b"\n")
        body = _GROUP_OF_CALL.sub(b")", _ATTACHMENTS.sub(b"", _NOTE.sub(b"", b"\n" + body)))
        return self._standalone(header) + body

    def preamble(self) -> dict[bytes, bytes]:
        """Return all that the definitions rest on, by name: types, globals and declarations."""
        return {
            found["name"] or b"%d" % place: self._standalone(found[1])
            for place, found in enumerate(_ENTITY.finditer(self._text))
        }

    def _standalone(self, line: bytes) -> bytes:
        if line.startswith((b"define ", b"declare ")):
            line = _ATTACHMENT_OF_FUNCTION.sub(b"", line)
        elif line.startswith(b"@"):
            line = _ATTACHMENTS.sub(b"", line)
        return _USE_OF_GROUP.sub(lambda use: b" " + self._groups[use[1]], line)

    @cached_property
    def _groups(self) -> dict[bytes, bytes]:
        groups = _GROUP.findall(self._text, max(self._text.rfind(b"\n}"), 0))
        # Of all attributes, only this one is spelled another way outside a group.
        return {key: re.sub(rb"\balignstack=(\d+)", rb"alignstack(\1)", a) for key, a in groups}


def join_module(preamble: Iterable[bytes], definitions: Iterable[bytes]) -> bytes:
    """Return the text of a module with these parts."""
    return b"\n".join(
        [*sorted(preamble, key=lambda line: _ORDER.index(line[0])), *definitions, b""]
    )
