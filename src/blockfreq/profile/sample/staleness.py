"""Signs that samples were taken before the source changed.

Samples are keyed by line, and nothing in a profile vouches for the code on those lines. But two
things in it can be held against the IR:

1. Sampled lines must have code. A few need not: a prologue has a line of its own, and the
   optimiser may have dissolved a line that the sampled binary still had. At the seam of inlined
   code, debug tables can also pair one function with another's line. So only a large share
   counts, or a well-sampled line beyond the function's last, and never a line far from all others.
2. A line that called or inlined a function must still do so. Here the exceptions are what the
   back end and the linker do to calls: library routines appear, and symbols merge.

Discriminators are ignored, because they differ between builds of the same source. A change that
moves no call and leaves code on every sampled line goes unseen. It takes linear time.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, Subprogram, inline_frames
from blockfreq.ir.module import Function
from blockfreq.profile.measurement import Staleness
from blockfreq.profile.sample.records import MAX_OFFSET, FunctionSamples, offset_of
from blockfreq.profile.sample.sites import Locator, inlined_name, is_call, is_indirect

_MIN_COUNT: Final = 5  # fewer samples prove nothing
_STRAY_SHARE: Final = 0.2  # of a function's samples, on lines without code
_CHANGED_SHARE: Final = 0.1  # of its calls, to functions that it no longer calls at all
_MOVED_SHARE: Final = 0.01  # of its calls, to functions that it calls from other lines
_NEAR: Final = 10  # lines; an edit moves neighbours together
_LINES_SHOWN: Final = 5
_FARTHEST: Final = MAX_OFFSET // 2  # larger offsets are negative ones that have wrapped

# Calls that appear after the IR was made: for intrinsics, wide arithmetic and simplified stdio.
_ROUTINES: Final = re.compile(
    r"__.*|_Unwind_.*|mem(cpy|move|set|cmp|chr|pcpy)|bcmp|bzero|st[rp](n?cpy|len|chr)|f?puts"
    r"|putchar|fputc|fwrite|calloc|(a?(sin|cos|tan)h?|sincos|(ld)?exp|exp2|exp10|log(2|10)?|pow"
    r"|sqrt|floor|ceil|trunc|l*round|l*rint|nearbyint|fm(a|od|in|ax))[fl]?"
)
_MANGLED: Final = ("_Z", "_R", "?", "$s")
# A C++ constructor or destructor has several symbols, and they often share their code.
_STRUCTOR_VARIANT: Final = re.compile(r"([CD])[0-5](?=[EIB])")


class _Call(NamedTuple):
    """What the profile has of one callee on one line."""

    offset: int
    key: str
    times: int
    samples: int  # in its inlined copies


@final
class _Line:
    """What the IR has on one source line."""

    def __init__(self, block: i64) -> None:
        self.block = block
        self.callees: dict[str, None] = {}  # the functions called or inlined there, in order
        self.calls_pointer = False


@final
class _Source:
    """The lines of the function itself, or of one inlined copy that the profile has too."""

    def __init__(self, subprogram: Subprogram) -> None:
        self.subprogram = subprogram
        self.lines: dict[int, _Line] = {}  # by offset

    def line_at(self, offset: int, block: i64) -> _Line:
        """Return a line, which is taken to start in `block` if it is new."""
        line = self.lines.get(offset)
        if line is None:
            line = self.lines[offset] = _Line(block)
        return line

    def location(self, offset: int) -> Location:
        origin = self.subprogram
        line = origin.line + offset
        if offset > _FARTHEST and line > MAX_OFFSET:  # it lies above the first line
            line -= MAX_OFFSET + 1
        return Location(origin.file, origin.directory, line, 0, 0, origin, None)

    def offsets_by_callee(self, identify: Callable[[str], str]) -> dict[str, list[int]]:
        offsets: dict[str, list[int]] = {}
        for offset, line in self.lines.items():
            for name in line.callees:
                offsets.setdefault(identify(name), []).append(offset)
        return offsets

    @property
    def no_line(self) -> int:
        """The offset of line 0, which code gets when it was merged from several lines."""
        return -self.subprogram.line & MAX_OFFSET


def find_staleness(
    function: Function,
    body: Body,
    record: FunctionSamples,
    locator: Locator,
    readable_name: Callable[[str], str],
) -> list[Staleness]:
    sources = _index_sources(body, record, locator)
    subprogram = function.read_subprogram()
    if subprogram is not None:
        sources.setdefault(record, _Source(subprogram))
    aliases = function.module.aliases if function.module else {}

    def identify(name: str) -> str:
        return _STRUCTOR_VARIANT.sub(r"\1", aliases.get(name, name).partition(".")[0])

    names = {  # by key; the module has no symbol for a function that is only ever inlined
        locator.spelling.callee_key(name): name
        for source in sources.values()
        for line in source.lines.values()
        for name in line.callees
    }
    total = record.count_samples()
    calls = {copy: _recorded_calls(copy) for copy in sources}
    all_calls = sum(call.times for recorded in calls.values() for call in recorded)
    signs: list[Staleness] = []
    for copy, source in sources.items():
        signs += _stray_samples(copy, source, total)
        offsets_of = source.offsets_by_callee(identify)
        for call in calls[copy]:
            name = names.get(call.key) or readable_name(call.key)
            offsets = offsets_of.get(identify(name), [])
            share = _MOVED_SHARE if offsets else _CHANGED_SHARE
            is_frequent = call.times >= max(_MIN_COUNT, share * all_calls)
            is_heavy = call.samples >= max(_MIN_COUNT, _STRAY_SHARE * total)
            if (is_frequent or is_heavy) and not _is_excused(call.offset, name, offsets, source):
                signs.append(_misplaced_call(call, name, offsets, source))
    return sorted(signs, key=lambda sign: (-sign.count, sign.location.line, sign.message))


def _index_sources(
    body: Body, record: FunctionSamples, locator: Locator
) -> dict[FunctionSamples, _Source]:
    sources: dict[FunctionSamples, _Source] = {}
    for block in range(body.cfg.block_count):
        for instruction in body.instructions(block):
            frames = list(inline_frames(body.location(instruction)))
            copy: FunctionSamples | None = record
            while frames and copy is not None and (origin := frames[-1].subprogram) is not None:
                site = locator.inlining_site(frames.pop())
                if copy not in sources:
                    sources[copy] = _Source(origin)
                line = sources[copy].line_at(offset_of(site), block)
                if frames:
                    line.callees[inlined_name(frames[-1])] = None
                    copy = locator.inlined_copy(copy, site, inlined_name(frames[-1]))
                elif is_call(int(body.opcode[instruction])):
                    name = body.callee_name(instruction)
                    if name and not name.startswith("llvm."):
                        line.callees[name] = None
                    line.calls_pointer |= not name and is_indirect(body, instruction)
    return sources


def _stray_samples(record: FunctionSamples, source: _Source, total: int) -> Iterator[Staleness]:
    by_line: dict[int, int] = {}
    for site, count in record.counts.items():
        if count and offset_of(site) != source.no_line:
            by_line[offset_of(site)] = max(count, by_line.get(offset_of(site), 0))
    with_code = [offset for offset in source.lines if offset <= _FARTHEST]
    stray = [
        offset
        for offset in sorted(by_line)
        if offset and offset not in source.lines and not _is_outlier(offset, by_line, source)
    ]
    if stray and stray[0] == min(by_line) and stray[0] < min(with_code, default=0):
        del stray[0]  # the prologue, where the opening brace is not on the first line
    count = sum(by_line[offset] for offset in stray)
    last = max(with_code, default=0)
    beyond = [by_line[offset] for offset in stray if last < offset <= _FARTHEST]
    runs_past_end = max(beyond, default=0) >= max(_MIN_COUNT, record.estimate_head() / 4)
    if count >= max(_MIN_COUNT, _STRAY_SHARE * total) or runs_past_end:
        shown = [str(source.location(offset).line) for offset in stray[:_LINES_SHOWN]]
        lines = ", ".join(shown) + (", ..." if len(stray) > _LINES_SHOWN else "")
        heaviest = source.location(max(stray, key=by_line.__getitem__))
        where = "lines without code" if len(stray) > 1 else "a line without code"
        yield Staleness(f"{count:,} samples lie on {where} ({lines})", count, heaviest, None)


def _is_outlier(offset: int, sampled: dict[int, int], source: _Source) -> bool:
    nearby = [other for other in range(offset - _NEAR, offset + _NEAR + 1) if other != offset]
    return not any(other in sampled or other in source.lines for other in nearby)


def _recorded_calls(record: FunctionSamples) -> list[_Call]:
    times: Counter[tuple[int, str]] = Counter()
    samples: Counter[tuple[int, str]] = Counter()
    for site, targets in record.targets.items():
        for key, count in targets.items():
            times[offset_of(site), key] += count
    for site, callees in record.callees.items():
        for key, callee in callees.items():
            times[offset_of(site), key] += callee.estimate_head()
            samples[offset_of(site), key] += callee.count_samples()
    return [_Call(*place, count, samples[place]) for place, count in times.items()]


def _is_excused(offset: int, name: str, offsets: list[int], source: _Source) -> bool:
    """Tell whether unchanged source could have this call. The IR makes it at `offsets`."""
    if offset in offsets or source.no_line == offset or source.no_line in offsets:
        return True
    if _ROUTINES.fullmatch(name) or name.isdigit():  # an MD5 that we cannot name may be a routine
        return True
    line = source.lines.get(offset)
    if line is None:
        return False
    # Bare line tables name inlined functions as the source does, so one side may be unmangled.
    is_mangled = name.startswith(_MANGLED)
    is_unlike = not offsets and any(n.startswith(_MANGLED) != is_mangled for n in line.callees)
    return line.calls_pointer or is_unlike


def _misplaced_call(call: _Call, name: str, offsets: list[int], source: _Source) -> Staleness:
    line = source.lines.get(call.offset)
    location = source.location(call.offset)
    what = f"{call.samples:,} samples of inlined" if call.samples else f"{call.times:,} calls of"
    message = f"the profile has {what} {name} on line {location.line}, which "
    if line is None:
        message += "has no code"
    else:
        message += f"calls {' and '.join(line.callees)}" if line.callees else "calls nothing"
    if offsets:
        nearest = min(offsets, key=lambda other: abs(other - call.offset))
        message += f"; {name} is called on line {source.location(nearest).line}"
    return Staleness(message, call.samples or call.times, location, line.block if line else None)
