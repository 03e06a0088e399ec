"""What goes into the page, and the command that writes it."""

import sys

import pytest

import blockfreq as bf
from blockfreq.driver.page import choice
from blockfreq.report.page import detail, instructions
from support.page import contents, shown, unpack
from support.tools import CASES, blockfreq, needs, run

SERVER = CASES / "server-loop.ll"

CHAIN = """
define void @main() {
  br label %loop
loop:
  call void @busy()
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  call void @idle()
  ret void
}
define void @idle() {
  ret void
}
define internal void @busy() {
  %a = add i32 1, 2
  %b = add i32 %a, 3
  %c = add i32 %b, 4
  %d = add i32 %c, 5
  ret void
}
define available_externally void @borrowed() {
  ret void
}
declare i1 @more()
"""


@pytest.fixture(autouse=True)
def without_graphviz(monkeypatch):
    """The graphs are tested in the browser. Leaving them out saves a process for each page."""
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setattr("blockfreq.report.drawing.graphviz.shutil.which", lambda _: None)


def load(folder, text, name="program.ll"):
    (folder / name).write_text(text)
    return bf.load(folder / name)


def test_functions_are_ranked_as_by_hot(tmp_path):
    module = load(tmp_path, CHAIN)
    rows = contents(bf.to_html(module))["functions"]
    assert [row["symbol"] for row in rows] == ["busy", "main", "idle", "borrowed"]
    costs = [spot.instructions for spot in bf.hot(module)]
    assert [row["cost"] for row in rows] == pytest.approx(costs, rel=1e-3)


def test_a_large_program_keeps_its_hottest_and_says_what_is_left_out(tmp_path, monkeypatch):
    module = load(tmp_path, CHAIN)
    monkeypatch.setattr(choice, "_DEFAULT_FUNCTIONS", 2)
    data = contents(bf.to_html(module))
    assert list(shown(data)) == ["busy", "main"]
    assert len(data["functions"]) == 4
    assert data["leftOut"].startswith("2 of 4 functions are shown. Those left out have 0.8% of")
    assert list(shown(contents(bf.to_html(module, top=1)))) == ["busy"]
    assert contents(bf.to_html(module, top=0))["leftOut"] == ""
    assert list(shown(contents(bf.to_html(module, functions="b*")))) == ["busy", "main", "borrowed"]


def test_calls_link_to_the_static_function_of_their_own_module(tmp_path):
    other = CHAIN.replace("@main", "@other").replace("@idle", "@rest")
    rows = contents(bf.to_html([load(tmp_path, CHAIN), load(tmp_path, other, "other.ll")]))[
        "functions"
    ]
    for caller in (row for row in rows if row["symbol"] in ("main", "other")):
        busy, more = unpack(caller)["blocks"][1]["calls"]
        callee = rows[busy["function"]]
        assert (callee["symbol"], callee["module"]) == ("busy", caller["module"])
        assert (more["name"], more["function"]) == ("more", None)


def test_a_huge_function_lists_only_what_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(instructions, "MAX_PAGE_INSTRUCTIONS", 3)
    monkeypatch.setattr(detail, "MAX_PAGE_BLOCKS", 2)
    functions = shown(contents(bf.to_html(load(tmp_path, CHAIN))))
    [block] = functions["busy"]["blocks"]
    assert block["code"] == [
        "%a = add i32 1, 2",
        "%b = add i32 %a, 3",
        "ret void",
    ]
    assert block["size"] == 5
    assert [block["name"] for block in functions["main"]["blocks"]] == ["0", "loop"]
    assert functions["main"]["views"][0]["notes"] == ["Only the hottest 2 blocks are listed."]


@needs("llvm-as-22")
def test_bitcode_is_described_in_the_style_of_text(tmp_path):
    (tmp_path / "f.ll").write_text("""
declare i32 @g(ptr, double)
define i32 @f(i32 %x) {
entry:
  %y = call i32 @g(ptr null, double 1.5)
  switch i32 %y, label %end [ i32 -7, label %test  i32 8, label %test ]
test:
  %z = icmp slt i32 %x, 0
  br i1 %z, label %end, label %test
end:
  %r = phi i32 [ %y, %entry ], [ poison, %test ]
  ret i32 %r
}""")
    run("llvm-as-22", tmp_path / "f.ll")
    function = shown(contents(bf.to_html(bf.load(tmp_path / "f.bc"))))["f"]
    assert [text for block in function["blocks"] for text in block["code"]] == [
        "%i0 = call @g(ptr null, double 1.5)",
        "switch i32 %i0, label %end [\n    i32 -7, label %test\n    i32 8, label %test\n  ]",
        "%i2 = icmp slt i32 %arg0, i32 0",
        "br i1 %i2, label %end, label %test",
        "%i4 = phi [ %i0, %entry ], [ poison, %test ]",
        "ret i32 %i4",
    ]
    assert [when for _, when, *_ in function["blocks"][0]["successors"]] == ["default", "-7, 8"]
    assert "Described from bitcode" in function["listingNote"]


@needs("clang-22")
def test_inlined_code_links_to_its_own_line_and_to_the_call(tmp_path):
    (tmp_path / "help.h").write_text("void a(void);\nstatic void help(int x) {\n  if (x) a();\n}\n")
    source = tmp_path / "use.c"
    source.write_text(
        '#include "help.h"\n' + "// secret\n" + "\n" * 5 + "void use(int x) {\n\thelp(x);\n}\n"
    )
    run("clang-22", "-O1", "-g", "-S", "-emit-llvm", "use.c", cwd=tmp_path)
    module = bf.load(tmp_path / "use.ll")

    def view(**options):
        return shown(contents(bf.to_html(module, **options)))["use"]

    function = view()
    lines = {line["text"]: line for line in function["lines"]}
    assert lines["  if (x) a();"]["blocks"] == lines["    help(x);"]["blocks"] == [0, 1]
    assert function["lines"][function["blocks"][1]["line"]]["text"] == "    help(x);"
    assert "// secret" not in lines

    source.write_text("\n" + source.read_text())
    assert "has changed since it was compiled" in view()["files"][0]["note"]
    (tmp_path / "moved").mkdir()
    (tmp_path / "help.h").rename(tmp_path / "moved" / "help.h")
    assert "was not found" in view()["files"][1]["note"]
    assert view(source_dirs=tmp_path / "moved")["files"][1]["note"] == ""


def test_without_graphviz_the_page_says_how_to_get_it():
    data = contents(bf.to_html(bf.load(SERVER)))
    assert "pip install '.[view]'" in shown(data)["no_exit"]["noGraph"]
    assert [block["name"] for block in shown(data)["no_exit"]["blocks"]] == ["entry", "work"]


@pytest.mark.parametrize("solver", ["llvm", "exact", "llvm2014"])
def test_every_case_makes_a_page_with_the_findings_of_check(solver):
    modules = [bf.load(path) for path in sorted(CASES.glob("*.ll"))]
    data = contents(bf.to_html(modules, solver=solver))
    codes = [remark["title"] for remark in data["remarks"] if remark["kind"] == "finding"]
    assert codes == [finding.code for finding in bf.check(modules)] != []


def test_the_suffix_of_the_output_picks_the_format(tmp_path):
    for name, start in {"f.gv": "digraph", "page": "<!doctype html>"}.items():
        blockfreq("view", SERVER, "-f", "no_exit", "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "f.svg"], "takes one function, not 2 (fatal_exit, no_exit)"),
        (["-o", "f.png"], "dot -Tpng"),
        (["-o", "f.html", "-f", "absent"], "no function that the input defines matches 'absent'"),
    ],
)
def test_bad_requests_leave_no_file(tmp_path, words, message):
    process = blockfreq("view", SERVER, *words, check=False, cwd=tmp_path)
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in process.stderr.decode()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "Expecting property name"),
        ('{"command": "check", "findings": []}', "is no JSON report of `blame`"),
        ('{"command": "blame", "findings": [], "passes": [{"pass": 1}]}', "is damaged"),
    ],
)
def test_a_bad_report_of_blame(tmp_path, text, message):
    (tmp_path / "blame.json").write_text(text)
    with pytest.raises(bf.InputError, match=f"{message}.*blockfreq blame --run"):
        bf.to_html(bf.load(SERVER), blame=tmp_path / "blame.json")


def test_only_profiles_of_one_kind_stand_side_by_side():
    module = bf.load(CASES / "stale-samples.ll")
    samples = bf.load_profile(CASES / "stale-samples.fresh.prof")
    counts = bf.load_profile(CASES / "misexpect-noise.proftext")
    with pytest.raises(bf.InvalidValueError, match="cannot stand side by side"):
        bf.to_html(module, profile=samples, new_profile=counts)
    with pytest.raises(bf.InvalidValueError, match="needs a profile to stand beside"):
        bf.to_html(module, new_profile=counts)
