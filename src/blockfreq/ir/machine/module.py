"""What the modules and functions of all machine code share."""

from __future__ import annotations

from blockfreq.ir.body import Body
from blockfreq.ir.machine.graph import MachineGraph
from blockfreq.ir.module import Function, Module
from blockfreq.support.errors import InputError


class MachineModule(Module):
    """A module whose functions are all `MachineFunction`s."""


class MachineFunction(Function):
    def read_graph(self) -> MachineGraph:
        raise NotImplementedError

    def read_body(self) -> Body:
        path = "" if self.module is None else self.module.path
        raise InputError(path, "holds machine code, and this needs the LLVM IR that it came from")
