"""What SARIF 2.1.0 asks of columns, messages and paths."""

import json
import shutil

import pytest

import blockfreq as bf
from blockfreq.report import sarif
from blockfreq.report.terminal import Style
from support.tools import CASES, blockfreq, needs


def results(findings):
    (run,) = json.loads(sarif.render(findings, Style()))["runs"]
    assert run["columnKind"] == "utf16CodeUnits"
    return run["results"]


@pytest.mark.parametrize(
    ("before", "encoding"),
    [("这是", "utf-8"), ("🙂 é", "utf-8"), ("é\t", "latin-1"), ("", "ascii")],
)
def test_a_column_counts_utf16_units(before, encoding, tmp_path):
    prefix = f"/* {before} */ if ("
    (tmp_path / "a.c").write_bytes(f"{prefix}x) f();\n".encode(encoding))
    at = bf.Location("a.c", str(tmp_path), 1, len(prefix.encode(encoding)) + 1, 0, None, None)
    (result,) = results(bf.Findings([bf.Finding("wrong-hint", "f", None, at, "Wrong.", 1)]))
    region = result["locations"][0]["physicalLocation"]["region"]
    assert region["startColumn"] == len(prefix.encode("utf-16-le")) // 2 + 1


@needs("clang-22")
def test_a_real_finding_has_its_column_and_its_path_in_any_locale(tmp_path):
    shutil.copy(CASES / "hints" / "sarif-column.c", tmp_path / "é.c")
    blockfreq("record", "é.c", "-o", "run.profdata", cwd=tmp_path)
    words = ("check", "é.c", "-p", "run.profdata", "--format=sarif")
    for env in ({}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}):
        log = json.loads(blockfreq(*words, check=False, cwd=tmp_path, env=env).stdout)
        (result,) = log["runs"][0]["results"]
        assert result["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": "%C3%A9.c"},
            "region": {"startLine": 4, "startColumn": 26},
        }


def test_braces_in_a_name_are_no_placeholder(tmp_path):
    old, new = CASES / "hints" / "sarif-braces.ll", tmp_path / "new.ll"
    new.write_text(old.read_text().replace("i32 90, i32 10", "i32 10, i32 90"))
    findings = bf.diff(old, new)
    (result,) = results(findings)
    assert "hit{{0}}" in result["message"]["text"]
    assert result["message"]["text"].format() == findings[0].message


def test_twins_have_fingerprints_of_their_own():
    twin = bf.Finding("weights-zero", "f", "entry", None, "All are 0.", 1, file="a.ll", line=3)
    first, second = results(bf.Findings([twin, twin._replace(line=9)]))
    assert first["partialFingerprints"] != second["partialFingerprints"]
