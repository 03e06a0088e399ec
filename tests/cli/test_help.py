import re
import shlex

import pytest

from blockfreq.cli.help import COMMANDS
from blockfreq.cli.main import _attach_flags, _parse


def help_of(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        _parse([*words, "--help"])
    assert stop.value.code == 0
    return capsys.readouterr().out


def test_the_overview_lists_each_command_within_80_columns(capsys):
    text = help_of(capsys)
    assert re.findall(r"(?m)^  (\w+)  ", text) == list(COMMANDS)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_gives_examples_that_parse(name, capsys):
    examples = help_of(capsys, name).partition("examples:\n")[2].partition("\n\n")[0].splitlines()
    assert examples
    for example in examples:
        _, *words = shlex.split(example.partition(" -- ")[0])
        assert _parse(_attach_flags(words)).run.__module__ == f"blockfreq.cli.{name}"


def test_shared_options_stand_in_their_sections(capsys):
    sections = dict(re.findall(r"(?ms)^(\w[\w ]+):\n(.*?)\n\n", help_of(capsys, "check")))
    assert "--min-count" in sections["options"]
    assert "--profile" in sections["which run"]
    assert "--baseline" in sections["which findings count"]
    assert "--jobs" in sections["workers"]


@pytest.mark.parametrize("words", [[], ["shwo"], ["-x", "show"]])
def test_what_is_no_command_is_refused(words, capsys):
    with pytest.raises(SystemExit) as stop:
        _parse(words)
    assert stop.value.code == 2
    assert "COMMAND" in capsys.readouterr().err
