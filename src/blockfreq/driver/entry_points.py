"""Telling which of a project's programs a profile comes from, when nothing says what is linked.

A compilation database or a folder of objects often holds several programs. An instrumented profile
has a record for every function of the programs that ran, called or not, and none for the others.
`main` alone does not tell, since every program has one, and two may even have the same hash.
"""

from __future__ import annotations

from blockfreq.analysis.options import Options
from blockfreq.ir.module import LOCAL_LINKAGES, Module


def program_ran(module: Module, options: Options) -> bool | None:
    """Return whether the profile comes from the program whose `main` this module defines.

    Return None if it defines none, or if the profile is not the way to tell.
    """
    profile = options.profile
    if profile is None or not profile.is_exact or "main" not in module:
        return None
    if module.origin is not None and module.origin.programs:
        return None  # a captured build knows what is linked, and has counts for each program
    binding = profile.bind(module, options.inference)
    # An inline function says nothing, since another program's copy has the same record.
    own = [f for f in module if f.name != "main" and f.linkage in ("external", *LOCAL_LINKAGES)]
    if own:
        return any(binding.read_and_measure(f)[1].match != "missing" for f in own)
    return binding.read_and_measure(module["main"])[1].match == "matched"
