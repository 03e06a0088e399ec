"""`hints`: every branch hint as it was written, with a verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_modules, check_min_count, checked_options
from blockfreq.audit.check.audit import MIN_COUNT
from blockfreq.audit.hints.records import Hints
from blockfreq.driver.audits import hints_of_program
from blockfreq.driver.context import Context
from blockfreq.ir.module import Module

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def hints(
    module: Module | Iterable[Module],
    profile: Profile | None = None,
    *,
    functions: str | Sequence[str] = (),
    min_count: float = MIN_COUNT,
    inference: str = "profi",
) -> Hints:
    """Return every hint in the source with how often it ran and held, the worst first.

    A hint that ran fewer than `min_count` times is never called wrong. Without a `profile`, only
    the lost hints get a verdict. The result also has the `missing` hints, and the `findings` that
    `gate` takes. `functions` are names or globs.
    """
    check_min_count(min_count)
    options = checked_options(functions, profile, "llvm", inference)
    return hints_of_program(Context(as_modules(module), options), min_count)
