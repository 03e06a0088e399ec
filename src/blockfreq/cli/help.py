"""What `--help` says of each command, and how it sorts the options that they share."""

from __future__ import annotations

from argparse import (
    Action,
    ArgumentParser,
    HelpFormatter,
    RawDescriptionHelpFormatter,
    _ArgumentGroup,
)
from functools import partial
from typing import Any, NamedTuple

OVERVIEW = """\
Shows how likely each branch is, how often each block runs, and where the
compiler's belief is wrong.

example:
  blockfreq build -- make -j8
  blockfreq run -- make test
  blockfreq check

`blockfreq COMMAND --help` gives a command's options. The exit status is 0 for
success, 1 for findings, and 2 for bad input or any other error."""


class Command(NamedTuple):
    summary: str
    operands: str
    examples: tuple[str, ...]  # the words after the command's name


# Under the headings that `blockfreq --help` gives them.
TOPICS = {
    "capture a project": {
        "build": Command(
            "run your own build with counters, and keep the IR that they fit",
            "-- COMMAND...",
            ("-- make -j8", "-- cargo build --release"),
        ),
        "run": Command(
            "run a workload on that build, and keep its counts",
            "-- COMMAND...",
            ("-- make test", "--name large -- ./server --requests 1000000"),
        ),
        "save": Command(
            "write a captured build's counts as a profile for -fprofile-use",
            "-o FILE",
            ("-o project.profdata",),
        ),
        "clean": Command(
            "remove a captured build, and each file that has counters", "", ("", "--workload old")
        ),
    },
    "see what runs": {
        "show": Command(
            "how likely each edge is and how often each block runs, and why",
            "[FILE...]",
            ("parse.ll", "-f parse --format source", "parse.c -p run.profdata --format json"),
        ),
        "hot": Command(
            "the hottest functions, loops, blocks or lines of the whole program",
            "[FILE...]",
            ("--by loop", "spin.c -p perf.data --by line"),
        ),
        "view": Command(
            "a page to explore the whole program, or a picture of one function",
            "[FILE...]",
            ("--serve", "-o page.html", "parse.ll -f parse -o parse.svg"),
        ),
        "jumps": Command(
            "which jumps a linked program really takes, and why",
            "FILE...",
            ("parse.c --run input.txt", "./parse -p callgrind.out"),
        ),
        "vector": Command(
            "how often each block of an innermost loop runs per iteration",
            "[FILE...]",
            ("kernel.c -p run.profdata",),
        ),
    },
    "find what is wrong": {
        "hints": Command(
            "how often each branch hint held, and which hints are missing",
            "[FILE...]",
            ("", "parse.c --run input.txt"),
        ),
        "check": Command(
            "bad profile data, and the hints and guesses that a run contradicts",
            "[FILE...]",
            ("", "parse.c -p run.profdata", "--baseline known.json --format sarif -o new.sarif"),
        ),
        "blame": Command(
            "which pass drops or distorts the profile",
            "[FILE...]",
            ("parse.c --run input.txt", "parse.ll --passes 'default<O2>'", "--lit test/Transforms"),
        ),
        "diff": Command(
            "what runs more or less often in one module or run than in another",
            "[OLD NEW]",
            ("before.ll after.ll", "--workload small --new-workload large"),
        ),
        "score": Command(
            "how well each of LLVM's rules predicts a real run",
            "[FILE...]",
            ("", "parse.c -p run.profdata"),
        ),
    },
    "other": {
        "record": Command(
            "build a few sources with counters, run them, and save the profile",
            "SOURCE... -o PROFILE [-- ARGS...]",
            ("main.c parse.c -o run.profdata -- input.txt",),
        ),
        "annotate": Command(
            "write a profile into textual IR, and change nothing else",
            "FILE",
            ("parse.ll -p run.profdata -o weighted.ll",),
        ),
        "completion": Command(
            "print a script for the Tab key in bash, zsh or fish",
            "SHELL",
            ("bash",),
        ),
    },
}
COMMANDS = {name: command for topic in TOPICS.values() for name, command in topic.items()}

# An option that is not here is the command's own, and is listed first.
_SECTIONS = {
    "what to read": ("--build", "--flags", "--compiler", "--function", "--machine", "--source-dir"),
    "which run": (
        *("--workload", "--new-workload", "--run", "--profile", "--new-profile"),
        *("--program", "--salvage", "--inference"),
    ),
    "which findings count": ("--ignore", "--min-cost", "--baseline", "--min-judged"),
    "output": ("--format", "--rows", "--top", "--output"),
}


class CommandParser(ArgumentParser):
    """The parser of one command. It puts each shared option into its section."""

    def __init__(self, prog: str, **_: object) -> None:
        self._sections: dict[str, _ArgumentGroup] = {}
        # Adding an option makes a formatter, which imports much to ask the terminal for its width.
        super().__init__(prog, allow_abbrev=False, formatter_class=partial(HelpFormatter, width=80))
        for title, options in _SECTIONS.items():
            self._sections |= dict.fromkeys(options, self.add_argument_group(title))

    def add_argument(self, *names: str, **settings: Any) -> Action:
        if names[-1] in self._sections:
            return self._sections[names[-1]].add_argument(*names, **settings)
        return super().add_argument(*names, **settings)

    def describe(self, command: Command) -> None:
        """Set the usage line, the summary and the examples, once all options are added."""
        examples = (f"  {self.prog} {words}".rstrip() for words in command.examples)
        summary = f"{command.summary[0].upper()}{command.summary[1:]}."
        self.usage = f"%(prog)s [OPTION...] {command.operands}".rstrip()
        self.description = "\n".join((summary, "", "examples:", *examples))
        self.formatter_class = RawDescriptionHelpFormatter


def list_commands() -> str:
    """Return each command's name and summary, under its topic."""
    lines = []
    for title, topic in TOPICS.items():
        lines += ["", f"{title}:", *(f"  {name:12}{each.summary}" for name, each in topic.items())]
    return "\n".join(lines[1:])
