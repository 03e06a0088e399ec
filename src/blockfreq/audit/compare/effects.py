"""What a function does, and how often: its calls, stores and returned values, and its branches."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Final, final

from mypy_extensions import i64

from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.hashing import hash_of
from blockfreq.audit.compare.sites import (
    BRANCH,
    CALL,
    DIVISION,
    LOAD,
    RETURN,
    STORE,
    Branch,
    Site,
    calls_by_callee,
)
from blockfreq.audit.compare.values import Values, spell_constant
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Kind, Op, Type, Value
from blockfreq.ir.module import Function
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.support.errors import InputError

# Other intrinsics are arithmetic or notes to the optimiser, which come and go freely.
_ACTIVE_INTRINSICS: Final = (
    "llvm.memcpy",
    "llvm.memmove",
    "llvm.memset",
    "llvm.trap",
    "llvm.ubsantrap",
)
_MASKED_STORES: Final = (
    "llvm.masked.store",
    "llvm.masked.scatter",
    "llvm.vp.store",
    "llvm.vp.scatter",
)
_VECTOR_LENGTHS: Final = ("llvm.vscale", "llvm.experimental.get.vector.length")
_MAX_VSCALE: Final = 16.0  # the widest scalable vectors that LLVM tunes for, over the narrowest
_MAX_RETURN_STEPS: Final = 1000  # through phis and selects, for one `ret`


@final
class FunctionEffects:
    """The sites of one version of a function."""

    def __init__(
        self,
        analysis: Analysis,
        selects: Mapping[int, Sequence[int]] | None = None,
        runs: list[float] | None = None,
    ) -> None:
        """`analysis` must come from the exact solver.

        `selects` overrides the IR's weights, and `runs` the frequencies of blocks.
        """
        measurement = analysis.measurement
        self._selects = selects or ({} if measurement is None else measurement.instruction_weights)
        self.function: Function = analysis.function
        self.body: Body = analysis.body
        self.cfg = analysis.body.cfg
        self.entry_count = analysis.entry_count
        self._values = Values(analysis.body)
        self._analysis = analysis
        self._probabilities = analysis.probabilities
        self._decided = self._follow_constant_conditions()
        self._shares = analysis.shares  # by edge
        self.runs = list(analysis.frequencies.freq) if runs is None else runs  # by block
        self._loops = self.cfg.loops()
        self._reading_loops = set(range(self._loops.count))  # innermost, with no store or call
        self._vector_loops: set[int] = set()
        # Scalable vectors have a multiple of their lanes that is unknown here.
        self._may_scale_vectors = "vscale_range" in self.function.attributes
        self._classify_loops()
        self.sites: list[Site] = []  # of reachable blocks, in depth-first order
        for block in self.cfg.order().preorder:
            self._add_sites(block)
        # The sites of branches, switches and selects, by instruction.
        self.branches = {site.instruction: site for site in self.sites if site.branch is not None}
        self.calls = calls_by_callee(self.sites)
        self._values.forget_operands()

    def conjuncts(self, site: Site) -> tuple[bool, dict[int, bool]]:
        """Return the outcome of a branch that needs two conditions at once, and what each must be.

        The conditions are by fingerprint. There are none unless it tests an `and` or an `or`.
        """
        if self.body.opcode[site.instruction] not in (Op.SELECT, Op.BR) or site.is_in_callee:
            return True, {}
        return self._values.conjuncts(self._values.decode(site.instruction).operands[0])

    def tests_phi(self, site: Site) -> bool:
        """Tell whether a branch tests a phi, as it is or against a constant."""
        if self.body.opcode[site.instruction] not in (Op.BR, Op.SWITCH):
            return False
        tested = self._values.decode(site.instruction).operands[0]
        if self._values.opcode(tested) == Op.ICMP:
            tested = self._values.decode(tested.index).operands[0]
        return self._values.opcode(tested) == Op.PHI

    def resumptions(self) -> float:
        """Return how often a coroutine is resumed per entry."""
        runs = 0.0
        for site in self.branches.values():
            if self.body.opcode[site.instruction] == Op.SWITCH and site.branch is not None:
                tested = self._values.decode(site.instruction).operands[0]
                is_call = self._values.opcode(tested) == Op.CALL
                if is_call and self.body.callee_name(tested.index) == "llvm.coro.suspend":
                    runs += site.runs * site.branch.shares.get("0", 0.0)
        return runs

    def _follow_constant_conditions(self) -> set[int]:
        """Send each branch on a constant its one way, whatever its weights. Return their blocks."""
        analysis, body, cfg = self._analysis, self.body, self.cfg
        decided = set()
        for block in range(cfg.block_count):
            branch = body.terminator(block)
            if cfg.out_degree(block) < 2 or branch == NONE or body.opcode[branch] > Op.SWITCH:
                continue
            operands = self._values.decode(branch).operands
            if operands[0].kind != Kind.INTEGER:
                continue
            tested, *cases = operands
            taken = next((n for n, c in enumerate(cases, 1) if c.number == tested.number), 0)
            taken = taken if cases else int(not tested.number)
            for slot, edge in enumerate(cfg.out_edges(block)):
                analysis.probabilities.weight[edge] = float(slot == taken)
            decided.add(block)
        if decided:
            analysis.frequencies = solve_exact(cfg, analysis.probabilities)
        return decided

    def _classify_loops(self) -> None:
        loops, body = self._loops, self.body
        self._reading_loops.difference_update(list(loops.parent))
        for block in range(self.cfg.block_count):
            loop = loops.innermost[block]
            for instruction in range(body.first_instruction[block], body.terminator(block)):
                opcode = i64(body.opcode[instruction])
                if opcode == Op.EXTRACTELEMENT:
                    self._vector_loops.add(loop)
                elif opcode == Op.STORE and loop != NONE:
                    self._reading_loops.discard(loop)
                elif opcode == Op.CALL:
                    name = self._callee_name(instruction)
                    if not name.startswith("llvm."):
                        self._reading_loops.discard(loop)
                    elif name.startswith(_VECTOR_LENGTHS):
                        self._may_scale_vectors = True

    def _add_sites(self, block: i64) -> None:
        body, values = self.body, self._values
        loop = self._loops.innermost[block]
        counts_loads = loop != NONE and loop in self._reading_loops
        for instruction in range(body.first_instruction[block], body.terminator(block) + 1):
            opcode = i64(body.opcode[instruction])
            site: Site | None = None
            if opcode in (Op.CALL, Op.INVOKE, Op.CALLBR):
                site = self._call(instruction, block)
            elif opcode == Op.STORE:
                operands = values.decode(instruction).operands
                site = self._store(instruction, block, operands[0], operands[1])
            elif opcode in (Op.ATOMICRMW, Op.CMPXCHG):
                operands = values.decode(instruction).operands
                site = self._store(instruction, block, operands[1], operands[0])
            elif Op.UDIV <= opcode <= Op.SREM:
                site = self._division(instruction, block)
            elif opcode == Op.LOAD and counts_loads:
                site = self._load(instruction, block)
            elif opcode == Op.SELECT:
                site = self._select(instruction, block)
            elif opcode == Op.RET:
                self._add_returns(instruction, block)
            elif Op.BR <= opcode <= Op.INDIRECTBR:
                site = self._branch(instruction, block)
            if site is not None:
                self.sites.append(site)
            if opcode == Op.INVOKE and self._is_weighted(block):  # any other all but never unwinds
                callee = hash_of(self._callee_name(instruction))
                self.sites.append(self._terminator(block, callee, [True, False]))

    def _site(self, kind: str, instruction: i64, block: i64, fingerprint: i64) -> Site:
        location = self.body.location(instruction)
        return Site(kind, instruction, block, self.runs[block], location, fingerprint)

    def _callee_name(self, call: i64) -> str:
        callee = self._values.decode(call).callee
        return callee.text if callee is not None and callee.kind == Kind.GLOBAL else ""

    def _call(self, instruction: i64, block: i64) -> Site | None:
        call, name = self._values.decode(instruction), self._callee_name(instruction)
        is_intrinsic = name.startswith("llvm.")
        if is_intrinsic and name.startswith(_MASKED_STORES):
            store = self._store(instruction, block, call.operands[0], call.operands[1])
            store.bounds = 0.0, store.bounds[1]
            return store
        if is_intrinsic and not name.startswith(_ACTIVE_INTRINSICS):
            return None
        site = self._site(CALL, instruction, block, self._values.fingerprint_inputs(call, 2))
        site.name = name
        site.constants = tuple([spell_constant(value) for value in call.operands])
        site.is_movable = name.startswith("llvm.mem") or self._is_pure(name)
        site.prof = self.body.metadata(instruction, Attachment.PROF)
        return site

    def _is_pure(self, name: str) -> bool:
        module = self.function.module
        callee = None if module is None else module.symbols.get(name)
        if callee is None or "willreturn" not in callee.attributes:
            return False
        return any(word in callee.attributes for word in ("memory", "readnone", "readonly"))

    def _load(self, instruction: i64, block: i64) -> Site:
        return self._access(LOAD, instruction, block, self._values.decode(instruction).operands[0])

    def _access(self, kind: str, instruction: i64, block: i64, address: Value) -> Site:
        site = self._site(kind, instruction, block, self._values.fingerprint(address))
        site.name = self._values.base(address)
        site.is_movable = True
        return site

    def _store(self, instruction: i64, block: i64, value: Value, address: Value) -> Site:
        site = self._access(STORE, instruction, block, address)
        site.constants = (spell_constant(value),)
        if value.type == Type.VECTOR:
            is_shuffled = self._values.opcode(value) == Op.SHUFFLEVECTOR
            site.is_interleaved = is_shuffled or value.kind == Kind.CONSTANT
            site.lanes = max(int(value.bits), 1)
            site.runs *= site.lanes
            if self._may_scale_vectors:
                site.bounds = 1.0, _MAX_VSCALE
        elif self._is_once_per_vector(block, address):
            site.bounds = 1.0, math.inf
        return site

    def _division(self, instruction: i64, block: i64) -> Site | None:
        divisor = self._values.decode(instruction).operands[1]
        if divisor.is_constant():
            return None
        site = self._site(DIVISION, instruction, block, self._values.fingerprint(divisor))
        site.is_movable = True
        if divisor.type == Type.VECTOR:
            site.bounds = 0.0, math.inf
        return site

    def _is_once_per_vector(self, block: i64, address: Value) -> bool:
        """Tell whether a vector loop stores to a fixed address, and so for its last lane only."""
        loops = self._loops
        loop = loops.innermost[block]
        if loop == NONE or loop not in self._vector_loops:
            return False
        is_computed = address.kind == Kind.INSTRUCTION
        return not (is_computed and loops.contains(loop, self.body.block_of(address.index)))

    def _branch(self, instruction: i64, block: i64) -> Site | None:
        if self.cfg.out_degree(block) < 2 or block in self._decided:
            return None
        operands = self._values.decode(instruction).operands
        fingerprint, is_opposite = self._values.condition(operands[0])
        if self.body.opcode[instruction] == Op.BR:
            return self._terminator(block, fingerprint, [not is_opposite, is_opposite])
        outcomes: list[Hashable] = ["default", *[str(case.number) for case in operands[1:]]]
        if len(set(outcomes)) < len(outcomes):
            assert self.function.module is not None
            twice = next(case for n, case in enumerate(outcomes) if case in outcomes[:n])
            cause = f"a switch of @{self.function.name} has the case {twice} twice"
            raise InputError(self.function.module.path, cause, self.body.line(instruction))
        if len(operands) == 1:
            outcomes = [str(slot) for slot in range(self.cfg.out_degree(block))]
        return self._terminator(block, fingerprint, outcomes)

    def _is_weighted(self, block: i64) -> bool:
        return self._probabilities.weight[self.cfg.first_edge[block]] != NO_WEIGHT

    def _terminator(self, block: i64, fingerprint: i64, outcomes: list[Hashable]) -> Site:
        probabilities, loop = self._probabilities, self._loops.innermost[block]
        is_guess, is_exit = not self._is_weighted(block), False
        shares: dict[Hashable, float] = {}
        weights, total = [], 0.0
        edge = self.cfg.first_edge[block]
        for outcome in outcomes:
            weight = float(probabilities.prob[edge]) if is_guess else probabilities.weight[edge]
            weights.append(weight)
            total += weight
            shares[outcome] = self._shares[edge]
            is_exit |= loop != NONE and not self._loops.contains(loop, self.cfg.target[edge])
            edge += 1
        branch = Branch(shares, tuple(weights), total)
        branch.is_exit = is_exit
        return self._branch_site(self.body.terminator(block), block, fingerprint, branch, is_guess)

    def _select(self, instruction: i64, block: i64) -> Site | None:
        weights = self._select_weights(instruction)
        if weights is None:
            return None
        tested = self._values.decode(instruction).operands[0]
        fingerprint, is_opposite = self._values.condition(tested)
        if_true = weights[0] / sum(weights) if weights else 0.5
        shares: dict[Hashable, float] = {not is_opposite: if_true, is_opposite: 1 - if_true}
        branch = Branch(shares, tuple(map(float, weights)), float(sum(weights)))
        branch.is_select = True
        return self._branch_site(instruction, block, fingerprint, branch, not weights)

    def _branch_site(
        self, instruction: i64, block: i64, fingerprint: i64, branch: Branch, is_guess: bool
    ) -> Site:
        branch.is_guess = is_guess
        prof = self.body.metadata(instruction, Attachment.PROF) if is_guess else None
        if prof and prof[0] == "unknown":
            branch.is_unknown = True
            branch.marked_by = str(prof[1]) if len(prof) > 1 else ""
        site = self._site(BRANCH, instruction, block, fingerprint)
        site.branch = branch
        return site

    def _select_weights(self, instruction: int) -> tuple[int, ...] | None:
        """Return a select's weights, nothing if it has none, or None if it is no branch."""
        tested, value, _ = self._values.decode(instruction).operands
        is_logic = value.type == Type.INTEGER and value.bits == 1  # how IR spells && and ||
        if tested.type == Type.VECTOR or tested.is_constant() or is_logic:
            return None
        weights = self._selects.get(instruction)
        if weights is None:
            found = parse_branch_weights(self.body.metadata(instruction, Attachment.PROF))
            weights = [] if found is None else found.weights
        return tuple(weights) if len(weights) == 2 and any(weights) else ()

    def _add_returns(self, instruction: i64, block: i64) -> None:
        """Follow the returned value back through phis and selects, to each thing it can be."""
        whole = self._site(RETURN, instruction, block, 0)
        pending = [(value, whole) for value in self._values.decode(instruction).operands]
        if not pending:
            self.sites.append(whole)
        for step, (value, site) in enumerate(pending):  # which grows on the way
            inputs = self._incoming(value, site) if step < _MAX_RETURN_STEPS else []
            pending.extend(inputs)
            if not inputs:
                site.fingerprint = self._values.fingerprint(value)
                site.constants = (spell_constant(value),)
                self.sites.append(site)

    def _incoming(self, value: Value, site: Site) -> list[tuple[Value, Site]]:
        """Return the inputs of a phi or a select, if each of its runs is returned once."""
        opcode = self._values.opcode(value)
        if opcode not in (Op.PHI, Op.SELECT):
            return []
        block = self.body.block_of(value.index)
        if not site.runs or not math.isclose(site.runs, self.runs[block]):
            return []
        decoded = self._values.decode(value.index)
        if decoded.incoming is None:
            weights = self._select_weights(value.index)
            if weights is None:
                return []
            weights = weights or (1, 1)
            return [
                (operand, _by_way_of(site, value.index, site.block, site.runs * n / sum(weights)))
                for operand, n in zip(decoded.operands[1:], weights, strict=True)
            ]
        inputs = []
        for source, operand in dict(zip(decoded.incoming, decoded.operands, strict=True)).items():
            if self.cfg.order().rank[source] != NONE:
                runs = self.runs[source] * self._share(source, block)
                part = _by_way_of(site, self.body.terminator(source), source, runs)
                inputs.append((operand, part))
        return inputs

    def _share(self, source: i64, target: i64) -> float:
        """Return the part of a block's runs that goes straight on to another."""
        share = 0.0
        for edge in range(self.cfg.first_edge[source], self.cfg.first_edge[source + 1]):
            if self.cfg.target[edge] == target:
                share += self._shares[edge]
        return share


def _by_way_of(site: Site, branch: int, block: int, runs: float) -> Site:
    """Return the part of a return that comes through one side of a branch or a select."""
    part = site.with_runs(runs)
    part.block = block
    part.controlling_branches = (*site.controlling_branches, branch)
    return part
