"""The sample loader of LLVM 3.7: `SampleProfileLoader::runOnFunction` in SampleProfile.cpp.

It knows no inlined records and no suffixes, asks no function to opt in, and overwrites weights.
"""

from __future__ import annotations

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function, Module
from blockfreq.profile.measurement import Measurement
from blockfreq.profile.sample.binding import SampleBinding
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.inference.jumps import Inferred
from blockfreq.profile.sample.inference.llvm2015 import infer_llvm2015
from blockfreq.profile.sample.placement import Placement, place_samples_2015
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.sample.sites import first_line
from blockfreq.profile.sample.weights import branch_weights
from blockfreq.support.errors import InputError


class Binding2015(SampleBinding):
    def __init__(self, path: str, contents: Contents, module: Module, salvages: bool) -> None:
        if contents.has_probes or salvages:
            cause = "LLVM 3.7 knew neither pseudo-probes nor salvage; choose another --inference"
            raise InputError(path, cause)
        super().__init__(path, contents, module, salvages)
        self.needs_opt_in = False

    def measure(self, function: Function, body: Body) -> Measurement:
        record = self.contents.functions.get(self.contents.spelling.key(function.name))
        return self._measure(function, body, record)

    def _place(self, function: Function, body: Body, record: FunctionSamples) -> Placement:
        return place_samples_2015(body, record, first_line(function))

    def _infer(self, body: Body, sampled: list[int | None], head: int) -> Inferred:
        return infer_llvm2015(body.cfg, sampled, head)

    def _weigh_branches(self, measurement: Measurement, body: Body, inferred: Inferred) -> None:
        measurement.branch_weights = branch_weights(body, inferred, (Op.BR, Op.SWITCH))
