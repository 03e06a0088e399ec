"""`jumps`: which jumps a linked program really takes, and why."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_modules, checked_options, checked_top
from blockfreq.audit.machine import jumps as audit
from blockfreq.driver.context import Context
from blockfreq.driver.jumps import find_taken_jumps
from blockfreq.ir.module import Module

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


class TakenJumps(audit.TakenJumps):
    """Jumps, the most often taken first.

    `taken` is their total, `by_cause` its parts, and `saved` an estimate of how many fewer a true
    profile would give. `elsewhere` is how many the run took in other code.
    """

    def __init__(self, result: audit.TakenJumps) -> None:
        self.extend(result)
        vars(self).update(vars(result))

    def __repr__(self) -> str:
        from blockfreq.report.jumps import summarize_jumps

        return summarize_jumps(self)


def jumps(
    modules: Module | Iterable[Module],
    profile: Profile | None = None,
    *,
    top: int | None = None,
    functions: str | Sequence[str] = (),
) -> TakenJumps:
    """Hold programs that have a block address map against callgrind's counts of a run.

    `profile` is callgrind's output, as `load_profile` reads it. It may be left out where the
    modules bring their own, as those of `load_all(program, run=...)` do.
    """
    options = checked_options(functions, profile, "llvm", "profi")
    context = Context(as_modules(modules), options)
    return TakenJumps(find_taken_jumps(context, checked_top(top) or None))
