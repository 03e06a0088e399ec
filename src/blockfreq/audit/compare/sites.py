"""What a function does, and how often: its calls, stores and returned values, and its choices."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Final, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.values import Values, spell_constant
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.ir.body import Attachment
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Kind, Op, Type, Value
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.support.errors import InputError

CALL: Final = "call"
STORE: Final = "store"
DIVISION: Final = "division"  # it can trap, so passes keep it under its guard as they do a store
RETURN: Final = "return"
CHOICE: Final = "choice"

# Other intrinsics are arithmetic or notes to the optimiser, which come and go freely.
_ACTIVE_INTRINSICS = ("llvm.memcpy", "llvm.memmove", "llvm.memset", "llvm.trap", "llvm.ubsantrap")
_MASKED_STORES = ("llvm.masked.store", "llvm.masked.scatter", "llvm.vp.store", "llvm.vp.scatter")
_VECTOR_LENGTHS = ("llvm.vscale", "llvm.experimental.get.vector.length")
_MAX_VSCALE = 16.0  # the widest scalable vectors that LLVM tunes for, over the narrowest
_MAX_RETURN_STEPS = 1000  # through phis and selects, for one `ret`


class Choice(NamedTuple):
    """How a branch, a switch or a select splits its runs."""

    shares: dict[Hashable, float]  # by outcome: True, False, a case's value or "default"
    weights: tuple[float, ...]  # as the IR has them, or LLVM's guess
    is_guess: bool
    is_exit: bool  # it can leave a loop
    is_select: bool


class Site(NamedTuple):
    """An instruction with an effect or a choice, or one way for a value to reach a `ret`."""

    kind: str
    instruction: int
    block: int
    runs: float  # per entry; a vector store counts once for each lane
    location: Location | None
    fingerprint: int  # of the arguments, the address, the value returned or the condition
    name: str = ""  # of the callee, or of the object stored to; empty if it is unknown
    constants: tuple[str | None, ...] = ()  # by argument, or the one value stored or returned
    lanes: int = 1
    is_movable: bool = False  # a pass may rightly hoist, sink or merge it
    doubt: tuple[float, float] = (1.0, 1.0)  # the least and most that one run can stand for
    is_blend: bool = False  # it may do the work of several stores, whatever its location says
    controlling_branches: tuple[int, ...] = ()  # choices that lie between `block` and the effect
    choice: Choice | None = None
    is_borrowed: bool = False  # it is in a callee, and `block` is that of the call


class Behaviour:
    """One version of a function. `analysis` must come from the exact solver."""

    def __init__(self, analysis: Analysis) -> None:
        self.function = analysis.function
        self.body = analysis.body
        self.cfg = analysis.body.cfg
        self.entry_count = analysis.entry_count
        self._values = Values(analysis.body)
        self._analysis = analysis
        self._decided = self._follow_constant_conditions()
        self.runs = list(analysis.frequencies.freq)  # by block

    @cached_property
    def sites(self) -> list[Site]:
        """Those of reachable blocks, in depth-first order."""
        return [site for block in self.cfg.order().preorder for site in self._sites_of(block)]

    def _follow_constant_conditions(self) -> set[int]:
        """Where a pass has proved a condition, the weights that it left say nothing any more."""
        analysis, body, cfg = self._analysis, self.body, self.cfg
        decided = set()
        for block in range(cfg.block_count):
            branch = body.terminator(block)
            if cfg.out_degree(block) < 2 or branch == NONE or body.opcode[branch] > Op.SWITCH:
                continue
            tested, *cases = self._values.decode(branch).operands
            if tested.kind != Kind.INTEGER:
                continue
            taken = next((n for n, c in enumerate(cases, 1) if c.number == tested.number), 0)
            taken = taken if cases else int(not tested.number)
            for slot, edge in enumerate(cfg.out_edges(block)):
                analysis.probabilities.weight[edge] = float(slot == taken)
            decided.add(block)
        if decided:
            analysis.frequencies = solve_exact(cfg, analysis.probabilities)
        return decided

    def _sites_of(self, block: int) -> Iterator[Site]:
        opcodes = self.body.opcode
        for instruction in self.body.instructions(block):
            opcode = opcodes[instruction]
            site = None
            if opcode in (Op.CALL, Op.INVOKE, Op.CALLBR):
                site = self._call(instruction, block)
            elif opcode == Op.STORE:
                site = self._store(instruction, block, *self._values.decode(instruction).operands)
            elif opcode in (Op.ATOMICRMW, Op.CMPXCHG):
                address, value, *_ = self._values.decode(instruction).operands
                site = self._store(instruction, block, value, address)
            elif Op.UDIV <= opcode <= Op.SREM:
                site = self._division(instruction, block)
            elif opcode == Op.SELECT:
                site = self._select(instruction, block)
            elif opcode == Op.RET:
                yield from self._returns(instruction, block)
            elif Op.BR <= opcode <= Op.INDIRECTBR:
                site = self._branch(instruction, block)
            if site is not None:
                yield site
            if opcode == Op.INVOKE and self._is_weighted(block):  # any other all but never unwinds
                yield self._fork(block, hash(self.body.callee_name(instruction)), [True, False])

    def _site(self, kind: str, instruction: int, block: int, fingerprint: int) -> Site:
        location = self.body.location(instruction)
        return Site(kind, instruction, block, self.runs[block], location, fingerprint)

    def _call(self, instruction: int, block: int) -> Site | None:
        name = self.body.callee_name(instruction)
        if name.startswith(_MASKED_STORES):
            value, address, *_ = self._values.decode(instruction).operands
            store = self._store(instruction, block, value, address)
            return store._replace(doubt=(0.0, store.doubt[1]))
        if name.startswith("llvm.") and not name.startswith(_ACTIVE_INTRINSICS):
            return None
        call = self._values.decode(instruction)
        inputs = call.operands if call.callee is None else [call.callee, *call.operands]
        module = self.function.module
        callee = None if module is None else module.symbols.get(name)
        attributes = {} if callee is None else callee.attributes
        is_pure = not attributes.keys().isdisjoint(("memory", "readnone", "readonly"))
        fingerprint = hash(tuple(self._values.fingerprint(value, 2) for value in inputs))
        return self._site(CALL, instruction, block, fingerprint)._replace(
            name=name,
            constants=tuple(map(spell_constant, call.operands)),
            is_movable=(is_pure and "willreturn" in attributes) or name.startswith("llvm.mem"),
        )

    def _store(self, instruction: int, block: int, value: Value, address: Value) -> Site:
        values = self._values
        site = self._site(STORE, instruction, block, values.fingerprint(address))._replace(
            name=values.base(address), constants=(spell_constant(value),), is_movable=True
        )
        if value.type == Type.VECTOR:
            is_blend = values.opcode(value) == Op.SHUFFLEVECTOR or value.kind == Kind.CONSTANT
            lanes = max(int(value.bits), 1)
            doubt = (1.0, _MAX_VSCALE) if self._may_scale_vectors else site.doubt
            return site._replace(
                runs=site.runs * lanes, lanes=lanes, is_blend=is_blend, doubt=doubt
            )
        if self._is_once_per_vector(block, address):
            return site._replace(doubt=(1.0, math.inf))
        return site

    def _division(self, instruction: int, block: int) -> Site | None:
        divisor = self._values.decode(instruction).operands[1]
        if divisor.is_constant():
            return None
        site = self._site(DIVISION, instruction, block, self._values.fingerprint(divisor))
        doubt = (0.0, math.inf) if divisor.type == Type.VECTOR else site.doubt
        return site._replace(is_movable=True, doubt=doubt)

    def _is_once_per_vector(self, block: int, address: Value) -> bool:
        """A vector loop stores to an address that never changes for the last of its lanes only."""
        loops = self.cfg.loops()
        loop = loops.innermost[block]
        if loop == NONE or loop not in self._vector_loops:
            return False
        is_computed = address.kind == Kind.INSTRUCTION
        return not (is_computed and loops.contains(loop, self.body.block_of(address.index)))

    @cached_property
    def _may_scale_vectors(self) -> bool:
        """A scalable vector has some multiple of its type's lanes, which only the machine knows."""
        calls = (index for index, opcode in enumerate(self.body.opcode) if opcode == Op.CALL)
        return "vscale_range" in self.function.attributes or any(
            self.body.callee_name(call).startswith(_VECTOR_LENGTHS) for call in calls
        )

    @cached_property
    def _vector_loops(self) -> set[int]:
        innermost = self.cfg.loops().innermost
        return {
            innermost[self.body.block_of(instruction)]
            for instruction, opcode in enumerate(self.body.opcode)
            if opcode == Op.EXTRACTELEMENT
        }

    def _branch(self, instruction: int, block: int) -> Site | None:
        edges = self.cfg.out_edges(block)
        if len(edges) < 2 or block in self._decided:
            return None
        tested, *cases = self._values.decode(instruction).operands
        fingerprint, is_opposite = self._values.condition(tested)
        outcomes: list[Hashable] = [not is_opposite, is_opposite]
        if self.body.opcode[instruction] != Op.BR:
            outcomes = ["default", *(str(case.number) for case in cases)]
            if len(set(outcomes)) < len(outcomes):
                assert self.function.module is not None
                twice = next(case for n, case in enumerate(outcomes) if case in outcomes[:n])
                cause = f"a switch of @{self.function.name} has the case {twice} twice"
                raise InputError(self.function.module.path, cause, self.body.line(instruction))
            outcomes = outcomes if cases else [str(slot) for slot in range(len(edges))]
        return self._fork(block, fingerprint, outcomes)

    def _is_weighted(self, block: int) -> bool:
        return self._analysis.probabilities.weight[self.cfg.first_edge[block]] != NO_WEIGHT

    def _fork(self, block: int, fingerprint: int, outcomes: list[Hashable]) -> Site:
        edges = self.cfg.out_edges(block)
        probabilities = self._analysis.probabilities
        is_guess = not self._is_weighted(block)
        weights = probabilities.prob if is_guess else probabilities.weight
        loops = self.cfg.loops()
        loop = loops.innermost[block]
        choice = Choice(
            dict(zip(outcomes, self._analysis.shares[edges.start : edges.stop], strict=True)),
            tuple(float(weights[edge]) for edge in edges),
            is_guess,
            is_exit=loop != NONE
            and not all(loops.contains(loop, self.cfg.target[edge]) for edge in edges),
            is_select=False,
        )
        site = self._site(CHOICE, self.body.terminator(block), block, fingerprint)
        return site._replace(choice=choice)

    def _select(self, instruction: int, block: int) -> Site | None:
        weights = self._select_weights(instruction)
        if weights is None:
            return None
        tested = self._values.decode(instruction).operands[0]
        fingerprint, is_opposite = self._values.condition(tested)
        if_true = weights[0] / sum(weights) if weights else 0.5
        shares: dict[Hashable, float] = {not is_opposite: if_true, is_opposite: 1 - if_true}
        choice = Choice(shares, weights, is_guess=not weights, is_exit=False, is_select=True)
        return self._site(CHOICE, instruction, block, fingerprint)._replace(choice=choice)

    def _select_weights(self, instruction: int) -> tuple[int, ...] | None:
        """Return None if the select makes no one choice, and nothing if it has no weights."""
        tested, value, _ = self._values.decode(instruction).operands
        is_logic = value.type == Type.INTEGER and value.bits == 1  # how IR spells && and ||
        if tested.type == Type.VECTOR or tested.is_constant() or is_logic:
            return None
        measurement = self._analysis.measurement
        weights = None if measurement is None else measurement.instruction_weights.get(instruction)
        if weights is None:
            found = parse_branch_weights(self.body.metadata(instruction, Attachment.PROF))
            weights = [] if found is None else found.weights
        return tuple(weights) if len(weights) == 2 and any(weights) else ()

    def _returns(self, instruction: int, block: int) -> Iterator[Site]:
        """Follow the returned value back through phis and selects, to each thing it can be."""
        whole = self._site(RETURN, instruction, block, 0)
        pending = [(value, whole) for value in self._values.decode(instruction).operands]
        if not pending:
            yield whole
        for step, (value, site) in enumerate(pending):  # which grows on the way
            ways = self._ways_to(value, site) if step < _MAX_RETURN_STEPS else []
            pending += ways
            if not ways:
                fingerprint = self._values.fingerprint(value)
                yield site._replace(fingerprint=fingerprint, constants=(spell_constant(value),))

    def _ways_to(self, value: Value, site: Site) -> list[tuple[Value, Site]]:
        """A phi or a select is split only if each of its runs is returned, once."""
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
            site = site._replace(controlling_branches=(*site.controlling_branches, value.index))
            return [
                (operand, site._replace(runs=site.runs * weight / sum(weights)))
                for operand, weight in zip(decoded.operands[1:], weights, strict=True)
            ]
        ways = []
        for source, operand in dict(zip(decoded.incoming, decoded.operands, strict=True)).items():
            edges = (edge for edge in self.cfg.out_edges(source) if self.cfg.target[edge] == block)
            runs = self.runs[source] * sum(self._analysis.shares[edge] for edge in edges)
            controlling_branches = (*site.controlling_branches, self.body.terminator(source))
            if self.cfg.order().rank[source] != NONE:
                ways.append(
                    (
                        operand,
                        site._replace(
                            block=source, runs=runs, controlling_branches=controlling_branches
                        ),
                    )
                )
        return ways
