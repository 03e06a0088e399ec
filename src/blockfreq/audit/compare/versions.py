"""One version of a module, whose functions are read and solved once, on first use."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.changes import Comparison
from blockfreq.audit.compare.sites import Behaviour
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Function, Module
from blockfreq.support.errors import InputError, InvalidValueError

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

NO_WEIGHTS = "no branch weights"
NEVER_RAN = "never ran"
ENDLESS = "has a loop that by its weights never ends"

_KEYED = frozenset({Op.BR, Op.SWITCH, Op.INDIRECTBR, Op.INVOKE, Op.SELECT, Op.CALL, Op.STORE})


class StructuralKey(NamedTuple):
    """What is cheap to learn of a function, and enough to clear most passes."""

    shape: Hashable  # its graph and its weights
    effects: list[int]  # by block: how many calls and stores it has

    def covers(self, later: StructuralKey) -> bool:
        """Unrolling can leave both graph and weights as they were, but it adds work to a block."""
        return self.shape == later.shape and all(map(operator.ge, self.effects, later.effects))


class Version:
    def __init__(
        self, module: Module, profile: Profile | None = None, inference: str = "profi"
    ) -> None:
        self.module = module
        self._options = Options((), profile, "exact", inference)
        self._analyses: dict[str, Analysis] = {}
        self._behaviours: dict[str, Behaviour] = {}
        self._keys: dict[str, StructuralKey] = {}

    def analysis(self, name: str) -> Analysis:
        if name not in self._analyses:
            self._analyses[name] = analyze_function(self.module[name], self._options)
        return self._analyses[name]

    def behaviour(self, name: str) -> Behaviour | None:
        if name not in self._behaviours and name in self.module:
            self._behaviours[name] = Behaviour(self.analysis(name))
        return self._behaviours.get(name)

    def require_matching_profile(self) -> None:
        """Raise if the profile fits no function, which would look as if nothing had changed."""
        _, profile, _, inference = self._options
        if profile is not None and not profile.bind(self.module, inference).matches_any:
            raise InputError(profile.path, profile.bind(self.module, inference).explain_no_match())

    def forget(self, name: str) -> None:
        """Free a function that has been compared. It is read again if a caller has inlined it."""
        self._behaviours.pop(name, None)
        self._analyses.pop(name, None)

    def structural_key(self, name: str) -> StructuralKey:
        if name not in self._keys:
            self._keys[name] = _structural_key(self.module[name])
        return self._keys[name]


def _structural_key(function: Function) -> StructuralKey:
    body = function.read_body()
    choices: list[Hashable] = []
    effects = [0] * body.cfg.block_count
    for instruction, opcode in enumerate(body.opcode):
        if opcode not in _KEYED:
            continue
        if opcode in (Op.CALL, Op.STORE):
            effects[body.block_of(instruction)] += 1
            continue
        choices.append(body.metadata(instruction, Attachment.PROF))
        if opcode == Op.SELECT:  # it has no edges, so only its arms show that it was turned round
            choices += [(arm.kind, arm.number) for arm in body.decode(instruction).operands[1:]]
    graph = tuple(body.cfg.first_edge), tuple(body.cfg.target)
    return StructuralKey((function.entry_count is None, graph, *choices), effects)


def read_version(ir: bytes, path: str) -> Version:
    return Version(read_modules(ir, path)[0])


def compare(old: Version, new: Version, name: str, tolerance: float) -> Comparison:
    """Both versions must define the function."""
    was, now = old.behaviour(name), new.behaviour(name)
    assert was is not None
    assert now is not None
    return Comparison(was, now, (old.behaviour, new.behaviour), tolerance)


def skip_reason(version: Version, name: str) -> str:
    """Return why a version of a function is no standard to hold another to, or nothing."""
    analysis = version.analysis(name)
    if analysis.entry_count == 0:
        return NEVER_RAN
    body, weight = analysis.body, analysis.probabilities.weight
    has_choice = any(reason != Reason.UNCONDITIONAL for reason in analysis.probabilities.reason)
    if has_choice and all(w == NO_WEIGHT for w in weight) and not _has_weighted_select(body):
        return NO_WEIGHTS
    return ENDLESS if any(map(math.isinf, analysis.frequencies.freq)) else ""


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise InvalidValueError(f"the tolerance is a share from 0 to below 1, not {tolerance!r}")


def _has_weighted_select(body: Body) -> bool:
    selects = (index for index, opcode in enumerate(body.opcode) if opcode == Op.SELECT)
    return any(body.metadata(select, Attachment.PROF) for select in selects)
