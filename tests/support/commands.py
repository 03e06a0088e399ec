"""Running commands in this process, which is much cheaper than starting one for each."""

from typing import NamedTuple

import pytest

from blockfreq.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capfd):
    """A function from a command's arguments to its `Result`."""

    def run(*arguments):
        capfd.readouterr()
        return Result(main([str(word) for word in arguments]), *capfd.readouterr())

    return run
