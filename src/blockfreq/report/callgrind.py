"""A program's costs in callgrind's format, for KCachegrind and `callgrind_annotate`.

The format is described in valgrind's manual, under "Callgrind Format Specification". It has only
whole numbers, so estimates are rounded, in such a way that a function's lines add up to its cost.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from blockfreq.ir.demangle import demangle
from blockfreq.program.calls import CallCosts
from blockfreq.program.line_profile import LineProfile
from blockfreq.program.totals import Program
from blockfreq.support.formatting import printable
from blockfreq.support.version import VERSION

_NO_FILE = "???"  # as callgrind itself has it


def write_callgrind(
    program: Program,
    calls: CallCosts,
    profiles: Sequence[LineProfile],
    chosen: Sequence[int],
    unit: str,
) -> str:
    """Return the `chosen` functions. They and their `profiles` go by their place in the program."""
    functions = [program.functions[number] for number in chosen]
    is_estimate = any(function.is_estimate and function.instructions for function in functions)
    total = sum(round(function.instructions) for function in functions)
    writer = _Writer(program, calls, profiles)
    lines = [
        "# callgrind format",
        "version: 1",
        f"creator: blockfreq {VERSION}",
        *(["desc: Counts: estimated, where no profile gave them"] if is_estimate else []),
        "positions: line",
        f"event: Ir : {unit}",
        "events: Ir",
        f"summary: {total}",
        *(line for number in chosen for line in writer.function(number)),
        "",
        f"totals: {total}",
    ]
    return "".join(f"{line}\n" for line in lines)


class _Writer:
    def __init__(self, program: Program, calls: CallCosts, profiles: Sequence[LineProfile]) -> None:
        self._functions = program.functions
        self._calls = calls
        self._profiles = profiles
        self._files: dict[str, int] = {}
        self._symbols: dict[str, int] = {}
        # A viewer adds up functions that share a file and a name, as Rust's generics do.
        seen: Counter[tuple[str, str]] = Counter()
        self._names = []
        for function, profile in zip(program.functions, profiles, strict=True):
            key = profile.file, demangle(function.name)
            seen[key] += 1
            self._names.append(key[1] if seen[key] == 1 else f"{key[1]} #{seen[key]}")

    def function(self, number: int) -> Iterator[str]:
        function, profile = self._functions[number], self._profiles[number]
        scale = function.calls if function.is_estimate else 1
        yield ""
        yield f"fl={_compressed(profile.file or _NO_FILE, self._files)}"
        yield f"fn={_compressed(self._names[number], self._symbols)}"
        costs = sorted(profile.instructions.items()) or [(profile.first_line, 0.0)]
        exact, written, whole = 0.0, 0, round(function.instructions)
        for line, cost in costs:
            exact += cost * scale
            reached = whole if line == costs[-1][0] else min(round(exact), whole)
            yield f"{line} {reached - written}"
            written = reached
        for (line, callee), count in profile.calls.items():
            yield from self._call(number, line, callee, count * scale)
        for line, target, taken, runs in profile.jumps:
            if times := round(taken * scale):
                kind = f"jump={times}" if runs is None else f"jcnd={times}/{round(runs * scale)}"
                yield from (f"{kind} {target}", f"{line} 0")

    def _call(self, caller: int, line: int, symbol: str | int, count: float) -> Iterator[str]:
        callee = self._calls.resolve(self._functions[caller].module, symbol)
        if callee is not None:
            file, target = self._profiles[callee][:2]
            name, cost = self._names[callee], self._calls.cost_of_calls(caller, callee, count)
        elif isinstance(symbol, str):
            file, target, name, cost = "", 0, demangle(symbol), 0
        else:
            return
        if round(count) or round(cost):
            yield f"cfi={_compressed(file or _NO_FILE, self._files)}"
            yield f"cfn={_compressed(name, self._symbols)}"
            # After `calls=0`, readers would take the cost for the caller's own.
            yield f"calls={max(1, round(count))} {target}"
            yield f"{line} {round(cost)}"


def _compressed(name: str, known: dict[str, int]) -> str:
    """Return a name with a new number, or just the number that it has been given."""
    if name in known:
        return f"({known[name]})"
    known[name] = len(known) + 1
    return f"({known[name]}) {printable(name)}"
