"""From a function's name in the IR to its name in a profile.

Passes and linkers add suffixes, such as `.llvm.1234`, that differ from one build to the next.
"""

from __future__ import annotations

from typing import Final, final

from blockfreq.ir.module import Function
from blockfreq.profile.cursor import name_hash

_POLICY: Final = "sample-profile-suffix-elision-policy"
_UNIQUE: Final = ".__uniq."
_SUFFIXES: Final = (".llvm.", ".part.", _UNIQUE)  # the outermost first


def hashed(name: str) -> str:
    """Return a name as a profile of MD5 names has it, and as `llvm-profdata` prints it."""
    return str(name_hash(name))


@final
class Spelling:
    """How one profile spells names."""

    def __init__(self) -> None:
        self.is_hashed = False
        self.keeps_unique = True  # only the extensible format can say that it has no `.__uniq.`
        self._hashes: dict[str, str] = {}

    def key(self, name: str) -> str:
        """Return the key of exactly this name."""
        if not self.is_hashed:
            return name
        key = self._hashes.get(name)
        if key is None:
            key = self._hashes[name] = hashed(name)
        return key

    def callee_key(self, name: str) -> str:
        """Return the key of a function that is called or inlined: known suffixes go."""
        return self.key(self._without_known_suffixes(name) if "." in name else name)

    def function_key(self, function: Function) -> str:
        """Return the key of a function's own record: by default, all from the first dot goes."""
        name = function.name
        if "." not in name:
            return self.key(name)
        policy = function.attributes.get(_POLICY, "")
        if policy == "selected":
            return self.callee_key(name)
        return self.key(name.partition(".")[0] if policy in ("", "all") else name)

    def _without_known_suffixes(self, name: str) -> str:
        for suffix in _SUFFIXES:
            stem, found, rest = name.rpartition(suffix)
            if found and "." not in rest and not (suffix == _UNIQUE and self.keeps_unique):
                name = stem
        return name
