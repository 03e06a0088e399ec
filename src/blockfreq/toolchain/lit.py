"""Reading the opt commands out of a lit test's `RUN:` lines. No line is run by a shell."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Container, Iterator

from blockfreq.toolchain.pipeline import Pipeline

_RUN = re.compile(r"\bRUN:(.*)")
_OPERATORS = ("|", "||", "&&", ";", "&")
_REDIRECTION = re.compile(r"(?<=\s)(?:\d?>>?|&>|<)\s*(?:&\s*\d|[^\s|;&]+)")
# These say where output goes, or need a build with assertions, and change no transformation.
_IGNORED = re.compile(
    r"-(S|f|o|disable-output|debug.*|stats.*|time-.*|print.*|pass-remarks.*|ir-dump-directory"
    r"|verify-each|info-output-file|opt-bisect-verbose|thinlto-bc|module-summary|)"
)
_LEVEL = re.compile(r"-O[0-3sz]")
_SUBSTITUTION = re.compile(r"%\{?[\w/:]+")


def read_pipelines(
    text: str, path: str, known_passes: Container[str] = ()
) -> Iterator[Pipeline | str]:
    """Yield the pipeline of each `RUN:` line that starts opt, or else why it cannot be run.

    A line may give any of `known_passes` in the old way, as a flag such as `-codegenprepare`.
    """
    folder = os.path.dirname(os.path.abspath(path))
    lines = "\n".join(found[1].strip() for found in _RUN.finditer(text))
    for line in lines.replace("\\\n", " ").splitlines():
        if not re.search(r"(?:^|\s)opt\s", line):
            continue
        reads_test = "%s" in line.partition("|")[0]
        lexer = shlex.shlex(_REDIRECTION.sub("", line), posix=True, punctuation_chars="|&;")
        lexer.whitespace_split, lexer.commenters = True, ""
        try:
            words = list(lexer)
        except ValueError:
            yield "its RUN line has an open quote"
            continue
        end = next((at for at, word in enumerate(words) if word in _OPERATORS), len(words))
        if words[0] == "not":
            yield "it expects opt to fail"
        elif words[0] != "opt" or not reads_test:
            yield "opt reads another command's output"
        else:
            arguments = [re.sub(r"%[Sp]\b", lambda _: folder, word) for word in words[1:end]]
            yield _pipeline(arguments, known_passes)


def _pipeline(arguments: list[str], known_passes: Container[str]) -> Pipeline | str:
    passes, flags = "", []
    if any(re.match(r"--?(passes|p|O[0-3sz])(=|$)", word) for word in arguments):
        known_passes = ()  # so that an option is not taken for the pass of the same name
    for word in _with_values(arguments):
        name, equals, value = re.sub("^--", "-", word).partition("=")
        if name in ("-passes", "-p") and not _SUBSTITUTION.search(value):
            passes = value
        elif _LEVEL.fullmatch(name):
            passes = f"default<{name[1:]}>"
        elif not equals and name[1:] in known_passes:
            # The old pass manager numbers no passes. The new one computes no summary unasked.
            passes = f"{passes or 'require<profile-summary>'},{name[1:]}"
        elif name.startswith("-load"):
            return "it loads a plugin"
        elif word == "%s" or _IGNORED.fullmatch(name):
            continue
        elif (unknown := _SUBSTITUTION.search(word)) is not None:
            return f"it needs lit's {unknown[0].replace('{', '')}"
        else:
            flags.append(name + equals + value)
    if not passes:
        return "its RUN line names no pass of the new pass manager"
    return Pipeline(passes, tuple(flags))


def _with_values(arguments: list[str]) -> list[str]:
    """Join each flag to a value that follows it. opt's only other word is its input, the test."""
    words: list[str] = []
    for word in arguments:
        is_open = bool(words) and words[-1].startswith("-") and "=" not in words[-1]
        if is_open and not word.startswith(("-", "%s")):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words
