"""`annotate`: writing a profile into textual IR."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_modules, checked_options
from blockfreq.driver.annotate import annotate_module
from blockfreq.driver.context import Context
from blockfreq.ir.module import Module
from blockfreq.support.errors import InvalidValueError

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def annotate(
    module: Module | Iterable[Module],
    profile: Profile | None,
    *,
    inference: str = "profi",
    functions: str | Sequence[str] = (),
) -> str:
    """Return the module's text, with only the profile metadata of `functions` changed.

    Bytes that are not UTF-8 come back as with `errors="surrogateescape"`, and line endings as
    they are, so write the result with that and `newline=""`. A profile that fits no function
    gives a warning.
    """
    context = Context(as_modules(module), checked_options(functions, profile, "llvm", inference))
    texts = context.stream(lambda each: [annotate_module(each)], is_local=True)
    text = next(texts, None)
    if text is None or next(texts, None) is not None:
        raise InvalidValueError("annotate writes one module; run it once for each file")
    context.conclude()
    if context.diagnostics.no_match is not None and not context.is_heard:
        warnings.warn(context.diagnostics.no_match, stacklevel=2)
    return text.decode("utf-8", "surrogateescape")
