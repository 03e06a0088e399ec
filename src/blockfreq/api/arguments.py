"""Checking what callers pass to the public functions."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from blockfreq.analysis.options import INFERENCES, SOLVERS, Options
from blockfreq.driver.inputs import Inputs
from blockfreq.ir.module import Module
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


T = TypeVar("T")


def checked_options(
    functions: str | Sequence[str], profile: Profile | None, solver: str, inference: str
) -> Options:
    """Return the options that these arguments mean, or raise with what is wrong."""
    if profile is not None:
        check_profile(profile)
    check_choice("solver", solver, SOLVERS)
    check_choice("inference", inference, INFERENCES)
    return Options(as_patterns(functions), profile, solver, inference)


def check_profile(profile: object) -> None:
    from blockfreq.profile import measurement

    if not isinstance(profile, measurement.Profile):
        raise TypeError(f"expected a profile from `load_profile` or `record`, not {profile!r}")


def check_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InvalidValueError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")


def checked_top(top: int | None) -> int | None:
    if top is not None and not (isinstance(top, int) and top >= 0):
        raise InvalidValueError(f"top must be a count, or 0 or None for all, not {top!r}")
    return top


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def as_patterns(names: str | Sequence[str]) -> tuple[str, ...]:
    patterns = (names,) if isinstance(names, str) or not isinstance(names, Iterable) else names
    return tuple(_checked(name, str, "a function's name or a glob") for name in patterns)


def as_modules(modules: Module | Iterable[Module]) -> Iterable[Module]:
    if isinstance(modules, Inputs):
        return modules
    is_many = isinstance(modules, Iterable) and not isinstance(modules, Module | str | bytes)
    wanted = "a module from `load`, or those of `load_all`"
    return (_checked(module, Module, wanted) for module in (modules if is_many else [modules]))


def _checked(value: object, kind: type[T], wanted: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {wanted}, not {value!r}")
    return value


def check_min_count(min_count: object) -> None:
    if not (isinstance(min_count, int | float) and min_count >= 0):
        raise InvalidValueError(f"min_count must be a number of 0 or more, not {min_count!r}")
