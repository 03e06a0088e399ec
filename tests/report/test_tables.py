"""CSV and Parquet hold the same rows, which are those that the views give."""

import csv
import io
import json
import re
import sys

import pytest

import blockfreq as bf
from blockfreq.report.format import FormatOptions
from blockfreq.report.formats import find_format
from blockfreq.report.json import render_json
from blockfreq.report.table import render_table
from blockfreq.report.terminal import Style
from blockfreq.support.errors import MissingExtraError
from support.tools import CASES, ROOT, blockfreq

ODD_NAMES = r"""
define void @"=cmd()"() {
"a,\22b\0A": br label %"\FF\1B"
"\FF\1B": ret void
}"""


def written(format_name, table, analyses):
    format = find_format(format_name, FormatOptions(rows=table))
    out = io.BytesIO()
    format.write(out, map(format.render, analyses))
    return out.getvalue()


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode())))


def parquet_rows(data):
    return pytest.importorskip("pyarrow.parquet").read_table(io.BytesIO(data)).to_pylist()


def test_the_rows_of_a_known_loop():
    arguments = ("show", "full-unroll.ll", "-f", "f", "--format=csv")
    assert blockfreq(*arguments, "--rows=edges", cwd=CASES).stdout.decode().splitlines() == [
        "file,function,block_id,block,slot,target_id,target,probability,numerator,frequency,count,"
        "reason,source_file,source_line",
        "full-unroll.ll,f,0,entry,0,1,loop,1.0,2147483648,1.0,,unconditional,,",
        "full-unroll.ll,f,1,loop,0,1,loop,0.75,1610612736,3.0,,metadata,,",
        "full-unroll.ll,f,1,loop,1,2,out,0.25,536870912,1.0,,metadata,,",
    ]
    blocks = csv_rows(blockfreq(*arguments, cwd=CASES).stdout)
    assert [(row["block"], row["frequency"], row["loop_depth"]) for row in blocks] == [
        ("entry", "1.0", "0"),
        ("loop", "4.0", "1"),
        ("out", "1.0", "0"),
    ]


@pytest.mark.parametrize("table", ["blocks", "edges"])
def test_csv_and_parquet_agree_with_the_views(table):
    profile = bf.load_profile(CASES / "stale-samples.fresh.prof")
    analyses = [bf.analyze(f, profile=profile) for f in bf.load(CASES / "stale-samples.ll")]
    analyses += [bf.analyze(f) for f in bf.load(CASES / "wide-spread.ll")]  # counts up to 2**63
    analyses += [bf.analyze(f, solver="exact") for f in bf.load(CASES / "server-loop.ll")]  # inf
    rows = parquet_rows(written("parquet", table, analyses))
    views = [view for analysis in analyses for view in getattr(analysis, table)]
    assert [
        (row["frequency"], row["count"], row["reason"], row["source_line"]) for row in rows
    ] == [
        (view.frequency, view.count, view.reason, view.location and view.location.line)
        for view in views
    ]
    spelled = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
    assert csv_rows(written("csv", table, analyses)) == spelled


def test_names_stay_text():
    analyses = [bf.analyze(function) for function in bf.load(ODD_NAMES)]
    (row,) = csv_rows(written("csv", "edges", analyses))
    assert (row["function"], row["block"], row["target"]) == ("'=cmd()", r'a,"b\n', r"\xff\x1b")
    (row,) = parquet_rows(written("parquet", "edges", analyses))
    assert (row["function"], row["block"], row["target"]) == ("=cmd()", 'a,"b\n', "\\xff\x1b")


def test_an_empty_table_keeps_its_columns():
    assert written("csv", "blocks", []).startswith(b"file,function,block_id,block,frequency,")
    assert parquet_rows(written("parquet", "blocks", [])) == []


def test_parquet_without_pyarrow_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(MissingExtraError, match=r"\[parquet\]"):
        written("parquet", "blocks", [])


def test_the_manuals_queries(tmp_path, monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    monkeypatch.chdir(tmp_path)
    for table in ("blocks", "edges"):
        blockfreq("show", CASES, "--format=parquet", "--rows", table, "-o", f"{table}.parquet")
    page = (ROOT / "docs" / "whole-build.md").read_text()
    costliest, reasons = (duckdb.sql(q).fetchall() for q in re.findall(r"(?s)```sql(.*?)```", page))
    assert costliest[0][0].endswith("wide-spread.ll")
    assert "metadata" in [row[0] for row in reasons]


@pytest.fixture(scope="module")
def varied():
    """Odd names, infinite and tiny frequencies, counts, samples and locations."""
    samples = bf.load_profile(CASES / "stale-samples.fresh.prof")
    return [
        *(bf.analyze(f) for f in bf.load(ODD_NAMES)),
        *(bf.analyze(f, solver="exact") for f in bf.load(CASES / "server-loop.ll")),
        *(bf.analyze(f) for f in bf.load(CASES / "wide-spread.ll")),
        *(bf.analyze(f, profile=samples) for f in bf.load(CASES / "stale-samples.ll")),
    ]


def test_json_is_spelled_as_the_library_spells_it(varied):
    for text in map(render_json, varied):
        assert text == json.dumps(json.loads(text), allow_nan=False).encode()


@pytest.mark.parametrize("table", ["blocks", "edges"])
def test_csv_is_spelled_as_the_library_spells_it(varied, table):
    text, expected = written("csv", table, varied).decode(), io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows(csv.reader(io.StringIO(text)))
    assert text == expected.getvalue()


def test_the_plain_table_is_that_of_a_wide_terminal(varied):
    for analysis in varied:
        assert render_table(analysis) == render_table(analysis, Style(width=10_000))
