"""From a function's name in the IR to its name in a profile.

Passes and linkers add suffixes, such as `.llvm.1234`, that differ from one build to the next.
They go as in `FunctionSamples::getCanonicalFnName`, in LLVM 22's SampleProf.h.
"""

from __future__ import annotations

from typing import Final, final

from blockfreq.ir.module import Function
from blockfreq.profile.cursor import name_hash
from blockfreq.profile.names import UNIQUE

_POLICY: Final = "sample-profile-suffix-elision-policy"
_SUFFIXES: Final = (".llvm.", ".part.", UNIQUE)  # the outermost first


def hashed(name: str) -> str:
    """Return a name as a profile of MD5 names has it, and as `llvm-profdata` prints it."""
    return str(name_hash(name))


@final
class Spelling:
    """How one profile spells names. A key is a name as the profile has it, perhaps as an MD5."""

    def __init__(self) -> None:
        self.is_hashed = False
        self.keeps_unique = True  # only the extensible format can say that it has no `.__uniq.`
        self._old_names: dict[str, str] = {}
        self._hashes: dict[str, str] = {}

    def with_old_names(self, old_names: dict[str, str]) -> Spelling:
        """Return the spelling for a module in which these functions have had other names."""
        spelling = Spelling()
        spelling.is_hashed = self.is_hashed
        spelling.keeps_unique = self.keeps_unique
        spelling._old_names = self._old_names | old_names
        spelling._hashes = self._hashes
        return spelling

    def key(self, name: str) -> str:
        """Return the key of exactly this name."""
        if self._old_names:
            name = self._old_names.get(name, name)
        if not self.is_hashed:
            return name
        key = self._hashes.get(name)
        if key is None:
            key = self._hashes[name] = hashed(name)
        return key

    def callee_key(self, name: str) -> str:
        """Return the key of a function that is called or inlined."""
        return self.key(self.callee_name(name))

    def function_key(self, function: Function) -> str:
        """Return the key of a function's own record."""
        return self.key(self.function_name(function))

    def function_name(self, function: Function) -> str:
        """Return a function's canonical name. By default, all from the first dot goes."""
        name = function.name
        if "." not in name:
            return name
        policy = function.attributes.get(_POLICY, "")
        if policy == "selected":
            return self.callee_name(name)
        return name.partition(".")[0] if policy in ("", "all") else name

    def callee_name(self, name: str) -> str:
        """Return a name without the suffixes that LLVM knows."""
        if "." not in name:
            return name
        for suffix in _SUFFIXES:
            stem, found, rest = name.rpartition(suffix)
            if found and "." not in rest and not (suffix == UNIQUE and self.keeps_unique):
                name = stem
        return name
