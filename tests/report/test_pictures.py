"""DOT and SVG. Graphviz's own parser and an XML parser are the judges."""

import json
import random
import sys
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest

import blockfreq as bf
from blockfreq.report.drawing import colours, graphviz, layout
from blockfreq.report.drawing.geometry import Rectangle
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.report.drawing.labels import short_number, short_percent
from blockfreq.report.drawing.pruning import prune
from blockfreq.support.formatting import printable
from support.hostile import NAMES, SCRIPT, hostile_module
from support.tools import CASES, blockfreq, needs, run

pytestmark = needs("dot")

NEST = [
    ("in", "outer", 1),
    ("outer", "inner", 3),
    ("outer", "out", 1),
    ("inner", "inner", 9),
    ("inner", "latch", 1),
    ("latch", "outer", 1),
]


def analysis_of(edges):
    return bf.analyze(bf.Function.from_edges(edges), solver="exact")


def read_dot(text):
    return json.loads(run("dot", "-Tjson", input=text.encode()).stdout)


def drawn_text(item):
    return [step["text"] for step in item.get("_ldraw_", ()) if step["op"] == "T"]


def groups(svg, kind):
    root = ElementTree.fromstring(svg)
    return [g for g in root.iterfind(".//{*}g[@class]") if g.get("class").split()[0] == kind]


def texts(group):
    return [text.text for text in group.iterfind("{*}text")]


def area(group):
    x, y, width, height = (
        float(group.find("{*}rect").get(k)) for k in ("x", "y", "width", "height")
    )
    return Rectangle(x, y, x + width, y + height)


@pytest.fixture(params=["wheel", "PATH"])
def either_graphviz(request, monkeypatch):
    if request.param == "wheel":
        pytest.importorskip("pygraphviz")
    else:
        monkeypatch.setitem(sys.modules, "pygraphviz", None)


def test_dot_has_frequencies_odds_and_nested_loops():
    graph = read_dot(bf.to_dot(analysis_of(NEST)))
    outer, inner, *nodes = graph["objects"]
    assert {tuple(drawn_text(node)) for node in nodes} == {
        (name, f"\N{MULTIPLICATION SIGN}{runs}")
        for name, runs in {"in": 1, "outer": 4, "inner": 30, "latch": 3, "out": 1}.items()
    }
    names = {node["_gvid"]: drawn_text(node)[0] for node in nodes}
    assert {names[n] for n in outer["nodes"]} == {"outer", "inner", "latch"}
    assert [names[n] for n in inner["nodes"]] == ["inner"]
    assert outer["subgraphs"] == [inner["_gvid"]]
    assert (outer["label"][-1], inner["label"][-2:]) == ("4", "10")
    labels = {(names[e["tail"]], names[e["head"]]): drawn_text(e) for e in graph["edges"]}
    assert labels["inner", "inner"] == ["90%", "weights"]
    assert labels["latch", "outer"] == []


def test_parallel_edges_are_one_arrow_with_their_sum():
    graph = read_dot(blockfreq("view", CASES / "unnamed-blocks.ll", "--format=dot").stdout.decode())
    assert sorted(drawn_text(edge)[0] for edge in graph["edges"] if drawn_text(edge)) == [
        "5%",
        "5%",
        "90%",
    ]


def test_hostile_names_stay_text(tmp_path):
    analysis = bf.analyze(bf.load(hostile_module(tmp_path))[SCRIPT])
    expected = [*map(printable, NAMES), "\\xff"]
    graph = read_dot(bf.to_dot(analysis))
    assert [drawn_text(node)[0] for node in graph["objects"]] == expected
    assert drawn_text(graph)[0] == SCRIPT

    svg = bf.to_svg(analysis)
    tags = {node.tag.partition("}")[2] for node in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "g", "rect", "text", "title", "path", "polygon"}
    assert [g.find("{*}title").text.split("  ")[0] for g in groups(svg, "block")] == expected


@pytest.mark.usefixtures("either_graphviz")
def test_svg_outlines_exactly_the_blocks_of_each_loop():
    svg = bf.to_svg(analysis_of(NEST))
    boxes = {texts(group)[0]: area(group) for group in groups(svg, "block")}
    inside = [{n for n, box in boxes.items() if box.overlap(area(g))} for g in groups(svg, "loop")]
    assert inside == [{"outer", "inner", "latch"}, {"inner"}]
    assert boxes["in"].top < boxes["outer"].top < boxes["inner"].top < boxes["latch"].top
    assert sorted(texts(g)[0] for g in groups(svg, "probability")) == ["10%", "25%", "75%", "90%"]
    parts = [area(group) for group in groups(svg, "block") + groups(svg, "probability")]
    assert not any(one.overlap(other) > 1 for one, other in combinations(parts, 2))


@pytest.mark.usefixtures("either_graphviz")
def test_every_arrow_of_random_graphs_joins_its_own_blocks():
    rng = random.Random(8)
    graphs = []
    for _ in range(25):
        size = rng.randint(2, 14)
        edges = [(0, 1), *((rng.randrange(size), rng.randrange(1, size)) for _ in range(2 * size))]
        graphs.append(HeatGraph(analysis_of(edges)))
    layouts = layout.lay_out([layout.LayoutRequest([graph]) for graph in graphs])
    for graph, placed in zip(graphs, layouts, strict=True):
        assert set(placed.splines) == {(e.source.id, e.target.id) for e in graph.analysis.edges}
        for (source, target), spline in placed.splines.items():
            assert Rectangle.around(spline.curve[0], 8, 8).overlap(placed.boxes[source])
            assert Rectangle.around(spline.tip, 8, 8).overlap(placed.boxes[target])


def test_endless_loops_and_dead_blocks_are_told_apart():
    svg = bf.to_svg(analysis_of([("in", "spin"), ("spin", "spin"), ("dead", "spin")]))
    blocks = {texts(group)[0]: group for group in groups(svg, "block")}
    assert texts(blocks["spin"])[1].endswith("∞")
    assert blocks["dead"].find("{*}rect").get("stroke-dasharray")
    assert texts(groups(svg, "loop")[0]) == ["endless loop"]


def test_a_huge_function_keeps_its_hottest_blocks_and_says_so(monkeypatch):
    monkeypatch.setattr(layout, "MAX_DRAWN_BLOCKS", 10)
    svg = bf.to_svg(analysis_of([("in", case, case) for case in range(1, 100)]))
    assert [texts(group)[0] for group in groups(svg, "block")] == ["in", *map(str, range(91, 100))]
    assert "+90" in texts(groups(svg, "block")[0])
    assert "Left out: the coldest 90 of 100 blocks." in svg


def test_long_edges_are_cut_before_they_can_slow_the_layout():
    ladder = [edge for n in range(700) for edge in ((n, n + 1, 999), (n, "fail", 1))]
    subgraph = prune(HeatGraph(analysis_of(ladder)), 800)
    assert len(subgraph.blocks) == 702
    assert sum(arc.probability > 0.5 for arc in subgraph.arcs) == 700
    assert len(subgraph.arcs) < 900
    assert f"{1400 - len(subgraph.arcs)} long or cold edges" in subgraph.note


@pytest.mark.parametrize("mishap", ["time.sleep(60)", "sys.exit(1)"])
def test_a_graph_that_defeats_graphviz_costs_only_itself(monkeypatch, mishap):
    stand_in = f"""
import sys, time
for line in sys.stdin:
    if "bad" in line: {mishap}
    print('{{\\n  "bb": "%s"\\n}}' % line.strip(), flush=True)
"""
    monkeypatch.setattr(graphviz, "find_graphviz", lambda: [sys.executable, "-IS", "-c", stand_in])
    monkeypatch.setattr(graphviz, "MAX_LAYOUT_SECONDS", 1.5)
    assert graphviz.place_graphs(["a", "bad", "c"]) == [{"bb": "a"}, None, {"bb": "c"}]


def test_without_graphviz_svg_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(bf.BlockfreqError, match=r"pip install '\.\[view\]'"):
        bf.to_svg(analysis_of(NEST))
    assert "digraph" in bf.to_dot(analysis_of(NEST))


def luminance(colour):
    """By WCAG 2."""
    channels = (part / 255 for part in bytes.fromhex(colour[1:]))
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scale", [colours.LIGHT[::-1], colours.DARK])
def test_lightness_alone_orders_the_scale_and_text_stays_legible(scale):
    assert all(luminance(a.fill) < luminance(b.fill) for a, b in pairwise(scale))
    for shade in scale:
        darker, lighter = sorted(map(luminance, shade))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5


def test_short_numbers():
    values = (0, 0.00775, 15.5, 999_999, 999_999.7, 1_234_567, 999.9e6, 2**64)
    assert " ".join(map(short_number, values)) == "0 0.00775 15.5 999,999 1M 1.23M 1G 1.84e+19"
    assert (
        " ".join(map(short_percent, (0, 0.1, 0.625, 1 - 2**-20, 1))) == "0% 10% 62.5% 99.9999% 100%"
    )
