"""What is known of a machine function's instructions, which are decoded only when asked for."""

from __future__ import annotations

from typing import Protocol

from blockfreq.ir.debug import Location


class Listing(Protocol):
    """Instructions are numbered in layout order. `MachineGraph` says what each answer means."""

    def text(self, instruction: int) -> str: ...
    def location(self, instruction: int) -> Location | None: ...
    def callee(self, instruction: int) -> str | None: ...
    def line(self, instruction: int) -> int | None: ...
    def address(self, instruction: int) -> int | None: ...
