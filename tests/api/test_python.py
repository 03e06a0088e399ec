"""The habits of Python users: pandas, networkx, notebooks, and IR that is not in a file."""

import io
import sys
from xml.etree import ElementTree

import pytest

import blockfreq as bf
from blockfreq.support.errors import MissingExtraError
from support.tools import CASES, ROOT, blockfreq, needs, run

SWITCH = CASES / "unnamed-blocks.ll"


def analysis_of(source, **options):
    return bf.analyze(bf.load(source).functions[0], **options)


def frequencies(analysis):
    return {block.name: pytest.approx(block.frequency) for block in analysis}


@pytest.mark.parametrize("rows", ["blocks", "edges", "spots"])
def test_pandas_has_what_the_csv_has(rows):
    pandas = pytest.importorskip("pandas")
    path = CASES / "stale-samples.ll"
    if rows == "spots":
        frame, command = bf.hot(bf.load(path), by="block").to_pandas(), ("hot", "--by", "block")
    else:
        frame, command = analysis_of(path).to_pandas(rows), ("show", "--rows", rows)
    table = blockfreq(*command, path, "--format", "csv").stdout
    expected = pandas.read_csv(io.BytesIO(table), dtype=frame.dtypes.to_dict())
    pandas.testing.assert_frame_equal(frame.replace("", pandas.NA), expected)
    assert len(frame) == 4


def test_pandas_keeps_every_digit_of_a_count():
    pytest.importorskip("pandas")
    text = 'define void @f() !prof !{!"function_entry_count", i64 -3} {\n  ret void\n}'
    assert list(analysis_of(text).to_pandas()["count"]) == [2**64 - 3]
    assert analysis_of(text).to_pandas("edges").empty


def test_networkx_round_trip_through_graphml():
    networkx = pytest.importorskip("networkx")
    graph = analysis_of(SWITCH, solver="exact").to_networkx()
    assert sorted(p for *_, p in graph.out_edges("1", data="weight")) == [0.05, 0.05, 0.1, 0.3, 0.5]
    assert graph.nodes["3"]["frequency"] == pytest.approx(0.9)
    saved = networkx.parse_graphml("\n".join(networkx.generate_graphml(graph)))
    again = bf.analyze(bf.Function.from_networkx(saved))
    assert frequencies(again) == {"1": 1, "2": 0.05, "3": 0.9, "4": 1}


def test_from_networkx_keeps_lone_nodes_and_takes_any_weight():
    networkx = pytest.importorskip("networkx")
    graph = networkx.DiGraph()
    graph.add_node("lone")
    graph.add_weighted_edges_from([(0, 1, 1), (1, 1, 9), (1, (2, 2), 1)], weight="taken")
    function = bf.Function.from_networkx(graph, entry=0, weight="taken")
    assert frequencies(bf.analyze(function)) == {0: 1, "lone": 0, 1: 10, (2, 2): 1}
    with pytest.raises(bf.InvalidValueError, match="DiGraph"):
        bf.Function.from_networkx(graph.to_undirected())


@pytest.mark.parametrize("extra", ["pandas", "networkx"])
def test_a_missing_extra_names_its_install_command(monkeypatch, extra):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(MissingExtraError, match=rf"pip install .*\[{extra}\]"):
        getattr(analysis_of(SWITCH), f"to_{extra}")()


@needs("dot")
def test_a_notebook_gets_a_picture():
    bundle = analysis_of(CASES / "irreducible-states.ll")._repr_mimebundle_(include=None)
    assert "scan" in "".join(ElementTree.fromstring(bundle["image/svg+xml"]).itertext())


def test_results_print_as_their_commands_do():
    assert f"{analysis_of(SWITCH)}\n" == blockfreq("show", SWITCH).stdout.decode()
    heading, table = repr(bf.hot(bf.load(SWITCH))).split("\n", 1)
    assert heading == "<HotSpots: 1 function>"
    assert f"{table}\n" == blockfreq("hot", SWITCH).stdout.decode()


@needs("llvm-as-22")
def test_text_and_bytes_load_as_their_files_do():
    bitcode = run("llvm-as-22", SWITCH, "-o", "-").stdout
    for source in (SWITCH.read_text(), SWITCH.read_bytes(), bitcode, memoryview(bitcode)):
        assert frequencies(analysis_of(source)) == {"1": 1, "2": 0.05, "3": 0.9, "4": 1}
    assert bf.load("define void @f() { ret void }")["f"].name == "f"


def test_bad_sources():
    with pytest.raises(bf.InputError, match=r"^<string>:2"):
        bf.load("; a comment\nnonsense\n")
    with pytest.raises(bf.InputError, match=r"^<bytes>"):
        bf.load(b"BC\xc0\xde\x35\x14")
    with pytest.raises(TypeError, match="llvmlite"):
        bf.load(7)


def test_llvmlite_modules():
    ir = pytest.importorskip("llvmlite.ir")
    binding = pytest.importorskip("llvmlite.binding")
    module = ir.Module("demo")
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [ir.IntType(1)]), "f")
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    with builder.if_then(function.args[0], likely=False):
        pass
    builder.ret_void()
    for source in (module, binding.parse_assembly(str(module))):
        assert analysis_of(source)["entry.if"].frequency == pytest.approx(0.01)


def test_the_numba_example():
    pytest.importorskip("numba")
    example = ROOT / "examples" / "numba_function.py"
    output = run(sys.executable, example).stdout.decode()
    line = example.read_text().splitlines().index("    for value in values:") + 1
    assert "32 trips" in output and f"numba_function.py:{line}" in output
