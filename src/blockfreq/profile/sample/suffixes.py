"""Finding a module's functions under the suffixes that they had in the sampled program.

`-funique-internal-linkage-names`, which pseudo-probes imply, ends each static function's name with
a hash of its source's path. So LLVM loses them all when the tree moves. A profile has no paths, but
all the static functions of one file share a hash, and their names and callers tell which is ours.
"""

from __future__ import annotations

from collections import defaultdict

from blockfreq.ir.module import Module
from blockfreq.profile.names import CFI, split_unit_hash
from blockfreq.profile.sample.contents import Contents


def find_old_names(contents: Contents, module: Module) -> dict[str, str]:
    """Return the profile's name for each of the module's that differs from it only by suffixes."""
    spelling = contents.spelling
    if spelling.is_hashed or not (contents.has_unit_hashes or contents.has_cfi_names):
        return {}
    names = {spelling.function_name(function) for function in module.symbols.values()}
    names |= set(map(spelling.callee_name, module.symbols))
    unit_hashes = _old_unit_hashes(contents, names)
    old_names = {}
    for name in names - contents.copies.keys():
        stem, unit = split_unit_hash(name)
        moved = stem + unit_hashes.get(unit, unit)
        old = moved + CFI if moved + CFI in contents.copies else moved
        if old != name and old not in names and old in contents.callers:
            old_names[name] = old
    return old_names


def _old_unit_hashes(contents: Contents, names: set[str]) -> dict[str, str]:
    """Return the hash that each file of the module had, unless it is the same or unclear."""
    ours = _by_unit(names)
    theirs = _by_unit(set(contents.callers)) if ours else {}
    stems = {split_unit_hash(name)[0] for name in names}

    def is_called_from_here(unit: str) -> bool:
        """Tell whether this module calls a file's static functions, if any other file does.

        Two files can each have a static `init`, but each is called from within its own.
        """
        callers = {
            split_unit_hash(caller)
            for name in theirs[unit].values()
            for caller in contents.callers[name]
        }
        outside = {stem for stem, other in callers if other != unit}
        return not outside or not outside.isdisjoint(stems)

    old = {}
    for unit in ours.keys() - theirs.keys():
        shared = {
            other: len(theirs[other].keys() & ours[unit].keys())
            for other in theirs.keys() - ours.keys()
        }
        likely = sorted(
            (count, other)
            for other, count in shared.items()
            if 2 * count > len(theirs[other]) and (count > 2 or is_called_from_here(other))
        )
        if likely and (len(likely) == 1 or likely[-1][0] > likely[-2][0]):
            old[unit] = likely[-1][1]
    return old


def _by_unit(names: set[str]) -> dict[str, dict[str, str]]:
    """Return the names that have a file's hash, by that hash and then by their stem."""
    units: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        stem, unit = split_unit_hash(name)
        if unit:
            units[unit][stem] = name
    return dict(units)
