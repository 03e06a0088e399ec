"""A front-end profile applied to clang's IR before any pass, as `-fprofile-instr-use` applies it.

The weights match `createProfileWeights` in clang's CodeGenPGO.cpp.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import islice

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Function, Module
from blockfreq.numeric.weights import count_scale
from blockfreq.profile.front_end.counts import derive_counts
from blockfreq.profile.front_end.increments import INCREMENT, Increments, read_increments
from blockfreq.profile.instrumented.lookup import find_records, unusable_record
from blockfreq.profile.instrumented.records import Records
from blockfreq.profile.measurement import Binding, Match, Measurement
from blockfreq.profile.stage import FRONT_END
from blockfreq.support.errors import InputError


class FrontEndBinding(Binding):
    """The counters are read from a copy of the module that has the same blocks, or from itself."""

    def __init__(self, module: Module, records: Records, path: str) -> None:
        super().__init__(module)
        self._records = records
        self._path = path
        self._file = os.path.basename(module.source_filename)
        text = None if module.origin is None else module.origin.statement_counters
        self._counted = module if text is None else read_modules(text, module.path)[0]
        if text is None and INCREMENT not in module.symbols:
            raise InputError(module.path, self._explain_wrong_stage())

    def measure(self, function: Function, body: Body) -> Measurement:
        is_apart = self._counted is not self.module
        counted = self._counted[function.name].read_body() if is_apart else body
        increments = read_increments(counted)
        if increments is None:
            cause = "clang does not count functions of system headers, or those that it writes"
            return Measurement(Match.MISSING, cause)
        records = find_records(self._records, self._file, function)
        if not records:
            return Measurement(Match.MISSING, "the profile has no record of it")
        record = next((each for each in records if each.hash == increments.hash), None)
        if record is None or len(record.counters) != increments.size:
            stale = Measurement(Match.STALE, "its statements have changed since it was profiled")
            stale.max_count = max(max(each.counters) for each in records)
            return stale
        return unusable_record(record) or _measure(body, counted, increments, record.counters)

    def explain_no_match(self) -> str:
        if any(find_records(self._records, self._file, function) for function in self.module):
            return (
                "The profile has these functions, with other statements. Give the build's compiler "
                "and flags, since macros change statements, or run the program again if its source "
                "has changed"
            )
        return f"{self._path} has none of these functions, so it seems to come from another program"

    def resembling(self, name: str, functions: Sequence[Function]) -> list[Function]:
        """Return those with the record's hash, if it has branches."""
        hashes = {record.hash for record in self._records.find(name) if len(record.counters) > 1}
        found = (
            (f, read_increments(self._counted[f.name].read_body())) for f in functions if hashes
        )
        return [function for function, counters in found if counters and counters.hash in hashes]

    def _explain_wrong_stage(self) -> str:
        if any("4core" in name or "3std" in name for name in self._records.names()):
            return f"{self._path} seems to be Rust's. {FRONT_END.rust_remedy}"
        if self.module.origin is not None:
            remedy = "Load the source with `profile=`, so that it is compiled for this profile"
        else:
            remedy = "Give the source or its compile_commands.json in place of this IR"
        return (
            f"{self._path} is a front-end profile, from -fprofile-instr-generate, whose counters "
            f"only clang can place. {remedy}. (A text profile of IR starts with `:ir`.)"
        )


def _measure(body: Body, counted: Body, increments: Increments, values: list[int]) -> Measurement:
    result = Measurement(Match.MATCHED)
    result.is_exact = True
    result.calls = result.entry_count = values[0]
    counters = {at: [values[n] for n in numbers] for at, numbers in increments.by_block.items()}
    derive_counts(counted, counters, result)
    assert result.block_counts is not None and result.edge_counts is not None
    for block in range(body.cfg.block_count):
        counts = result.edge_counts[body.cfg.first_edge[block] : body.cfg.first_edge[block + 1]]
        is_branch = len(counts) > 1 and body.opcode[body.terminator(block)] != Op.INVOKE
        if is_branch and any(counts) and block not in result.estimated:
            result.branch_weights[block] = _weights(counts)
    selects = (at for at in range(len(body.opcode)) if body.opcode[at] == Op.SELECT)
    for place, select in enumerate(islice(selects, max(increments.by_select, default=-1) + 1)):
        runs = result.block_counts[body.block_of(select)]
        if runs and place in increments.by_select:
            taken = values[increments.by_select[place]]
            counts = [taken, max(0, runs - taken)]
            result.instruction_weights[select] = [n // count_scale(max(counts)) for n in counts]
    return result


def _weights(counts: list[int]) -> list[int]:
    """Return the branch weights that clang makes of these counts.

    clang adds 1 to each count, by Laplace's rule of succession.
    """
    scale = count_scale(max(counts))
    return [count // scale + 1 for count in counts]
