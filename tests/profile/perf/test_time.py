"""Recordings of cpu-clock, with `perf report` as the oracle."""

import json
import os
import re
import shutil

import pytest

import blockfreq as bf
from support.tools import CASES, needs, run

pytestmark = needs("perf", "clang-22", "llvm-symbolizer-22")

SOURCE = CASES / "spin.c"


def record(program, *flags):
    data = program.with_name(f"{program.name}{len(flags)}.data")
    options = ["-q", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock", *flags]
    if run("perf", "record", *options, "-o", data, program, "1000", check=False).returncode:
        pytest.skip("perf may not record here")
    return data


def shares_by_perf(data):
    options = ["--stdio", "--no-children", "-g", "none", "--no-demangle", "--sort=sym"]
    report = run("perf", "report", "-i", data, *options).stdout.decode()
    return {name: float(n) / 100 for n, name in re.findall(r"([\d.]+)%  \[.\] (\S+)", report)}


def shares(report):
    return {spot["function"]: spot["share"] for spot in json.loads(report)["spots"]}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    program = tmp_path_factory.mktemp("perf") / "spin"
    run("clang-22", "-O2", "-g", SOURCE, "-o", program)
    return program


@pytest.fixture(scope="module")
def data(program):
    return record(program, "-g")


@pytest.mark.parametrize("kind", ["source", "ir", "program"])
def test_the_shares_are_those_of_perf_report(kind, program, data, command, tmp_path):
    file = {"source": SOURCE, "ir": tmp_path / "spin.ll", "program": program}[kind]
    if kind == "ir":
        run("clang-22", "-O2", "-g", "-S", "-emit-llvm", SOURCE, "-o", file)
    status, out, err = command("hot", file, "-p", data, "--format=json")
    assert status == 0 and "warning" not in err
    found, expected = shares(out), shares_by_perf(data)
    assert sum(found.values()) == pytest.approx(1)
    for name in ("heavy", "light"):
        assert found[name] == pytest.approx(expected[name], abs=0.001)
    outside = sum(each["share"] for each in json.loads(out)["outside"])
    ours = sum(share for name, share in expected.items() if name in ("heavy", "light", "main"))
    assert outside > 0 and outside == pytest.approx(1 - ours, abs=0.02)


@pytest.mark.parametrize("options", [[], ["-G"], ["--header", "--show-mmap-events"]], ids=str)
def test_the_text_of_perf_script_gives_the_same(options, program, data, command, tmp_path):
    text = run("perf", "script", "-i", data, *options).stdout
    (tmp_path / "script").write_bytes(text.replace(b"\n", b"\r\n"))

    def lines(profile):
        report = json.loads(
            command("hot", program, "-p", profile, "--by=line", "--format=json").out
        )
        return {
            s["location"]: s["share"] for s in report["spots"] if "spin.c" in str(s["location"])
        }

    assert lines(tmp_path / "script") == pytest.approx(lines(data))


def test_time_lies_on_inlined_lines_loops_and_blocks(data):
    profile = bf.load_profile(data)
    module = bf.load(SOURCE, profile=profile)
    heavy = shares_by_perf(data)["heavy"]
    lines = {s.location.line: s for s in bf.hot(module, profile=profile, by="line") if s.location}
    assert lines[8].function == "mix" and lines[13].share > lines[8].share > 0
    loops = bf.hot(module, profile=profile, by="loop", functions="heavy")
    assert loops.is_time and 0.8 * heavy < loops[0].share < heavy + 0.001
    analysis = bf.analyze(module["heavy"], profile=profile)
    assert sum(block.time for block in analysis) == pytest.approx(heavy * loops.instructions, abs=1)
    assert not analysis.is_measured and {block.count for block in analysis} == {None}


@pytest.mark.parametrize("name", ["check", "hints", "score", "diff", "blame", "annotate"])
def test_no_branch_is_judged_on_time(name, data, command):
    status, out, err = command(name, *[SOURCE] * (1 + (name == "diff")), "-p", data)
    assert (status, out) == (2, "") and f"measure time, and `{name}` needs" in err


def test_only_hot_takes_a_program(program, data, command):
    status, _, err = command("show", program, "-p", data)
    assert status == 2 and "only `hot` takes" in err


def test_a_program_that_is_gone_stripped_or_rebuilt(program, command, tmp_path):
    ran = tmp_path / "spin"
    run("llvm-strip-22", program, "-o", ran)
    data = record(ran)

    def error(*arguments):
        status, _, err = command("hot", *arguments, "-p", data)
        assert status == 2
        return err

    assert "is stripped" in error(SOURCE)
    assert shares(command("hot", SOURCE, "-p", data, "--program", program, "--format=json").out)[
        "heavy"
    ]
    run("clang-22", "-O1", "-g", SOURCE, "-o", ran)
    assert re.search("another build.*the build id was.*Record it again", error(SOURCE))
    assert re.search("is another binary: the build id was", error(ran))
    ran.unlink()
    assert re.search("is not there.*--program", error(SOURCE))


@pytest.mark.parametrize("share", [0.0005, 0.01, 0.5, 0.999])
def test_a_cut_off_file_is_refused(share, data, command, tmp_path):
    content = data.read_bytes()
    (tmp_path / "cut").write_bytes(content[: max(20, int(len(content) * share))])
    status, _, err = command("hot", SOURCE, "-p", tmp_path / "cut")
    assert status == 2 and "cut off" in err


def test_a_mix_of_kinds_is_refused(data, command):
    status, _, err = command("hot", SOURCE, "-p", data, "-p", CASES / "renamed.prof")
    assert status == 2 and "Give profiles of one kind" in err


def test_without_perf_the_remedy_is_given(data, command, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    assert shutil.which("perf") is None
    status, _, err = command("hot", SOURCE, "-p", data)
    assert status == 2 and "linux-perf" in err and "perf script" in err


def test_annotated_source_shows_the_time_of_each_line(data, command):
    listing = command("show", SOURCE, "-p", data, "-f", "heavy", "--format=source").out
    spots = bf.hot(bf.load_all(SOURCE, profile=bf.load_profile(data)), by="line", functions="heavy")
    (call,) = [spot.share for spot in spots if spot.location and spot.location.line == 13]
    shown = float(re.search(r"(?m)^ +13 +([\d.]+)%", listing)[1]) / 100
    assert shown == pytest.approx(call / shares_by_perf(data)["heavy"], abs=0.002)
