"""The syntax of clang's and rustc's command lines: files of flags, and which words are values.

A build's wrapper imports this once for each compilation, so it imports nothing that takes time.
"""

from __future__ import annotations

import os

# The options of clang and GCC whose value is the next word.
_CLANG_SEPARATE = frozenset(
    """
    -o --output -x --language -D --define-macro -U --undefine-macro -I --include-directory -F -A
    -include --include -include-pch -imacros --imacros -isystem -isystem-after -cxx-isystem -iquote
    -idirafter -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -iframework -imultilib
    -iframeworkwithsysroot -stdlib++-isystem -isysroot --sysroot -ivfsoverlay -vfsoverlay
    -MF -MT -MQ -MJ -dependency-file -dependency-dot -module-dependency-dir -gen-cdb-fragment-path
    -serialize-diagnostics --serialize-diagnostics -dumpdir -dumpbase -dumpbase-ext -aux-info
    -index-store-path -index-unit-output-path -fdebug-compilation-dir -fmodules-user-build-path
    -target -arch -darwin-target-variant -meabi -mthread-model -G -B --prefix -resource-dir
    -ccc-install-dir -ccc-gcc-name -working-directory --config --param --std -specs -wrapper
    -Xclang -Xclangas -Xpreprocessor -Xassembler -Xanalyzer -Xlinker -Xopenmp-target -mllvm
    -Xcuda-ptxas -Xcuda-fatbinary -L --library-directory -l -T -u -e -z -rpath -framework
    -weak_framework -install_name -compatibility_version -current_version -undefined -force_load
    -bundle_loader -exported_symbols_list -filelist
    """.split()  # noqa: SIM905
)
_RUST_SEPARATE_SHORT = frozenset(["-C", "-Z", "-L", "-l", "-o", "-A", "-W", "-D", "-F"])
_RUST_SEPARATE_LONG = frozenset(
    """
    --cfg --check-cfg --crate-type --crate-name --edition --emit --print --out-dir --explain
    --target --allow --warn --force-warn --deny --forbid --cap-lints --codegen --extern --sysroot
    --error-format --json --color --diagnostic-width --remap-path-prefix --remap-path-scope
    """.split()  # noqa: SIM905
)


def clang_options(words: list[str]) -> list[tuple[str, ...]]:
    """Group each option with its value, if that is another word. An input is a group of one.

    >>> clang_options(["-o", "a.c", "-Ib", "a.c"])
    [('-o', 'a.c'), ('-Ib',), ('a.c',)]
    """
    options: list[tuple[str, ...]] = []
    rest = iter(words)
    for word in rest:
        has_value = word in _CLANG_SEPARATE or word.startswith("-Xarch_")
        value = next(rest, None) if has_value else None
        options.append((word,) if value is None else (word, value))
    return options


def is_input(option: tuple[str, ...]) -> bool:
    """Tell whether a group of `clang_options` names a file to compile or link. `-` is one."""
    return option[0] == "-" or not option[0].startswith("-")


def rust_options(words: list[str], directory: str) -> list[str]:
    """Return one word for each option, in one spelling, with each `@FILE` read.

    >>> rust_options(["--codegen", "opt_level=1", "--emit", "link", "a.rs"], ".")
    ['-Copt-level=1', '--emit=link', 'a.rs']
    """
    options = []
    rest = (line for word in words for line in _rust_flag_file(word, directory))
    for word in rest:
        if word in _RUST_SEPARATE_SHORT:
            word += next(rest, "")
        elif word in _RUST_SEPARATE_LONG:
            word += "=" + next(rest, "")
        if word.startswith("--codegen="):
            word = "-C" + word.removeprefix("--codegen=")
        if word.startswith(("-C", "-Z")):
            name, equals, value = word.partition("=")
            word = name.replace("_", "-") + equals + value
        options.append(word)
    return options


def expand_flag_files(words: list[str], directory: str) -> list[str]:
    """Put the words of each of clang's `@FILE`s in its place. One that is missing stays."""
    if not any(word.startswith("@") for word in words):
        return words
    import shlex

    from blockfreq.support.errors import InputError
    from blockfreq.support.limits import MAX_FLAG_FILES

    expanded = []
    waiting = words[::-1]
    files_read = 0
    while waiting:
        word = waiting.pop()
        path = _flag_file(word, directory)
        if path is None:
            expanded.append(word)
            continue
        files_read += 1
        if files_read > MAX_FLAG_FILES:
            raise InputError(path, f"one command may read at most {MAX_FLAG_FILES} files of flags")
        try:
            waiting += reversed(shlex.split(_read_text(path)))
        except ValueError as error:
            raise InputError(path, f"cannot be split into flags: {error}") from error
    return expanded


def _rust_flag_file(word: str, directory: str) -> list[str]:
    """rustc's files have one word on each line, and do not nest."""
    path = _flag_file(word, directory)
    return [word] if path is None else _read_text(path).splitlines()


def _flag_file(word: str, directory: str) -> str | None:
    path = os.path.join(directory, word[1:])
    return path if word.startswith("@") and os.path.isfile(path) else None


def _read_text(path: str) -> str:
    from blockfreq.support.files import read_bytes

    return read_bytes(path).decode("utf-8-sig", "surrogateescape")
