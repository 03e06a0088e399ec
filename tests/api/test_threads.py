"""Threads that share a module, a profile or an analysis get what one thread alone gets."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import blockfreq as bf
from support.tools import ROOT, blockfreq, needs, run

pytestmark = needs("clang-22", "llvm-as-22")

SOURCE = ROOT / "tests" / "programs" / "tally.c"
THREADS = 4


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    run("clang-22", "-O2", "-g", "-S", "-emit-llvm", SOURCE, "-o", folder / "a.ll")
    run("llvm-as-22", folder / "a.ll")
    lines = "".join(f" {offset}: {offset * 37 % 101}\n" for offset in range(1, 30))
    names = [function.name for function in bf.load(folder / "a.ll")]
    (folder / "a.prof").write_text("".join(f"{name}:2000:5\n{lines}" for name in names))
    blockfreq("record", SOURCE, "-o", folder / "a.profdata", input=b"some words\n")
    return folder


@pytest.fixture(autouse=True)
def switching_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def facts(analysis):
    blocks = [(b.name, b.frequency, b.count, b.location) for b in analysis.blocks]
    return analysis.name, analysis.function.entry_count, blocks, repr(analysis.loops)


def in_threads(job, items):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(job, list(items) * THREADS))


@pytest.mark.parametrize(
    ("ir", "profile"),
    [
        ("a.ll", None),
        ("a.bc", None),
        ("a.ll", "a.prof"),
        ("a.bc", "a.prof"),
        (SOURCE, "a.profdata"),
    ],
)
def test_threads_analyse_one_module(built, ir, profile):
    def fresh():
        shared = profile and bf.load_profile(built / profile)
        return lambda function: facts(bf.analyze(function, profile=shared)), bf.load(built / ir)

    expected = list(map(*fresh()))
    assert any(location for *_, blocks, _ in expected for *_, location in blocks)
    for _ in range(3):
        assert in_threads(*fresh()) == expected * THREADS


@pytest.mark.parametrize("ir", ["a.ll", "a.bc"])
def test_threads_read_one_analysis(built, ir):
    expected = facts(bf.analyze(bf.load(built / ir)["main"]))
    for _ in range(5):
        assert in_threads(facts, [bf.analyze(bf.load(built / ir)["main"])]) == [expected] * THREADS


def test_a_thread_pool_serves_as_an_executor(built):
    profile = bf.load_profile(built / "a.prof")
    paths = [built / "a.ll", built / "a.bc"]
    options = {"profile": profile, "functions": "main"}
    expected = [result.values for result in bf.analyze_files(paths, facts, **options)]
    with ThreadPoolExecutor(THREADS) as pool:
        results = bf.analyze_files(paths * 8, facts, executor=pool, **options)
        assert [result.values for result in results] == expected * 8
