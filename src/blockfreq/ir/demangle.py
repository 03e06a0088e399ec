"""C++ and Rust symbols, as their authors wrote them."""

from __future__ import annotations

# Itanium C++ and legacy Rust, Rust v0, and Microsoft C++. Apple's targets add an underscore.
_MANGLED = ("_Z", "__Z", "_R", "__R", "?")


def demangle(symbol: str, *, parameters: bool = True, return_type: bool = False) -> str:
    """Return a name such as `net::route(char const*)`. Any other symbol comes back as it is."""
    name = symbol.removeprefix("\1")  # LLVM's mark for a name that the target must not decorate
    if not (name.startswith(_MANGLED) and name.isprintable()):
        return symbol
    from multi_demangle import DemangleOptions, demangle_symbol

    plain = demangle_symbol(name, DemangleOptions(parameters=parameters, return_type=return_type))
    return symbol if plain == name else plain
