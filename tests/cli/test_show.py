"""`blockfreq show`, run as a user runs it."""

import json
import os
import subprocess
import sys

import pytest

import blockfreq as bf
from support.random_ir import random_module
from support.tools import CASES, ROOT, blockfreq, needs, opt_printout


def chain(blocks):
    links = "".join(f"b{n}: br label %b{n + 1}\n" for n in range(blocks))
    return f"define void @f() {{\n{links}b{blocks}: unreachable }}".encode()


def test_table():
    assert blockfreq("show", CASES / "unnamed-blocks.ll").stdout.decode() == (
        "f\n"
        "  block  frequency  edge to  probability  reason\n"
        "  1              1  4              5.00%  metadata\n"
        "                    3             10.00%  metadata\n"
        "                    3             30.00%  metadata\n"
        "                    3             50.00%  metadata\n"
        "                    2              5.00%  metadata\n"
        "  2           0.05  4            100.00%  unconditional\n"
        "  3            0.9  4            100.00%  unconditional\n"
        "  4              1\n"
    )


def test_json():
    report = json.loads(blockfreq("show", "--format=json", CASES / "unnamed-blocks.ll").stdout)
    assert report["schema"] == 1
    blocks = report["functions"][0]["blocks"]
    assert [(b["id"], b["name"]) for b in blocks] == [(0, "1"), (1, "2"), (2, "3"), (3, "4")]
    assert [b["frequency"] for b in blocks] == pytest.approx([1, 0.05, 0.9, 1])
    edge = blocks[0]["edges"][3]
    assert (edge["target"], edge["numerator"], edge["reason"]) == ("3", 2**30, "metadata")


def test_json_has_the_solvers_float_where_the_integers_are_clamped():
    report = json.loads(blockfreq("show", "--format=json", CASES / "wide-spread.ll").stdout)
    frequency = {b["name"]: b["frequency"] for b in report["functions"][0]["blocks"]}
    assert (frequency["l1"], frequency["quarter"]) == pytest.approx((2**20, 0.25))


@needs("opt-22")
def test_llvm_format_from_standard_input():
    path = CASES / "server-loop.ll"
    shown = blockfreq("show", "--format=llvm", "-", input=path.read_bytes())
    assert (shown.stdout, shown.stderr) == (opt_printout(path), b"")


@pytest.mark.parametrize(
    ("patterns", "names"), [(["no_exit"], ["no_exit"]), (["*_exit"], ["fatal_exit", "no_exit"])]
)
def test_function_takes_a_name_or_a_glob(patterns, names):
    shown = blockfreq("show", CASES / "server-loop.ll", "--format=json", "--function", *patterns)
    assert [function["name"] for function in json.loads(shown.stdout)["functions"]] == names


def test_a_function_that_is_not_there_is_an_error():
    shown = blockfreq("show", CASES / "server-loop.ll", "--function=main", check=False)
    assert shown.returncode == 2
    assert b"matches 'main'" in shown.stderr


@pytest.mark.parametrize(
    ("weights", "cause"),
    [("i32 1, i32 2, i32 3", b"3 weights for 2 successors"), ("i32 0, i32 0", b"all zero")],
)
def test_ignored_weights_get_a_warning(weights, cause):
    text = f"""define void @f(i1 %c) {{
        br i1 %c, label %a, label %b, !prof !{{!"branch_weights", {weights}}}
        a: ret void b: ret void }}"""
    shown = blockfreq("show", "-", input=text.encode())
    assert shown.stdout.count(b"50.00%") == 2
    assert b"warning: <stdin>:2:" in shown.stderr
    assert cause in shown.stderr


def test_bad_input_exits_2_and_keeps_the_old_output(tmp_path):
    source, output = tmp_path / "caf\u00e9 bad.txt", tmp_path / "out.json"
    source.write_text("define void @ok() { ret void }\ndefine void @f() { br label %gone }\n")
    output.write_text("before")
    shown = blockfreq("show", source, "--format=json", "-o", output, check=False)
    assert shown.returncode == 2
    assert f"{source}:2: label '%gone' is never defined" in shown.stderr.decode()
    assert b"Traceback" not in shown.stderr
    assert output.read_text() == "before"
    assert sorted(tmp_path.iterdir()) == [source, output]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_named():
    shown = blockfreq("show", CASES / "server-loop.ll", "-o", "/dev/full", check=False)
    assert shown.returncode == 2
    assert b"No space left" in shown.stderr


def test_a_closed_pipe_ends_quietly(tmp_path):
    path = tmp_path / "long.ll"
    path.write_bytes(chain(5000))
    command = [sys.executable, "-m", "blockfreq", "show", "--format=llvm", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_a_deep_graph_needs_no_deep_stack():
    analysis = bf.analyze(bf.load(chain(100_000))["f"])
    assert analysis["b100000"].frequency == 1
    assert analysis["b100000"].dominator.name == "b99999"


def test_terminal_escapes_stay_text():
    text = b'define void @"\\1B[31m"() { "a\\0Ab\\FF": ret void }'
    lines = blockfreq("show", "-", input=text).stdout.decode().splitlines()
    assert (lines[0], lines[2].split()[0]) == ("\\x1b[31m", "a\\nb\\xff")


@pytest.mark.parametrize("solver", ["llvm", "exact", "llvm2014"])
def test_the_compiled_and_interpreted_builds_agree(tmp_path, solver):
    if b"(compiled)" not in blockfreq("--version").stdout:
        pytest.skip("needs the compiled build, as installed by pip")
    interpreted = {"PYTHONPATH": str(ROOT / "src")}
    assert b"(interpreted)" in blockfreq("--version", env=interpreted).stdout
    path = tmp_path / "random.ll"
    path.write_text(random_module(5, 150, 30))
    for format in ("llvm", "json"):
        arguments = ["show", path, *CASES.glob("*.ll"), "--solver", solver, "--format", format]
        assert blockfreq(*arguments).stdout == blockfreq(*arguments, env=interpreted).stdout


def test_files_may_stand_on_both_sides_of_an_option():
    shown = blockfreq("show", CASES / "hint-flip.ll", "--format=json", CASES / "unnamed-blocks.ll")
    assert [function["name"] for function in json.loads(shown.stdout)["functions"]] == ["pick", "f"]


def test_a_small_run_imports_nothing_slow():
    result = blockfreq("show", CASES / "server-loop.ll", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert "argparse" in imported
    assert imported.isdisjoint(["locale", "shutil", "json", "dataclasses", "rich", "subprocess"])
    assert imported.isdisjoint(["struct", "atexit", "threading", "pathlib"])


@pytest.mark.parametrize("suffix", [".c", ".json", ".bc", ".profdata", ""])
def test_content_beats_a_misleading_suffix(tmp_path, suffix):
    path = tmp_path / f"ir{suffix}"
    path.write_bytes((CASES / "unnamed-blocks.ll").read_bytes())
    assert bf.analyze(bf.load(path)["f"])["3"].frequency == pytest.approx(0.9)
