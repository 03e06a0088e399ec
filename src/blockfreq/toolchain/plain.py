"""Building sources into a program without counters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from blockfreq.support.errors import ToolError
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.program import link_command, link_remedy, program_name
from blockfreq.toolchain.sources import Build, Unit
from blockfreq.toolchain.units import for_each_unit


def build_plain_program(
    units: Sequence[Unit], build: Build, scratch: Path, compile_to: Callable[[Unit, Path], object]
) -> Path:
    """Return the program's path. `compile_to` leaves a unit's object at a path in `scratch`."""
    objects = {unit: scratch / f"{number}.o" for number, unit in enumerate(units)}
    list(for_each_unit(lambda unit: compile_to(unit, objects[unit]), units))
    program = scratch / "bin" / program_name(units)
    program.parent.mkdir(exist_ok=True)
    linker, *flags = link_command(units, build)
    try:
        command = [linker, *map(str, objects.values()), *flags, "-o", str(program)]
        run_tool(command, doing="to link the program")
    except ToolError as error:
        raise ToolError(f"{error}\n{link_remedy(str(error))}") from error
    return program
