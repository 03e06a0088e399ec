"""The command and Python give the same results and the same warnings, in any order of files."""

import gc
import json
import pickle
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import blockfreq as bf
from support.tools import CASES, blockfreq, needs

SAMPLED, STALE = CASES / "stale-samples.ll", CASES / "stale-samples.stale.prof"
COUNTED, COUNTS = CASES / "misexpect-noise.ll", CASES / "misexpect-noise.proftext"
ORDER = [CASES / "order" / name for name in ("a.cpp", "b.cpp")]

RESULTS = {
    "show": lambda path, profile: next(bf.analyze_files(path, len, profile=profile)),
    "hot": lambda path, profile: bf.hot(bf.load(path), profile=profile),
    "check": lambda path, profile: bf.check(bf.load(path), profile),
    "score": lambda path, profile: bf.score(bf.load(path), profile),
}


def printed_warnings(*arguments):
    lines = blockfreq(*arguments, check=False).stderr.decode().splitlines()
    return [line.partition("warning: ")[2] for line in lines if "blockfreq: warning: " in line]


@pytest.mark.parametrize("command", RESULTS)
def test_a_profile_that_fits_nothing_gives_the_commands_warning(command):
    (warning,) = RESULTS[command](SAMPLED, bf.load_profile(COUNTS)).warnings
    assert "none of these functions" in warning
    assert printed_warnings(command, SAMPLED, "-p", COUNTS) == [warning]


def test_an_analysis_warns_as_show_does():
    for profile in (COUNTS, STALE):
        analysis = bf.analyze(bf.load(SAMPLED)["f"], profile=bf.load_profile(profile))
        assert analysis.warnings == printed_warnings("show", SAMPLED, "-p", profile) != []


@pytest.mark.parametrize("command", ["show", "hot"])
def test_stale_samples_are_applied_with_a_warning(command):
    (warning,) = printed_warnings(command, SAMPLED, "-p", STALE)
    assert warning.startswith("the samples of f are stale")
    assert (
        bf.analyze(bf.load(SAMPLED)["f"], profile=bf.load_profile(STALE)).profile_match == "matched"
    )
    assert printed_warnings(command, SAMPLED, "-p", CASES / "stale-samples.fresh.prof") == []


@pytest.fixture(scope="module")
def order(tmp_path_factory):
    path = tmp_path_factory.mktemp("order") / "run.profdata"
    profile = bf.record(*ORDER, output=path)
    return path, profile, list(bf.load_all(*ORDER))


@needs("clang++-22")
def test_no_result_depends_on_the_order_of_the_files(order):
    _, profile, modules = order
    for audit in (bf.check, bf.score, lambda m, p: list(bf.hot(m, by="line", profile=p))):
        assert audit(modules, profile) == audit(modules[::-1], profile)
    (finding,) = bf.check(modules[::-1], profile)
    assert (finding.code, finding.function) == ("wrong-hint", "_Z4stepi")
    assert bf.analyze_one(modules[::-1], "step", profile=profile).entry_count == 10_001


@needs("clang++-22")
def test_diff_finds_a_function_in_profiles_by_its_source_name(order):
    report = json.loads(blockfreq("diff", order[0], order[0], "-f", "step", "--format=json").stdout)
    assert report["summary"]["judged"] == 1


def test_diff_reads_a_profile_from_a_pipe():
    fresh = CASES / "stale-samples.fresh.prof"
    by_name = blockfreq("diff", fresh, STALE, "--ir", SAMPLED, check=False)
    for name in ("-", "/dev/stdin"):
        piped = blockfreq(
            "diff", name, STALE, "--ir", SAMPLED, check=False, input=fresh.read_bytes()
        )
        assert (piped.returncode, piped.stdout) == (1, by_name.stdout)


@pytest.mark.parametrize("pool", [ProcessPoolExecutor, ThreadPoolExecutor])
def test_audits_run_on_an_executor(pool):
    paths, profile = [COUNTED, CASES / "server-loop.ll"], bf.load_profile(COUNTS)
    expected = bf.check(bf.load_all(*paths), profile)
    with pool(2) as executor:
        found = bf.check(bf.load_all(*paths, profile=profile, executor=executor))
    assert (found, found.not_judged) == (expected, expected.not_judged)
    assert len(found) > 1 and pickle.loads(pickle.dumps(found)) == found


def test_modules_that_were_taken_are_not_read_again():
    modules = bf.load_all(COUNTED, SAMPLED)
    next(modules)
    assert [spot.function for spot in bf.hot(modules)] == ["f"]
    assert list(modules) == []


def test_a_task_gets_the_public_class():
    assert set(bf.analyze_files(COUNTED, type).values()) == {bf.Analysis}


def test_a_module_binds_a_profile_once_and_does_not_keep_it_alive():
    module, profile = bf.load(COUNTED), bf.load_profile(COUNTS)
    assert profile.bind(module) is profile.bind(module)
    alive = weakref.ref(profile)
    del profile
    gc.collect()
    assert alive() is None


def test_trips_come_from_the_counts(tmp_path):
    module = bf.load(
        "define void @f(i1 %c) {\nentry: br label %loop\n"
        "loop: br i1 %c, label %loop, label %out\nout: ret void\n}\n"
    )
    # opt-22 -passes=pgo-instr-gen gives this hash, and counts the back edge and then the exit.
    (tmp_path / "p").write_text(":ir\nf\n784007056507080604\n2\n1499999999\n1\n")
    profile = bf.load_profile(tmp_path / "p")
    (loop,) = bf.analyze(module["f"], profile=profile).loops
    assert loop.trips == bf.hot(module, by="loop", profile=profile)[0].trips == 1.5e9
