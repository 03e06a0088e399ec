"""`blockfreq hot` as a user runs it, against the counts that a real run prints."""

import csv
import io
import json

import pytest

import blockfreq as bf
from support.terminal import COLOR, on_terminal
from support.tools import CASES, ROOT, blockfreq, needs, run

TALLY = ROOT / "tests" / "programs" / "tally.c"
needs_clang = needs("clang-22")


def spots(*arguments):
    return json.loads(blockfreq("hot", "--format", "json", *arguments).stdout)["spots"]


@pytest.fixture(scope="module")
def tally(tmp_path_factory):
    """The program's IR, its profile, and how often it says that each SEEN(n) ran."""
    folder = tmp_path_factory.mktemp("tally")
    run("clang-22", TALLY, "-o", folder / "plain")
    seen = [int(line.split()[1]) for line in run(folder / "plain").stdout.splitlines()]
    return bf.load(TALLY, flags="-O2 -g"), bf.record(TALLY, flags="-O2 -g"), seen


@needs_clang
def test_calls_are_those_of_the_run(tally):
    module, profile, seen = tally
    ranked = bf.hot(module, profile=profile)
    calls = {spot.function: spot.runs for spot in ranked}
    assert [calls[name] for name in ("twice", "negate", "classify")] == seen[:3]
    assert (calls["note"], calls["main"], calls["interpret"]) == (sum(seen), 1, 30)
    assert not any(spot.is_estimate for spot in ranked)


@needs_clang
def test_lines_and_loops_are_those_of_the_run(tally):
    module, profile, seen = tally
    runs = {s.location.line: s.runs for s in bf.hot(module, by="line", profile=profile)}
    text = [line.strip() for line in TALLY.read_text().splitlines()]
    for mark in range(7, 13):
        assert runs[text.index(f"SEEN({mark});") + 1] == seen[mark]
    outer = bf.hot(module, by="loop", functions="main", profile=profile)[0]
    assert (outer.runs, outer.trips) == (3001, 3001)


@needs_clang
def test_a_stale_function_is_estimated_from_counted_calls_even_through_pointers(tally, tmp_path):
    _, profile, seen = tally
    changed = tmp_path / "tally.c"
    changed.write_text(TALLY.read_text().replace("return -x;", "if (x > 5) SEEN(20); return -x;"))
    ranked = bf.hot(bf.load(changed, flags="-O2 -g"), profile=profile, functions="negate")
    assert [(spot.runs, spot.is_estimate) for spot in ranked] == [(seen[1], True)]


@needs_clang
@pytest.mark.parametrize("form", ["-S", "-c"])
def test_inlined_code_counts_at_its_own_line_and_at_each_call(tmp_path, form):
    (tmp_path / "a.c").write_text(
        "extern volatile int v;\n"
        "static inline void inner(void) { v = 1; v = 2; }\n"
        "static inline void outer(void) { inner(); v = 3; }\n"
        "int main(void) {\n"
        "  outer();\n"
        "  inner();\n"
        "}\n"
    )
    run("clang-22", "-O1", "-g", form, "-emit-llvm", "a.c", "-o", "a.ir", cwd=tmp_path)
    assert {
        spot["location"]: (spot["function"], spot["runs"], spot["instructions"])
        for spot in spots(tmp_path / "a.ir", "--by", "line")
    } == {
        "a.c:2": ("inner", 2, 4),
        "a.c:3": ("outer", 1, 3),
        "a.c:5": ("main", 1, 3),
        "a.c:6": ("main", 1, 2),
        "a.c:7": ("main", 1, 1),
    }


def test_a_function_without_samples_is_cold(tmp_path):
    (tmp_path / "more.ll").write_text(
        (CASES / "stale-samples.ll").read_text().replace("@f", "@idle")
    )
    found = spots(
        CASES / "stale-samples.ll", tmp_path / "more.ll", "-p", CASES / "stale-samples.fresh.prof"
    )
    assert [spot["function"] for spot in found] == ["f", "idle"]
    assert found[0]["runs"] == pytest.approx(10_000, abs=1) and found[1]["runs"] == 0


def test_text_marks_estimates_and_lists_twenty(tmp_path):
    path = tmp_path / "many.ll"
    path.write_text("".join(f"define void @f{n}() {{\n  ret void\n}}\n" for n in range(30)))
    lines = blockfreq("hot", path).stdout.decode().splitlines()
    assert lines[1].split() == ["3.3%", "~1", "~1", "f0"]
    assert lines[21:] == [
        "",
        "Shares are of 30 IR instructions executed.",
        "~ is an estimate, for one call of each of 30 roots.",
    ]
    assert (len(spots(path)), len(spots(path, "-n", "4"))) == (30, 4)


def test_a_bad_file_is_named_and_the_rest_are_ranked(tmp_path):
    (tmp_path / "bad.ll").write_text("define void @f( {")
    process = blockfreq("hot", CASES / "server-loop.ll", tmp_path / "bad.ll", check=False)
    assert process.returncode == 2
    assert b"bad.ll" in process.stderr and b"fatal_exit" in process.stdout


def test_names_stay_text(tmp_path):
    path = tmp_path / "names.ll"
    names = ["=1+1", "\\1B[31mred\\0A", "a,\\22b\\FF"]
    path.write_text("".join(f'define void @"{name}"() {{\n  ret void\n}}\n' for name in names))
    table = blockfreq("hot", path, "--format", "csv").stdout.decode()
    expected = ["'=1+1", "\\x1b[31mred\\n", 'a,"b\\xff']
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [row["function"] for row in rows] == [row["demangled"] for row in rows] == expected
    screen = on_terminal(80, "hot", path)
    assert "\\x1b[31mred\\n" in screen and "\x1b" not in COLOR.sub("", screen)
