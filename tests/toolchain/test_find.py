import pytest

from blockfreq.support.errors import ToolError
from blockfreq.toolchain.find import find_tool
from blockfreq.toolchain.process import run_tool


def fake(folder, name, script):
    path = folder / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(("plain", "winner"), [(14, "clang-21"), (21, "clang"), (23, "clang")])
def test_the_newest_on_path_wins(tmp_path, monkeypatch, plain, winner):
    fake(tmp_path, "clang", f"echo clang version {plain}.0.1")
    for name in ("clang-9", "clang-21", "clang-format-30"):
        fake(tmp_path, name, "")
    (tmp_path / "clang-99").write_text("not executable")
    monkeypatch.setenv("PATH", f"{tmp_path}/absent:{tmp_path}")
    assert find_tool("clang") == str(tmp_path / winner)
    assert find_tool("clang", "clang-9") == str(tmp_path / "clang-9")


def test_a_missing_tool_names_its_flag(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match=r"cannot find opt .* name it with --opt"):
        find_tool("opt", flag="--opt")


def test_a_failure_brings_the_tools_own_words(tmp_path):
    tool = fake(tmp_path, "opt", 'echo "unknown pass $1" >&2; exit 3')
    with pytest.raises(ToolError, match=r"status 3\):\nunknown pass \$\(date\); x"):
        run_tool([tool, "$(date); x"])
