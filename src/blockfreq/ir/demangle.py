"""C++ and Rust symbols, as their authors wrote them."""

from __future__ import annotations

import re

# Itanium C++ and legacy Rust, Rust v0, and Microsoft C++. Apple's targets add an underscore.
_MANGLED = ("_Z", "__Z", "_R", "__R", "?")
_ABI_TAG = r"\[abi:\w+\]"  # no author wrote these, and Numba's are longer than its names
_OPERATOR = r"(^|::)operator\b(<=>|<<=?|>>=?|->\*?|[<>]=?)?"


def demangle(symbol: str, *, parameters: bool = True, return_type: bool = False) -> str:
    """Return a name such as `net::route(char const*)`. Any other symbol comes back as it is."""
    name = symbol.removeprefix("\1")  # LLVM's mark for a name that the target must not decorate
    if not (name.startswith(_MANGLED) and name.isprintable()):
        return symbol
    from multi_demangle import DemangleOptions, demangle_symbol

    plain = demangle_symbol(name, DemangleOptions(parameters=parameters, return_type=return_type))
    return symbol if plain == name else re.sub(_ABI_TAG, "", plain)


def name_with_clone(symbol: str) -> str:
    """Return a name without parameters that still tells a clone apart, as `numbers.resume`."""
    clones = re.findall(r" \[clone (?!\.llvm\.|\.__uniq\.)([^]]+)\]", demangle(symbol))
    return demangle(symbol, parameters=False) + "".join(clones)


def short_name(symbol: str) -> str:
    """Return a name such as `std::vector::push_back`, without any arguments."""
    name = demangle(symbol, parameters=False)
    return name if name == symbol else _without_arguments(name)


def is_source_name(symbol: str, name: str) -> bool:
    """Tell whether `name` is what the source calls a mangled symbol.

    As in a debugger, outer scopes, template arguments and parameters may each be left out.
    """
    spellings = source_names(symbol)
    if spellings and "(" in name:
        for signature in (demangle(symbol), demangle(symbol, return_type=True)):
            spellings += [_compact(signature), _compact(signature.removesuffix(" const"))]
    return any(spelling.endswith(_compact(name)) for spelling in spellings)


def source_names(symbol: str) -> list[str]:
    """Return a mangled symbol's `::full::name`, with its template arguments and without."""
    name = demangle(symbol, parameters=False)
    return [] if name == symbol else [_compact(name), _compact(_without_arguments(name))]


def _compact(name: str) -> str:
    """Return a name as `::name`, without spaces or ABI tags.

    Demanglers differ in their spaces, as in `> >`, and so do people.
    """
    return "::" + re.sub(_ABI_TAG, "", name).replace(" ", "").removeprefix("::")


def _without_arguments(name: str) -> str:
    """Drop template arguments. Rust's `<Type as Trait>::f` becomes `Type::f`."""
    name = name.removesuffix(" const")
    scope, operator, rest = name, "", ""
    for match in re.finditer(_OPERATOR, name):  # one may also stand in an argument, as a lambda's
        before = name[: match.start()].replace("->", "")
        if before.count("<") == before.count(">"):
            scope, operator, rest = name[: match.start()], match[0], name[match.end() :]
            break
    scope = _remove_nested(r"(?<=\w)(::)?<[^<>]*>", scope.replace("->", ""))
    scope = re.sub(r"^<(.*?)( as .*)?>", r"\1", scope)
    return scope + operator + _remove_nested(r" ?<[^<>]*>", rest)


def _remove_nested(pattern: str, text: str) -> str:
    count = 1
    while count:
        text, count = re.subn(pattern, "", text)
    return text
