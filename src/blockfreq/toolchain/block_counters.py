"""Counting every block of IR that is halfway through a pipeline.

LLVM's own instrumentation splits edges, and leaves out the counters that it can work out, which
goes wrong where a function is left by `exit` or `longjmp`. Here each block simply adds to its own
counter. The counters are a shared mapping of one file, so all of a workload's processes add to
them, however they end.
"""

from __future__ import annotations

import os
import re
from array import array
from itertools import count
from pathlib import Path
from typing import NamedTuple

from blockfreq.support.errors import InvalidValueError
from blockfreq.support.limits import MAX_BLOCK_COUNTERS

DECLARATION = b"@__blockfreq_blocks = external hidden global [0 x i64]"
# Code that uses one of these can run in several threads or processes at once.
CONCURRENCY = re.compile(
    rb"@\w*(?:pthread_|thrd_create|_M_start_thread|__kmpc_fork|GOMP_parallel|fork\()|atomicrmw "
)

_RUNTIME = """
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((visibility("hidden"), aligned(65536))) unsigned long long __blockfreq_blocks[%d];

__attribute__((constructor(101))) static void share_counters(void) {
    int file = open("%s", O_RDWR);
    if (file < 0) return;
    mmap(__blockfreq_blocks, sizeof __blockfreq_blocks, PROT_READ | PROT_WRITE,
         MAP_SHARED | MAP_FIXED, file, 0);
    close(file);
}
"""

_LOCAL = rb'%(?:"[^"]*"|[-\w$.]+)'
# A block's label, which the entry may lack, and what must precede its ordinary instructions.
_TOP_OF_BLOCK = re.compile(
    rb'(?:\A.*\n(?:[^ \n].*\n)?|^(?:"[^"]*"|[-\w$.]+):.*\n)'
    rb"(?:  " + _LOCAL + rb" = (?:phi|landingpad) .*\n| {10}(?:cleanup|catch|filter).*\n)*",
    re.MULTILINE,
)
_CONDITION = re.compile(
    rb"^(?=  (?:br (?=i1)|%s = select (?:[a-z]+ )*)(?:i1 (?P<test>%s|\w+),)?"
    rb"|  switch (?P<type>i\d+) (?P<value>.*), label .*\n(?P<cases>(?:    .*\n)*))"
    % (_LOCAL, _LOCAL),
    re.MULTILINE,
)
_CASE = re.compile(rb"^    i\d+ ([-\w]+), ", re.MULTILINE)


class CountedFunction(NamedTuple):
    """A function with counters: one for each block, and then one for each condition, if any."""

    definition: bytes
    slots: range


class CounterFile:
    """The counters of one program. Each version of a function has its own."""

    def __init__(self, path: Path, is_atomic: bool) -> None:
        self._path = path
        self._is_atomic = is_atomic
        self._slots = count()

    def runtime_source(self) -> bytes:
        """Return the C that must be linked into each executable and library with counters."""
        path = "".join(f"\\{byte:03o}" for byte in os.fsencode(self._path))
        return (_RUNTIME % (MAX_BLOCK_COUNTERS, path)).encode()

    def instrument(self, definition: bytes, with_conditions: bool) -> CountedFunction:
        """Add counters to a function from `Printout.definition`.

        `with_conditions` also counts, in file order, how often each two-way `br` and each `select`
        found its condition true, and each case of a `switch` was taken. A vector's count stays 0.
        """
        first = next(self._slots) + 1
        definition = _TOP_OF_BLOCK.sub(lambda top: top[0] + self._increment(None), definition)
        if with_conditions:
            definition = _CONDITION.sub(self._count_conditions, definition)
        end = next(self._slots)
        if end > MAX_BLOCK_COUNTERS:
            raise InvalidValueError(
                f"measuring this takes over {MAX_BLOCK_COUNTERS:,} counters; give fewer files"
            )
        return CountedFunction(definition, range(first, end))

    def reset(self) -> None:
        """Set every counter to 0."""
        with self._path.open("wb") as file:
            file.truncate(8 * MAX_BLOCK_COUNTERS)

    def read(self, slots: range) -> list[int]:
        with self._path.open("rb") as file:
            file.seek(8 * slots.start)
            return array("Q", file.read(8 * len(slots))).tolist()

    def _count_conditions(self, at: re.Match[bytes]) -> bytes:
        if at["cases"] is None:
            return self._increment(b"or i1 %s, false" % (at["test"] or b"false"))
        compare = b"icmp eq %s %s, " % (at["type"], at["value"])
        return b"".join(self._increment(compare + case) for case in _CASE.findall(at["cases"]))

    def _increment(self, condition: bytes | None) -> bytes:
        """Return instructions that add 1 to a new counter, if the instruction given yields true."""
        slot = next(self._slots)
        name = b"%%blockfreq.%d" % slot
        address = b"ptr getelementptr (i64, ptr @__blockfreq_blocks, i64 %d)" % slot
        step, lines = b"1", []
        if condition is not None:
            step = name + b".step"
            lines.append(b"%s.test = %s" % (name, condition))
            lines.append(b"%s = zext i1 %s.test to i64" % (step, name))
        if self._is_atomic:
            lines.append(b"%s = atomicrmw add %s, i64 %s monotonic" % (name, address, step))
        else:
            lines.append(b"%s = load i64, %s" % (name, address))
            lines.append(b"%s.sum = add i64 %s, %s" % (name, name, step))
            lines.append(b"store i64 %s.sum, %s" % (name, address))
        return b"".join(b"  %s\n" % line for line in lines)
