"""Profiles that LLVM would misread, or pass over, without a word."""

import json
import os
import shutil

import pytest

import blockfreq as bf
from support.tools import CASES, needs, run

pytestmark = needs("clang++-22")


def test_a_wrapped_counter_is_corrupt(command):
    arguments = CASES / "plain.c", "-p", CASES / "wrapped-counter.profraw", "--format=json"
    _, out, err = command("hot", *arguments)
    assert "the record of spill is corrupt" in err and "1 corrupt" in err
    assert max(spot["runs"] for spot in json.loads(out)["spots"]) == 10_000


@pytest.mark.parametrize("name", ["show", "hot", "check", "hints", "score", "annotate"])
def test_a_renamed_function_is_named(name, command):
    err = command(name, CASES / "renamed.cpp", "-p", CASES / "renamed.prof").err
    assert "parse(int) (over 99.99%, probably now parse(long))" in err


def test_a_renamed_function_is_known_by_its_counters(command, tmp_path):
    source = tmp_path / "spin.c"
    source.write_text((CASES / "spin.c").read_text())
    bf.record(source, args=["1"], output=tmp_path / "run.profdata")
    source.write_text(source.read_text().replace("light", "slight"))
    assert "probably now slight" in command("hot", source, "-p", tmp_path / "run.profdata").err


@pytest.mark.parametrize("kind", ["-fprofile-generate", "-fprofile-instr-generate"])
def test_unique_names_match_after_the_tree_has_moved(kind, tmp_path):
    flag = "-funique-internal-linkage-names"
    source = shutil.copy(CASES / "uniq-names.cpp", tmp_path)
    run("clang++-22", "-O2", flag, kind, source, "-o", tmp_path / "program")
    run(tmp_path / "program", env=os.environ | {"LLVM_PROFILE_FILE": str(tmp_path / "a.profraw")})
    profile = bf.load_profile(tmp_path / "a.profraw")
    (hint,) = bf.hints(bf.load_all(CASES / "uniq-names.cpp", flags=flag, profile=profile))
    assert (hint.runs, hint.hits) == (1000, 200)


@pytest.mark.parametrize("suffix", [".__uniq.1234", ".__uniq.1234.cfi"])
def test_samples_match_under_the_suffixes_of_another_build(suffix, tmp_path):
    (tmp_path / "a.prof").write_text(f"_ZN12_GLOBAL__N_14sendEi{suffix}:90:10\n 1: 10\n")
    profile = bf.load_profile(tmp_path / "a.prof")
    modules = bf.load_all(CASES / "uniq-names.cpp", profile=profile)
    assert bf.analyze_one(modules, "*send*").profile_match == "matched"


def test_counters_match_a_function_that_cfi_has_renamed(tmp_path):
    profile = bf.record(CASES / "spin.c", args=["1"])
    text = bf.annotate(bf.load(CASES / "spin.c"), profile, functions="main")
    text = text.replace("@light", "@light.cfi")
    assert bf.analyze(bf.load(text)["light.cfi"], profile=profile).entry_count == 1


def test_the_counters_of_hints_are_no_lost_function(command):
    assert "fits no function" not in command("hints", CASES / "spin.c", "--run", "1").err
