"""The solvers on whole files: our own cases, and LLVM's tests of 2015."""

import json
import re

import pytest

import blockfreq as bf
from support.tools import CASES, LLVM_TESTS, blockfreq, needs_llvm_tests
from support.weighted import as_ir, nested_loops


def exact_blocks(name, function=0):
    output = blockfreq("show", CASES / name, "--solver", "exact", "--format", "json").stdout
    report = json.loads(output, parse_constant=pytest.fail)
    return {block["name"]: block for block in report["functions"][function]["blocks"]}


def test_irreducible_states():
    blocks = exact_blocks("irreducible-states.ll")
    found = [blocks[name]["frequency"] for name in ("idle", "scan", "emit")]
    assert found == pytest.approx([8, 56, 28], rel=1e-12)


def test_wide_spread():
    blocks = exact_blocks("wide-spread.ll")
    counts = {"l1": 2**23, "l2": 2**43, "l3": 2**63, "quarter": 2, "rest": 6}
    assert {name: blocks[name]["count"] for name in counts} == counts


def test_a_server_loop_without_an_exit_is_infinite():
    looping = [b for b in exact_blocks("server-loop.ll", 1).values() if b["id"]]
    assert {(block["frequency"], *block["flags"]) for block in looping} == {(None, "infinite")}
    printout = blockfreq("show", CASES / "server-loop.ll", "--solver=exact", "--format=llvm").stdout
    assert printout.count(b"float = inf,") == len(looping)


@pytest.mark.parametrize(
    ("name", "flag"),
    [("irreducible-states", "irreducible"), ("wide-spread", "clamped"), ("server-loop", "capped")],
)
def test_show_flags_what_llvm_gets_wrong(name, flag):
    table = blockfreq("show", CASES / f"{name}.ll").stdout.decode()
    assert re.search(f"{flag}: .*--solver exact", table)


def test_the_solver_of_2014_prints_ten_digits(tmp_path):
    path = tmp_path / "loop.ll"
    path.write_text(as_ir("f", nested_loops(1, 7, 3)))
    printout = blockfreq("show", path, "--solver=llvm2014", "--format=llvm").stdout
    assert b" - b1: float = 3.333333333, int = 26\n" in printout


# Forward mass, the cap of 4096 and the scale of an endless loop were changed before 2015.
CHANGED_SINCE = {"double_backedge", "infinite_loop", "main"}


@needs_llvm_tests
def test_the_solver_of_2014_meets_the_tests_of_2015():
    checked = 0
    for path in sorted((LLVM_TESTS / "llvm2015" / "BlockFrequencyInfo").glob("*.ll")):
        module = bf.load(path)
        for text in path.read_text().split("block-frequency-info: ")[1:]:
            analysis = bf.analyze(module[text.split()[0]], solver="llvm2014")
            if analysis.name in CHANGED_SINCE or any("irreducible" in b.flags for b in analysis):
                continue
            for name, value, more in re.findall(r"CHECK-NEXT: (\S+): float = ([\d.]+)(,?)", text):
                block = analysis[name].id
                number = bf.ScaledNumber(
                    analysis.frequencies.digits[block], analysis.frequencies.exponent[block]
                )
                assert f"{number},".startswith(value + more), (analysis.name, name)
                checked += 1
    assert checked > 50
