"""One version of a module, whose functions are read and solved once, on first use."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

from blockfreq.analysis.analyze import analyze, bind
from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.changes import Comparison
from blockfreq.audit.compare.sites import Behaviour
from blockfreq.errors import InputError, InvalidValueError
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Module

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

NO_WEIGHTS = "no branch weights"
NEVER_RAN = "never ran"
ENDLESS = "has a loop that by its weights never ends"


class Version:
    def __init__(
        self, module: Module, profile: Profile | None = None, inference: str = "profi"
    ) -> None:
        self.module = module
        self._profile = profile
        self._inference = inference
        self._analyses: dict[str, Analysis] = {}
        self._behaviours: dict[str, Behaviour] = {}
        self._outlines: dict[str, Hashable] = {}

    def analysis(self, name: str) -> Analysis:
        if name not in self._analyses:
            self._analyses[name] = analyze(
                self.module[name], profile=self._profile, solver="exact", inference=self._inference
            )
        return self._analyses[name]

    def behaviour(self, name: str) -> Behaviour | None:
        if name not in self._behaviours and name in self.module:
            self._behaviours[name] = Behaviour(self.analysis(name))
        return self._behaviours.get(name)

    def require_matching_profile(self) -> None:
        """Without this, a profile of other code would pass for one in which nothing changed."""
        if self._profile is None:
            return
        binding = bind(self._profile, self.module, self._inference)
        if not any(binding.measure(f, f.read_body()).match == "matched" for f in self.module):
            raise InputError(self._profile.path, binding.explain_no_match())

    def forget(self, name: str) -> None:
        """Free a function that has been compared. It is read again if a caller has inlined it."""
        self._behaviours.pop(name, None)
        self._analyses.pop(name, None)

    def outline(self, name: str) -> Hashable:
        """Return a function's graph and weights. While they stay, no pass has done harm."""
        if name not in self._outlines:
            function = self.module[name]
            body = function.read_body()
            opcodes = body.opcode
            self._outlines[name] = (
                function.entry_count is None,
                tuple(body.cfg.first_edge),
                tuple(body.cfg.target),
                tuple(
                    body.metadata(instruction, Attachment.PROF)
                    for instruction, opcode in enumerate(opcodes)
                    if Op.BR <= opcode <= Op.INDIRECTBR or opcode == Op.SELECT
                ),
                # A select has no edges, so only its arms show that it was turned round.
                tuple(
                    tuple(arm.kind for arm in body.decode(instruction).operands[1:])
                    + tuple(arm.number for arm in body.decode(instruction).operands[1:])
                    for instruction, opcode in enumerate(opcodes)
                    if opcode == Op.SELECT
                ),
            )
        return self._outlines[name]


def compare(old: Version, new: Version, name: str, tolerance: float) -> Comparison:
    """Both versions must define the function."""
    was, now = old.behaviour(name), new.behaviour(name)
    assert was is not None
    assert now is not None
    return Comparison(was, now, (old.behaviour, new.behaviour), tolerance)


def obstacle(version: Version, name: str) -> str:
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
