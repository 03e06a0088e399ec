"""A second workload, to stand beside the first."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.driver.page.catalog import Catalog
from blockfreq.program.calls import CallCosts
from blockfreq.program.totals import solve_program
from blockfreq.report.page.packing import Json, rounded
from blockfreq.support.errors import InvalidValueError

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def require_comparable(profile: Profile | None, new_profile: Profile) -> None:
    """Raise unless both count executions, in the same IR."""
    if profile is None:
        raise InvalidValueError("a new profile needs a profile to stand beside")
    for each in (profile, new_profile):
        each.require_counts("a comparison")
    if profile.description != new_profile.description:
        raise InvalidValueError(
            f"{profile.path} holds {profile.description} and {new_profile.path} holds "
            f"{new_profile.description}, which cannot stand side by side"
        )


def name_workloads(profile: Profile, new_profile: Profile) -> list[str]:
    """Return a name for each, as short as tells them apart."""
    names = ["+".join(each.workloads) for each in (profile, new_profile)]
    for pair in (list(map(os.path.basename, names)), names):
        if pair[0] != pair[1]:
            return pair
    return ["old", "new"]


class Comparison:
    """The costs of a catalog's functions by its new profile."""

    def __init__(self, catalog: Catalog, roots: Sequence[str]) -> None:
        summaries = [module.new_summary for module in catalog.modules]
        program = solve_program(summaries, roots)
        calls = CallCosts(program, summaries)
        self.total = sum(function.instructions for function in program.functions)
        self.costs: list[Json] = []  # by function
        changes = []
        for old in catalog.functions:
            number = calls.resolve(old.module, old.name)  # another copy of it may prevail there
            assert number is not None
            new = program.functions[number]
            amounts = {"cost": rounded(new.instructions), "calls": rounded(new.calls)}
            self.costs.append({**amounts, "isEstimate": new.is_estimate})
            shares = new.instructions / (self.total or 1), old.instructions / (catalog.total or 1)
            changes.append(abs(shares[0] - shares[1]))
        changed = (number for number, change in enumerate(changes) if change)
        self.most_changed = sorted(changed, key=lambda number: -changes[number])
