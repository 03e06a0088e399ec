"""Reading the output of `valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes`.

The format is in Valgrind's manual, under "Callgrind Format Specification". A cost line has
positions and then event counts. A position is absolute, or relative to that of the cost line
before. A `calls=`, `jump=` or `jcnd=` line gives a target, and the next cost line its source.

Two things that callgrind writes are not what they seem. Each round of an x86 `rep` instruction is
a jump to itself, which is dropped. And the instructions of a PLT stub are charged to the call that
went through it, so such a call's runs are taken from its `calls=` lines.
"""

from __future__ import annotations

import codecs
import os
import re
from collections import Counter
from typing import Final

from blockfreq.profile.callgrind.counts import ObjectCounts, Transfer
from blockfreq.support.errors import InputError

HOW_TO_RUN: Final = "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes"

_FIRST_LINES: Final = re.compile(rb"\s*(# callgrind format|version: *\d+\s+creator: *callgrind)")
_COMPRESSED_NAME: Final = re.compile(rb"\((\d+)\) ?(.*)")
_NUMBER: Final = re.compile(rb"0x[0-9a-fA-F]{1,16}|\d{1,20}")
_OTHER_NAMES: Final = (b"fl", b"fi", b"fe", b"cfi", b"cfl", b"jfi", b"rec")
# The first call through a PLT stub also calls this, on the way to its callee.
_LAZY_BINDER: Final = b"_dl_runtime_resolve"


def is_callgrind(data: bytes) -> bool:
    return _FIRST_LINES.match(data[:256].removeprefix(codecs.BOM_UTF8)) is not None


def read_callgrind(data: bytes, path: str) -> dict[str, ObjectCounts]:
    """Return the counts of each program and library in a run, by its path."""
    return _Reader(path).read(data)


class _Reader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._line = 0
        self._objects: dict[bytes, ObjectCounts] = {}
        self._object_names: dict[bytes, bytes] = {}  # by the number that abbreviates each
        self._function_names: dict[bytes, bytes] = {}
        self._counts = ObjectCounts()  # of the current object
        self._positions = [b"line"]
        self._instruction_column: int | None = None  # in a cost line, once `events:` has been seen
        self._address = 0
        self._callee_object: ObjectCounts | None = None  # None stands for the current one
        self._callee = b""
        self._announced: tuple[bytes, int, int] | None = None  # a transfer's key, count and target
        self._is_after_call = False
        self._calls_made: Counter[tuple[ObjectCounts, int]] = Counter()  # by call site
        self._through_stubs: set[tuple[ObjectCounts, int]] = set()
        self._uncounted = 0  # instructions since the last `totals:`
        self._is_complete = False
        self._has_jumps = False

    def read(self, data: bytes) -> dict[str, ObjectCounts]:
        for self._line, text in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
            line = text.strip()
            if line[:1].isalpha():
                self._read_setting(line)
            elif line and not line.startswith(b"#"):
                self._read_cost(line.split())
        if not self._is_complete:
            raise self._error("the file is cut off: callgrind ends it with a `totals:` line")
        if not self._has_jumps and any(counts.runs for counts in self._objects.values()):
            raise InputError(self._path, f"holds no jumps; make it with `{HOW_TO_RUN}`")
        for counts, address in self._through_stubs:
            counts.runs[address] = self._calls_made[counts, address]
        return {os.fsdecode(name): counts for name, counts in self._objects.items()}

    def _read_setting(self, line: bytes) -> None:
        key, equals, value = line.partition(b"=")
        if self._announced is not None:
            raise self._error("expected the address that the jump or call above comes from")
        if not equals or b":" in key:
            key, colon, value = line.partition(b":")
            if not colon:
                raise self._unexpected(line)
            self._read_header(key, value.split())
        elif key in (b"calls", b"jump", b"jcnd"):
            self._read_transfer(key, value.split())
        elif key == b"ob":
            self._counts = self._object(value)
        elif key == b"cob":
            self._callee_object = self._object(value)
        elif key == b"fn":
            self._name(value, self._function_names)
            self._is_after_call = False
        elif key == b"cfn":
            self._callee = self._name(value, self._function_names)
        elif key in (b"jfn", b"frfn"):
            self._name(value, self._function_names)
        elif key not in _OTHER_NAMES:
            raise self._unexpected(line)

    def _read_header(self, key: bytes, words: list[bytes]) -> None:
        if key == b"version" and words != [b"1"]:
            raise self._error("this version of callgrind's format is not known; only 1 is")
        if key == b"positions":
            self._positions = words
        elif key == b"events":
            if self._positions[:1] != [b"instr"] or b"Ir" not in words:
                raise self._error(f"it has no counts by address; make it with `{HOW_TO_RUN}`")
            self._instruction_column = len(self._positions) + words.index(b"Ir")
            self._is_complete = False
        elif key == b"totals" and self._instruction_column is not None:
            total = self._event(words, self._instruction_column - len(self._positions))
            if total != self._uncounted:
                raise self._error(
                    f"the file is damaged: its lines add up to {self._uncounted:,} instructions, "
                    f"but its total is {total:,}"
                )
            self._uncounted = 0
            self._is_complete = True

    def _read_transfer(self, key: bytes, words: list[bytes]) -> None:
        if len(words) < 2:
            raise self._error(f"expected a count and an address after `{key.decode()}=`")
        taken = words[0].partition(b"/")[0]  # `jcnd=` has "taken/executed"
        self._announced = key, self._number(taken), self._position(words[1])

    def _read_cost(self, words: list[bytes]) -> None:
        if self._instruction_column is None:
            raise self._error("expected an `events:` line before the first count")
        previous, self._address = self._address, self._position(words[0])
        if self._announced is not None:
            self._add_transfer(*self._announced)
            self._announced = None
            return
        runs = self._event(words, self._instruction_column)
        self._counts.runs[self._address] += runs
        self._counts.instructions += runs
        self._uncounted += runs
        if self._is_after_call and self._address == previous:
            self._through_stubs.add((self._counts, self._address))
        self._is_after_call = False

    def _add_transfer(self, key: bytes, count: int, target: int) -> None:
        counts = self._counts
        transfer = Transfer(self._address, target)
        self._is_after_call = key == b"calls"
        if self._is_after_call:
            if not self._callee.startswith(_LAZY_BINDER):
                self._calls_made[counts, self._address] += count
            is_wanted = self._callee_object in (None, counts)
            self._callee_object = None
        else:
            self._has_jumps = True
            is_wanted = target != self._address
        if is_wanted and count:
            (counts.calls if self._is_after_call else counts.jumps)[transfer] += count
            counts.places.setdefault(transfer, (self._path, self._line - 1))

    def _object(self, value: bytes) -> ObjectCounts:
        return self._objects.setdefault(self._name(value, self._object_names), ObjectCounts())

    def _name(self, value: bytes, known: dict[bytes, bytes]) -> bytes:
        """Return what `name`, `(7) name` or a later `(7)` stands for."""
        match = _COMPRESSED_NAME.fullmatch(value)
        if match is None:
            return value
        if match[2]:
            known[match[1]] = match[2]
        elif match[1] not in known:
            raise self._error(f"no line above gives the name of ({match[1].decode()})")
        return known[match[1]]

    def _position(self, word: bytes) -> int:
        if word == b"*":
            return self._address
        if word.startswith(b"+"):
            return self._address + self._number(word[1:])
        if word.startswith(b"-"):
            return self._address - self._number(word[1:])
        return self._number(word)

    def _event(self, words: list[bytes], column: int) -> int:
        """Return one count of a line. Zeros at its end are left out."""
        return self._number(words[column]) if column < len(words) else 0

    def _number(self, word: bytes) -> int:
        if not _NUMBER.fullmatch(word):
            raise self._unexpected(word, "a number")
        return int(word, 16 if word.startswith(b"0x") else 10)

    def _unexpected(self, found: bytes, expected: str = "a line of callgrind's") -> InputError:
        return self._error(f"expected {expected}, not {found[:60].decode('utf-8', 'replace')!r}")

    def _error(self, cause: str) -> InputError:
        return InputError(self._path, cause, self._line)
