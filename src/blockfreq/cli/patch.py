"""`blockfreq hints --patch` and `--try`."""

from __future__ import annotations

import os
import stat
from argparse import Namespace

from blockfreq.api.patch import DEFAULT_TOP, hint_patch, try_patch
from blockfreq.cli.inputs import compiler_flags, read_inputs
from blockfreq.cli.output import output_style, say, write_output
from blockfreq.report.patch import render_patch, summarize_patch
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import refuse_if_input
from blockfreq.toolchain.callgrind import find_valgrind

_GATE_OPTIONS = ("baseline", "ignore", "min_cost", "min_judged")


def run(arguments: Namespace) -> int:
    """Print the patch, or measure it. A patch is no finding, so the status is 0."""
    _check_options(arguments)
    given_input = _peek_input() if arguments.tries else b""
    patch = hint_patch(
        read_inputs(arguments),
        top=DEFAULT_TOP if arguments.top is None else arguments.top,
        functions=arguments.function,
        min_count=arguments.min_count,
        inference=arguments.inference,
    )
    trial = None
    if arguments.tries and patch.edits:
        refuse_if_input(arguments.output or "-")
        trial = try_patch(
            patch,
            *arguments.files,
            run=arguments.run_args,
            flags=compiler_flags(arguments),
            compiler=arguments.compiler,
            build=arguments.build,
            input=given_input,
            on_step=say,
        )
        patch = trial.patch
    is_terminal = output_style(arguments.output).width is not None
    write_output(arguments.output, render_patch(patch, trial, arguments.format, is_terminal))
    for message in summarize_patch(patch, trial):
        say(message)
    return 0


def _check_options(arguments: Namespace) -> None:
    """Refuse now what would otherwise fail only after a long run."""
    if arguments.format == "sarif":
        raise InvalidValueError("a patch has no SARIF form; choose --format text or json")
    for name in _GATE_OPTIONS:
        if vars(arguments)[name]:
            raise InvalidValueError(f"--{name.replace('_', '-')} is for findings, not for a patch")
    if arguments.tries:
        if arguments.profile or (arguments.files and arguments.run_args is None):
            raise InvalidValueError(
                "--try runs your workload, so it needs a captured build with its own runs, or "
                "sources with `--run ARGS`"
            )
        find_valgrind()


def _peek_input() -> bytes:
    """Return our standard input if it is a file, and leave it for `--run` to read too.

    A pipe or a terminal can be read only once, and may never end.
    """
    status = os.fstat(0)
    if not stat.S_ISREG(status.st_mode):
        return b""
    return os.pread(0, status.st_size, os.lseek(0, 0, os.SEEK_CUR))
