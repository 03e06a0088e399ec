"""Reports on a terminal and in a pipe."""

import pytest
from rich.cells import cell_len

from blockfreq.report.terminal import Style, align
from support.terminal import COLOR, on_terminal
from support.tools import CASES, blockfreq

LONG = "a_name_that_goes_on_" * 8
SAMPLED = ("-p", CASES / "stale-samples.fresh.prof")


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    text = (CASES / "stale-samples.ll").read_text().replace("pick.c", f"{LONG}.c")
    text += (CASES / "server-loop.ll").read_text().replace("!0", "!100")
    (folder / "wide.ll").write_text(text.replace("work", LONG).replace("no_exit", LONG))
    (folder / f"{LONG}.c").write_text(f"// {'漢字' * 90}\n" * 20)
    return folder / "wide.ll"


@pytest.mark.parametrize(
    "command",
    [
        ("show", *SAMPLED),
        ("show", "--format", "source", *SAMPLED),
        ("hot", "--by=loop"),
        ("vector",),
    ],
)
def test_a_terminal_is_never_overrun_and_a_pipe_loses_nothing(wide, command):
    screen = on_terminal(80, *command, wide)
    assert COLOR.search(screen)
    assert max(map(cell_len, COLOR.sub("", screen).splitlines())) <= 80
    piped = blockfreq(*command, wide, env={"COLUMNS": "40", "FORCE_COLOR": ""}).stdout.decode()
    assert LONG in piped and "\x1b" not in piped and "…" not in piped


def test_a_narrow_listing_keeps_its_source(wide):
    screen = COLOR.sub("", on_terminal(36, "show", "--format=source", "-f", "f", *SAMPLED, wide))
    assert "// 漢字漢字" in screen
    assert max(map(cell_len, screen[screen.index("  line") :].splitlines()[:8])) <= 36


def test_llvms_format_is_raw_except_on_a_terminal(tmp_path):
    (tmp_path / "f.ll").write_text('define void @"\\1B[2J"() {\nret void\n}\n')
    command = ("show", "--format=llvm", tmp_path / "f.ll")
    assert b"\x1b[2J" in blockfreq(*command).stdout
    screen = on_terminal(80, *command)
    assert "\x1b" not in screen and "\\x1b[2J" in screen


def test_findings_are_wrapped_and_lose_no_word():
    command = ("check", CASES / "stale-samples.ll", "-p", CASES / "stale-samples.stale.prof")
    screen = COLOR.sub("", on_terminal(100, *command))
    piped = blockfreq(*command, check=False).stdout.decode()
    assert max(map(len, screen.splitlines())) <= 100 < max(map(len, piped.splitlines()))
    assert screen.split() == piped.split()


def test_no_color_changes_nothing_else(wide):
    plain = on_terminal(100, "show", wide, NO_COLOR="1")
    assert "\x1b" not in plain and plain == COLOR.sub("", on_terminal(100, "show", wide))


def test_a_named_output_is_plain_and_a_pager_can_have_color(wide, tmp_path):
    assert on_terminal(40, "hot", wide, "-o", tmp_path / "out") == ""
    forced = blockfreq("hot", wide, env={"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm"})
    assert b"\x1b" in forced.stdout
    assert (tmp_path / "out").read_text() == COLOR.sub("", forced.stdout.decode())


def test_text_is_shortened_before_columns_go_and_numbers_are_whole():
    rows = [
        ["name", "count", "spare"],
        ["abcdefghijklmnopqrstuvwxyz", "1,234,567,890,123,456", "x"],
    ]
    assert [align(rows, "<><", Style(width), spare=[2])[1] for width in (60, 46, 40, 10)] == [
        "abcdefghijklmnopqrstuvwxyz  1,234,567,890,123,456  x",
        "abcde…qrstuvwxyz  1,234,567,890,123,456  x",
        "abcde…pqrstuvwxyz  1,234,567,890,123,456",
        "abcd…rstuvwxyz  1,234,567,890,123,456",
    ]
