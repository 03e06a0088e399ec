"""Which of a build's flags we hand on when we compile its sources again.

We keep all that shapes the code. We leave out what would write into the user's tree, stop the
compiler early, make or apply some other profile, or hide where the sources are.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from blockfreq.support.files import resolve

Option: TypeAlias = tuple[str, ...]  # with its value, if that is another word

# An option and its value are joined by a space.
_LEFT_OUT_OF_CLANG = re.compile(
    r"""
    # Outputs, and where to stop.
    -[cSE] | -o(?!bj).+ | --output[= ].* | -- | -\#\#\# | -fsyntax-only | --precompile | --analyze
    | -emit-(llvm|ast) | -fembed-bitcode.* | -ffat-lto-objects
    # Side files.
    | -M{1,2}D? | -M[PGV] | -M[FTQJ].+ | -Wp,-M.* | -Wa,-a[cdghlmns]*=.* | -dependency-.*
    | --write-(user-)?dependencies | --?save-(temps|stats).* | --?serialize-diagnostics.*
    | -ftime-trace.* | -fproc-stat-report.* | -f(save-)?optimization-record.* | -fmodule-output.*
    | -fthin-link-bitcode=.* | -fmodules-cache-path=.* | -module-dependency-dir.*
    | -gen-(cdb-fragment-path|reproducer).* | -index-(store|unit-output)-path.* | -aux-info.*
    | -emit-(interface-stubs|merged-ifs|symbol-graph) | --symbol-graph-dir=.*
    | -fdiagnostics-format=.* | -fcrash-diagnostics.* | -dump(dir|base).*
    # Other profiles.
    | --?coverage | -f(test-coverage|coverage-m.*|profile-arcs|profile-continuous|temporal-profile)
    | -f(cs-)?profile-(instr-|sample-)?(generate|use)(=.*)? | -fprofile-generate-cold-.*
    | -fauto-profile.* | -fprofile-remapping-file=.* | -fmemory-profile-use=.*
    # Paths in debug information.
    | -fdebug-prefix-map=.* | -f(debug|file)-compilation-dir.*
    """,
    re.VERBOSE | re.DOTALL,
)
# The options of clang's front end that name a file to write, given as `-Xclang NAME -Xclang FILE`.
_FRONT_END_OUTPUT = re.compile(
    r"-(dependency-(file|dot)|MT|header-include-file|opt-record-file|serialize-diagnostic-file"
    r"|split-dwarf-output|stack-usage-file|diagnostic-log-file)"
)
_FRONT_END_JOINED_OUTPUT = re.compile(r"-(stats-file|ftime-trace|fthin-link-bitcode)=.*")
_LEFT_OUT_OF_RUSTC = re.compile(
    r"""
    -o.* | --(out-dir|emit|print|json|error-format|color|remap-path-(prefix|scope))=.*
    | -C(profile-(generate|use)|instrument-coverage|incremental|save-temps)(=.*)?
    | -Z(self-profile|dump-|coverage-options|profile-sample-use).*
    """,
    re.VERBOSE | re.DOTALL,
)
_TARGET = re.compile(r"-m(x?32|64)|(--target|-target|-arch)[= ].*")
_SEARCHED_FOLDER = re.compile(
    r"(-[LB]|-isysroot|--(?:sysroot|gcc-toolchain|gcc-install-dir)=?) ?(.+)"
)
_LINKED_TOO = re.compile(
    r"""
    -pthread | -f(no-)?(openmp|sanitize|lto).* | -fxray-instrument | -fsplit-stack | -Ofast
    | -ffast-math | --?(stdlib|rtlib|unwindlib)=.* | -static.* | -no-pie | -fuse-ld=.* | -l.+
    """,
    re.VERBOSE,
)
_PRECOMPILED_SUFFIXES = (".pch", ".gch")


def kept_by_clang(options: Iterable[Option]) -> Iterator[Option]:
    """Yield those of a build's options that clang is given again, with a few respelled."""
    rest = iter(options)
    for option in rest:
        inner = option[-1] if option[0] == "-Xclang" else ""
        if _FRONT_END_OUTPUT.fullmatch(inner):
            next(rest, None)
        elif option[0].startswith("-ffile-prefix-map="):  # `__FILE__` stays as the build has it
            yield (option[0].replace("file", "macro", 1),)
        elif re.fullmatch(r"-flto=\d+", option[0]):  # GCC's number of jobs
            yield ("-flto",)
        elif not (
            _LEFT_OUT_OF_CLANG.fullmatch(" ".join(option))
            or _FRONT_END_JOINED_OUTPUT.fullmatch(inner)
        ):
            yield option


def kept_by_rustc(options: Iterable[str]) -> list[str]:
    return [option for option in options if not _LEFT_OUT_OF_RUSTC.fullmatch(option)]


def is_linked_too(option: Option) -> bool:
    """Tell whether the link needs an option that a source was compiled with."""
    return any(
        kind.fullmatch(" ".join(option)) for kind in (_TARGET, _SEARCHED_FOLDER, _LINKED_TOO)
    )


def names_target(option: Option) -> bool:
    return _TARGET.fullmatch(" ".join(option)) is not None


def anchored(option: Option, directory: str) -> Option:
    """Return an option of the link with its folder, if it names one, found from `directory`."""
    match = _SEARCHED_FOLDER.fullmatch(" ".join(option))
    if match is None:
        return option
    folder = os.path.join(directory, match[2])
    return (match[1] + folder,) if len(option) == 1 else (match[1], folder)


def is_position_dependent(options: Iterable[Option]) -> bool:
    """Tell whether objects compiled so need `-no-pie`. The last word on it counts."""
    words = [word for word, *_ in options if re.fullmatch(r"-f(no-)?(pi[ce]|PI[CE])", word)]
    return bool(words) and words[-1].startswith("-fno-")


def language_option(option: Option) -> str | None:
    """Return the name that an option such as `-x c++` gives, or None for any other."""
    match = re.fullmatch(r"(?:-x ?|--language[= ])(.+)", " ".join(option))
    return match and match[1]


def without_precompiled_headers(
    options: Iterable[Option], directory: str, headers: dict[str, str]
) -> list[Option]:
    """Include each header in place of its precompiled form, which may be stale, or absent.

    clang also refuses one that was made by another compiler or at another `-O` level. `headers`
    gives the source of each precompiled file that the build makes. If the source of one cannot be
    told, it stays.
    """
    others, included = _split_includes(options)
    plain = [path for flag, path in included if flag == "-include"]
    paths = []
    for flag, path in included:
        if flag == "-include":
            paths.append(_header_behind(path, directory, headers))
        elif source := _source_of(resolve(directory, path), headers):
            paths.append(source)
        elif not plain:
            others.append((flag, path))
    # Given to the driver, `-include a.h` would take up an `a.h.pch` beside it.
    unique = {resolve(directory, path): path for path in paths}.values()
    return others + [("-Xclang", word) for path in unique for word in ("-include", path)]


def _split_includes(options: Iterable[Option]) -> tuple[list[Option], list[tuple[str, str]]]:
    others: list[Option] = []
    included = []
    rest = iter(options)
    for option in rest:
        if option in (("-Xclang", "-include"), ("-Xclang", "-include-pch")):
            included.append((option[1], next(rest, option)[-1]))
        elif match := re.fullmatch(
            r"-?(-include(?:-pch)?)(?: |=|(?=[\w./]))(.+)", " ".join(option)
        ):
            included.append((match[1], match[2]))
        else:
            others.append(option)
    return others, included


def _source_of(precompiled: str, headers: dict[str, str]) -> str | None:
    beside = os.path.splitext(precompiled)[0]
    return headers.get(precompiled) or (beside if os.path.isfile(beside) else None)


def _header_behind(path: str, directory: str, headers: dict[str, str]) -> str:
    """Return the header that an `-include` means.

    GCC takes `-include a.h` from an `a.h.gch`, even if the header itself lies elsewhere.
    """
    tails = tuple(os.sep + os.path.normpath(path) + suffix for suffix in _PRECOMPILED_SUFFIXES)
    sources = {source for output, source in headers.items() if output.endswith(tails)}
    is_found = os.path.isfile(os.path.join(directory, path))
    return sources.pop() if len(sources) == 1 and not is_found else path
