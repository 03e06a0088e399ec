"""The names by which profiles know functions, as LLVM's `getIRPGOFuncName` makes them.

A static function has its file first, as in `a.c;step`. Before LLVM 18, a colon stood between them.
"""

from __future__ import annotations


def static_names(file: str, symbol: str) -> tuple[str, str]:
    """Return the names that a static function can have, today's first."""
    return f"{file};{symbol}", f"{file}:{symbol}"


def split_name(name: str) -> tuple[str, str]:
    """Return the file and the symbol in a name. The file is "" unless the function is static."""
    # An Objective-C method, such as `-[List add:]`, has colons of its own.
    end = name.find("[") if name.endswith("]") else len(name)
    mark = name.rfind(";") if ";" in name else name.rfind(":", 0, end)
    return name[: max(mark, 0)], name[mark + 1 :]
