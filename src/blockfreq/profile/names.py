"""The names by which profiles know functions, as LLVM's `getIRPGOFuncName` makes them.

A static function has its file first, as in `a.c;step`. Before LLVM 18, a colon stood between them.
"""

from __future__ import annotations

from typing import Final

from blockfreq.ir.demangle import short_name

UNIQUE: Final = ".__uniq."  # a hash of the source's path follows
CFI: Final = ".cfi"  # under -fsanitize=cfi, a jump table takes the function's own name


def static_names(file: str, symbol: str) -> tuple[str, str]:
    """Return the names that a static function can have, today's first."""
    return f"{file};{symbol}", f"{file}:{symbol}"


def split_name(name: str) -> tuple[str, str]:
    """Return the file and the symbol in a name. The file is "" unless the function is static."""
    # An Objective-C method, such as `-[List add:]`, has colons of its own.
    end = name.find("[") if name.endswith("]") else len(name)
    mark = name.rfind(";") if ";" in name else name.rfind(":", 0, end)
    return name[: max(mark, 0)], name[mark + 1 :]


def split_unit_hash(symbol: str) -> tuple[str, str]:
    """Return a symbol's stem, and the suffix of `-funique-internal-linkage-names` or else ""."""
    stem, mark, rest = symbol.partition(UNIQUE)
    return stem, mark + rest.partition(".")[0]


def without_build_suffixes(symbol: str) -> str:
    """Return a symbol without the hash of its source's path, and without the `.cfi` of a build."""
    return symbol.partition(UNIQUE)[0].removesuffix(CFI)


def base_name(symbol: str) -> str:
    """Return what the source calls a function, without scopes, parameters or suffixes."""
    return short_name(without_build_suffixes(symbol)).rpartition("::")[2]


def plain_symbol(name: str) -> str:
    """Return a function's name in a profile or in IR, without any file or suffix."""
    symbol = split_name(name.removeprefix("\1"))[1]
    is_old_rust = symbol.startswith("_ZN") and ".." in symbol  # which spells `::` so
    return symbol.partition(".llvm." if is_old_rust else ".")[0]
