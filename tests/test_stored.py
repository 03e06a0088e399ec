"""What users stored with a release opens in every later one.

Each folder of cases/stored holds what that release wrote for commas.c, and is never made again:

    blockfreq record commas.c -o record.profdata
    blockfreq annotate commas.c --flags=-fdebug-compilation-dir=. -p record.profdata -o annotate.ll
    blockfreq show annotate.ll -p record.profdata --format json -o show.json
    blockfreq check commas.c -p record.profdata --format json -o check.json
"""

import json

import pytest

import blockfreq as bf
from support.tools import CASES, blockfreq, needs

# What the program does: of its 1,000 characters, 900 are commas.
CALLS = {"main": 1, "scan": 1000, "comma": 900, "other": 100}


@pytest.fixture(autouse=True, params=sorted(path.name for path in (CASES / "stored").iterdir()))
def release(request, monkeypatch):
    monkeypatch.chdir(CASES / "stored" / request.param)


def calls(module, profile=None):
    return {f.name: bf.analyze(f, profile=profile).entry_count for f in module}


def is_within(old, new):
    """Tell whether JSON has all of its old values. It may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@needs("clang-22")
def test_a_recorded_profile_fits_its_source():
    profile = bf.load_profile("record.profdata")
    (module,) = bf.load_all("commas.c", profile=profile)
    assert calls(module, profile) == CALLS


def test_annotated_ir_has_its_counts():
    assert calls(bf.load("annotate.ll")) == CALLS


def test_annotated_ir_takes_its_profile_again():
    """The hint placed the counters, and only `replaced_weights` still tells of it."""

    def comma_count(text):
        function, profile = bf.load(text)["scan"], bf.load_profile("record.profdata")
        return bf.analyze(function, profile=profile)["if.then"].count

    with open("annotate.ll", encoding="utf-8") as file:
        text = file.read()
    assert comma_count(text) == CALLS["comma"]
    assert comma_count(text.replace("replaced_weights", "forgotten")) != CALLS["comma"]


def test_a_report_of_show_is_still_what_show_writes():
    new = blockfreq("show", "annotate.ll", "-p", "record.profdata", "--format=json").stdout
    with open("show.json", "rb") as file:
        assert is_within(json.load(file), json.loads(new))


@needs("clang-22")
def test_a_report_of_check_serves_as_a_baseline():
    options = ("-p", "record.profdata", "--baseline=check.json", "--format=json")
    report = json.loads(blockfreq("check", "commas.c", *options).stdout)
    assert report["findings"] == []
    assert [known["function"] for known in report["known"]] == ["scan"]
