"""Completion, in the real shells."""

import os
import select
import subprocess

import pytest

from support.tools import blockfreq, needs, run

LINES = {
    "blockfreq ho": "hot",
    "blockfreq hot --ro": "--root",
    "blockfreq show --solver ex": "exact",
    "blockfreq hot par": "parser.ll",
    "blockfreq hot -p ru": "run.profdata",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parser.ll").touch()
    (tmp_path / "run.profdata").touch()
    return tmp_path


def install(shell, folder):
    (folder / "_blockfreq").write_bytes(blockfreq("completion", shell).stdout)


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        pytest.param(("bash", "--norc"), "source ./_blockfreq", marks=needs("bash"), id="bash"),
        pytest.param(
            ("zsh", "-f"),
            "fpath=($PWD $fpath); autoload compinit; compinit -u -D",
            marks=needs("zsh"),
            id="zsh",
        ),
    ],
)
def test_pressing_tab(folder, command, setup):
    install(command[0], folder)
    keys = [setup, 'blockfreq() { echo "${@: -1}" >> completed; }', *(f"{x}\t" for x in LINES)]
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm", "PS1": "ready>"}
    with subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **streams) as shell:
        try:
            for line in [*keys, ""]:
                screen = b""
                while b"ready>" not in screen:
                    assert select.select([ours], [], [], 60)[0], screen
                    screen += os.read(ours, 4096)
                os.write(ours, f"{line}\n".encode())
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    assert (folder / "completed").read_text().split() == list(LINES.values())


@needs("fish")
def test_fish(folder):
    install("fish", folder)
    script = "; ".join(["source ./_blockfreq", *(f"complete -C '{line}'" for line in LINES)])
    offers = run("fish", "--no-config", "-c", script, cwd=folder).stdout.decode().splitlines()
    assert [offer.split("\t")[0] for offer in offers] == list(LINES.values())
