"""What a function does, and how often: its calls, stores and returned values, and its branches."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.values import Values, spell_constant
from blockfreq.frequency.exact import solve_exact
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.ir.body import Attachment, Metadata
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Kind, Op, Type, Value
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.support.errors import InputError

CALL: Final = "call"
STORE: Final = "store"
DIVISION: Final = "division"  # it can trap, so passes keep it under its guard as they do a store
RETURN: Final = "return"
BRANCH: Final = "branch"  # or a switch or a select
LOAD: Final = "load"  # only in a loop with no other effect, whose trips nothing else would show

# Other intrinsics are arithmetic or notes to the optimiser, which come and go freely.
_ACTIVE_INTRINSICS = ("llvm.memcpy", "llvm.memmove", "llvm.memset", "llvm.trap", "llvm.ubsantrap")
_MASKED_STORES = ("llvm.masked.store", "llvm.masked.scatter", "llvm.vp.store", "llvm.vp.scatter")
_VECTOR_LENGTHS = ("llvm.vscale", "llvm.experimental.get.vector.length")
_MAX_VSCALE = 16.0  # the widest scalable vectors that LLVM tunes for, over the narrowest
_MAX_RETURN_STEPS = 1000  # through phis and selects, for one `ret`


class Branch(NamedTuple):
    """How a branch, a switch or a select splits its runs."""

    shares: dict[Hashable, float]  # by outcome: True, False, a case's value or "default"
    weights: tuple[float, ...]  # as the IR has them, or LLVM's guess
    is_guess: bool
    is_exit: bool  # it can leave a loop
    is_select: bool
    total: float  # of `weights`
    is_unknown: bool  # a pass has marked it `!"unknown"`, to say that it cannot know the weights


class Site(NamedTuple):
    """An instruction with an effect or a branch, or one path for a value to reach a `ret`."""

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
    bounds: tuple[float, float] = (1.0, 1.0)  # the least and most that one run can stand for
    is_interleaved: bool = False  # it may do the work of several stores, whatever its location says
    controlling_branches: tuple[int, ...] = ()  # branches that lie between `block` and the effect
    branch: Branch | None = None
    is_in_callee: bool = False  # it is in a callee, and `block` is that of the call
    prof: Metadata | None = None  # of a call

    @property
    def key(self) -> Hashable:
        """What tells it from the function's other sites, whatever the weights are."""
        return self.kind, self.instruction, self.block, self.controlling_branches, self.fingerprint


class FunctionEffects:
    """The sites of one version of a function."""

    def __init__(
        self, analysis: Analysis, selects: Mapping[int, Sequence[int]] | None = None
    ) -> None:
        """`analysis` must come from the exact solver. `selects` overrides the IR's weights."""
        measurement = analysis.measurement
        self._selects = selects or ({} if measurement is None else measurement.instruction_weights)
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
        """The sites of reachable blocks, in depth-first order."""
        return [site for block in self.cfg.order().preorder for site in self._sites_of(block)]

    @cached_property
    def branches(self) -> dict[int, Site]:
        """The sites of branches, switches and selects, by instruction."""
        return {site.instruction: site for site in self.sites if site.kind == BRANCH}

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
            elif opcode == Op.LOAD and self.cfg.loops().innermost[block] in self._reading_loops:
                site = self._load(instruction, block)
            elif opcode == Op.SELECT:
                site = self._select(instruction, block)
            elif opcode == Op.RET:
                yield from self._returns(instruction, block)
            elif Op.BR <= opcode <= Op.INDIRECTBR:
                site = self._branch(instruction, block)
            if site is not None:
                yield site
            if opcode == Op.INVOKE and self._is_weighted(block):  # any other all but never unwinds
                yield self._terminator(
                    block, hash(self.body.callee_name(instruction)), [True, False]
                )

    def _site(self, kind: str, instruction: int, block: int, fingerprint: int) -> Site:
        location = self.body.location(instruction)
        return Site(kind, instruction, block, self.runs[block], location, fingerprint)

    def _call(self, instruction: int, block: int) -> Site | None:
        name = self.body.callee_name(instruction)
        if name.startswith(_MASKED_STORES):
            value, address, *_ = self._values.decode(instruction).operands
            store = self._store(instruction, block, value, address)
            return store._replace(bounds=(0.0, store.bounds[1]))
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
            prof=self.body.metadata(instruction, Attachment.PROF),
        )

    def _load(self, instruction: int, block: int) -> Site:
        address = self._values.decode(instruction).operands[0]
        site = self._site(LOAD, instruction, block, self._values.fingerprint(address))
        return site._replace(name=self._values.base(address), is_movable=True)

    @cached_property
    def _reading_loops(self) -> set[int]:
        """The innermost loops that neither store nor call."""
        loops, body = self.cfg.loops(), self.body
        found = set(range(loops.count)).difference(loops.parent)
        for block in range(self.cfg.block_count):
            if loops.innermost[block] in found and any(
                body.opcode[at] == Op.STORE
                or (body.opcode[at] == Op.CALL and not body.callee_name(at).startswith("llvm."))
                for at in body.instructions(block)
            ):
                found.remove(loops.innermost[block])
        return found

    def _store(self, instruction: int, block: int, value: Value, address: Value) -> Site:
        values = self._values
        site = self._site(STORE, instruction, block, values.fingerprint(address))._replace(
            name=values.base(address), constants=(spell_constant(value),), is_movable=True
        )
        if value.type == Type.VECTOR:
            is_interleaved = values.opcode(value) == Op.SHUFFLEVECTOR or value.kind == Kind.CONSTANT
            lanes = max(int(value.bits), 1)
            bounds = (1.0, _MAX_VSCALE) if self._may_scale_vectors else site.bounds
            return site._replace(
                runs=site.runs * lanes, lanes=lanes, is_interleaved=is_interleaved, bounds=bounds
            )
        if self._is_once_per_vector(block, address):
            return site._replace(bounds=(1.0, math.inf))
        return site

    def _division(self, instruction: int, block: int) -> Site | None:
        divisor = self._values.decode(instruction).operands[1]
        if divisor.is_constant():
            return None
        site = self._site(DIVISION, instruction, block, self._values.fingerprint(divisor))
        bounds = (0.0, math.inf) if divisor.type == Type.VECTOR else site.bounds
        return site._replace(is_movable=True, bounds=bounds)

    def _is_once_per_vector(self, block: int, address: Value) -> bool:
        """Tell whether a vector loop stores to a fixed address, and so for its last lane only."""
        loops = self.cfg.loops()
        loop = loops.innermost[block]
        if loop == NONE or loop not in self._vector_loops:
            return False
        is_computed = address.kind == Kind.INSTRUCTION
        return not (is_computed and loops.contains(loop, self.body.block_of(address.index)))

    @cached_property
    def _may_scale_vectors(self) -> bool:
        """Whether vectors may be scalable, with a multiple of their lanes that is unknown here."""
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
        return self._terminator(block, fingerprint, outcomes)

    def _is_unknown(self, instruction: int) -> bool:
        return (self.body.metadata(instruction, Attachment.PROF) or ())[:1] == ("unknown",)

    def _is_weighted(self, block: int) -> bool:
        return self._analysis.probabilities.weight[self.cfg.first_edge[block]] != NO_WEIGHT

    def _terminator(self, block: int, fingerprint: int, outcomes: list[Hashable]) -> Site:
        edges = self.cfg.out_edges(block)
        probabilities = self._analysis.probabilities
        is_guess = not self._is_weighted(block)
        given = probabilities.prob if is_guess else probabilities.weight
        weights = tuple(float(given[edge]) for edge in edges)
        loops = self.cfg.loops()
        loop = loops.innermost[block]
        branch = Branch(
            dict(zip(outcomes, self._analysis.shares[edges.start : edges.stop], strict=True)),
            weights,
            is_guess,
            is_exit=loop != NONE
            and not all(loops.contains(loop, self.cfg.target[edge]) for edge in edges),
            is_select=False,
            total=sum(weights),
            is_unknown=is_guess and self._is_unknown(self.body.terminator(block)),
        )
        site = self._site(BRANCH, self.body.terminator(block), block, fingerprint)
        return site._replace(branch=branch)

    def _select(self, instruction: int, block: int) -> Site | None:
        weights = self._select_weights(instruction)
        if weights is None:
            return None
        tested = self._values.decode(instruction).operands[0]
        fingerprint, is_opposite = self._values.condition(tested)
        if_true = weights[0] / sum(weights) if weights else 0.5
        shares: dict[Hashable, float] = {not is_opposite: if_true, is_opposite: 1 - if_true}
        is_unknown = not weights and self._is_unknown(instruction)
        branch = Branch(shares, weights, not weights, False, True, sum(weights), is_unknown)
        return self._site(BRANCH, instruction, block, fingerprint)._replace(branch=branch)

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

    def _returns(self, instruction: int, block: int) -> Iterator[Site]:
        """Follow the returned value back through phis and selects, to each thing it can be."""
        whole = self._site(RETURN, instruction, block, 0)
        pending = [(value, whole) for value in self._values.decode(instruction).operands]
        if not pending:
            yield whole
        for step, (value, site) in enumerate(pending):  # which grows on the way
            inputs = self._incoming(value, site) if step < _MAX_RETURN_STEPS else []
            pending += inputs
            if not inputs:
                fingerprint = self._values.fingerprint(value)
                yield site._replace(fingerprint=fingerprint, constants=(spell_constant(value),))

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
            site = site._replace(controlling_branches=(*site.controlling_branches, value.index))
            return [
                (operand, site._replace(runs=site.runs * weight / sum(weights)))
                for operand, weight in zip(decoded.operands[1:], weights, strict=True)
            ]
        inputs = []
        for source, operand in dict(zip(decoded.incoming, decoded.operands, strict=True)).items():
            edges = (edge for edge in self.cfg.out_edges(source) if self.cfg.target[edge] == block)
            runs = self.runs[source] * sum(self._analysis.shares[edge] for edge in edges)
            controlling_branches = (*site.controlling_branches, self.body.terminator(source))
            if self.cfg.order().rank[source] != NONE:
                inputs.append(
                    (
                        operand,
                        site._replace(
                            block=source, runs=runs, controlling_branches=controlling_branches
                        ),
                    )
                )
        return inputs
