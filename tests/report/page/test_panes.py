"""In a browser: the panes of one function, and how they keep in step."""

import re
import shutil
import sys

import pytest

import blockfreq as bf
from blockfreq.support.formatting import printable
from support.browser import CHROMIUM
from support.hostile import NAMES, SCRIPT, hostile_module
from support.page import (
    TIMES,
    block,
    expect,
    expect_function,
    expect_selected,
    press,
    visit,
    write_page,
)
from support.tools import CASES, ROOT, blockfreq, needs

pytestmark = needs(CHROMIUM, "clang-22", "dot")


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    """The address of the example's page, made as a user makes it."""
    folder = tmp_path_factory.mktemp("fields")
    shutil.copy(ROOT / "examples" / "fields.c", folder)
    blockfreq("record", "fields.c", "-o", "run.profdata", cwd=folder)
    blockfreq("view", "fields.c", "-p", "run.profdata", "-o", "page.html", cwd=folder)
    return (folder / "page.html").as_uri()


def test_search_pick_a_function_click_a_block_and_see_its_line(tab, fields):
    visit(tab, fields + "#function=main")
    expect(tab.locator("#name")).to_have_text("main")
    tab.fill("#search", "SUM")
    expect(tab.locator(".function .name")).to_have_text(["sum_fields"])
    tab.click(".function")
    block(tab, "sum += value").click()
    line = tab.locator(".line.selected")
    expect(line).to_be_in_viewport()
    expect(line.locator(".text")).to_have_text("sum += value;")
    expect(line.locator(".runs")).to_have_text("100,000")  # 25 texts of 4,000 fields
    expect(tab.locator(".listing.selected")).to_contain_text("add nsw i64")
    tab.fill("#search", "no such")
    expect(tab.locator("#no-match")).to_be_visible()


def test_source_ir_edges_and_calls_lead_back_to_the_graph(tab, fields):
    visit(tab, fields + "#function=sum_fields")
    tab.locator(".line", has_text="fail(p)").click()
    expect_selected(tab, "fail(p)", 26)
    tab.locator(".instruction", has_text="@end_row").click()
    expect_selected(tab, "end_row()", 28)
    tab.locator("g.probability", has_text="92.31%").click()
    expect_selected(tab, "sum += value", 23)
    block(tab, "end_row()").click()
    tab.locator("#card a", has_text="end_row").click()
    expect(tab.locator("#facts")).to_contain_text("8,325 calls")  # 25 times 333 rows
    tab.go_back()
    expect_selected(tab, "end_row()", 28)


def test_lines_are_not_counted_by_phis_or_closing_braces(tab, fields):
    visit(tab, fields + "#function=sum_fields")
    for code, runs in {"long sum = 0": "", "unlikely(c": "108,325", "0x80": "8,325"}.items():
        expect(tab.locator(".line", has_text=code).locator(".runs")).to_have_text(runs)


def test_blocks_of_one_line_read_differently_and_are_picked_in_turn(tab, tmp_path):
    source = tmp_path / "f.c"
    source.write_text("void g(void);\nvoid f(int x) {\n  if (x) g(); // why\n}\n")
    visit(tab, write_page(tmp_path, bf.load(source)) + "#function=f&block=entry")
    expect(tab.locator(".block.selected text").last).to_have_text("3: if (x) g();")
    tab.locator(".line", has_text="why").click()
    expect(tab.locator(".block.selected text").last).to_have_text("3: g();")


def test_sorting(tab, fields):
    visit(tab, fields + "#function=sum_fields")
    names = tab.locator(".function .name")
    expect(names).to_have_text(["sum_fields", "fill", "end_row", "main", "fail"])
    tab.click("[data-sort=name]")
    expect(names).to_have_text(["end_row", "fail", "fill", "main", "sum_fields"])
    tab.click("[data-sort=name]")
    expect(names).to_have_text(["sum_fields", "main", "fill", "fail", "end_row"])


def test_a_finding_stands_in_place_and_the_switch_shows_the_guess(tab, fields):
    visit(tab, fields + "#function=fill")
    tab.click("#findings a")
    expect_selected(tab, "unlikely", 22)
    expect(tab.locator(".line.selected + .finding")).to_contain_text("wrong-hint")
    expect(tab.locator(".block.selected .badge")).to_be_visible()
    source = tab.get_attribute(".block.selected", "data-block")
    labels = tab.locator(f"g.probability[data-source='{source}']")
    expect(labels.filter(has_text="92.31%")).to_contain_text("profile")
    tab.click("#show-guess")
    expect(labels.filter(has_text="0.05%")).to_contain_text("hint")
    expect(tab.locator(".loop text")).to_have_text(f"loop {TIMES}32")

    link = tab.url
    tab.goto("about:blank")
    tab.goto(link)
    expect_selected(tab, "unlikely", 22)
    expect(tab.locator("#show-guess")).to_have_attribute("aria-pressed", "true")


def test_the_keyboard_alone(tab, fields):
    visit(tab, fields + "#function=main")
    expect(tab.locator("#name")).to_have_text("main")
    press(tab, "/ s u m Enter")
    expect_function(tab, "sum_fields")
    press(tab, "e ArrowDown ArrowDown ArrowDown")
    expect_selected(tab, "value * 10", 21)
    press(tab, "ArrowRight")
    expect_selected(tab, "unlikely", 22)
    press(tab, "ArrowDown")
    expect_selected(tab, "sum += value", 23)
    press(tab, "ArrowUp m ArrowDown")  # by the guess, the other way is the likelier
    expect_selected(tab, "0x80", 25)
    press(tab, "s ArrowDown")
    expect_selected(tab, "fail(p)", 26)
    press(tab, "g Enter")
    expect(tab.locator("#name")).to_have_text("fail")
    press(tab, "n")
    expect_selected(tab, "unlikely", 22)
    press(tab, "?")
    expect(tab.locator("#help")).to_be_visible()


def test_pan_zoom_and_fit(tab, fields):
    visit(tab, fields + "#function=sum_fields")
    node = block(tab, "sum += value")
    before = node.bounding_box()
    selected = tab.get_attribute(".block.selected", "data-block")
    tab.mouse.move(before["x"] + 10, before["y"] + 10)
    tab.mouse.down()
    tab.mouse.move(before["x"] + 70, before["y"] + 50, steps=2)
    tab.mouse.up()
    after = node.bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((60, 40), abs=3)
    assert tab.get_attribute(".block.selected", "data-block") == selected  # a drag is no click
    tab.mouse.wheel(0, -200)
    expect(tab.locator("#minimap")).to_be_visible()
    assert node.bounding_box()["width"] > 1.3 * before["width"]
    tab.click("#zoom-fit")
    assert node.bounding_box() == pytest.approx(before, abs=3)


def test_light_and_dark(tab, fields):
    visit(tab, fields + "#function=sum_fields")
    hottest = tab.locator(".block.selected > rect")
    expect(hottest).to_have_css("fill", "rgb(143, 23, 48)")
    tab.emulate_media(color_scheme="dark")
    expect(hottest).to_have_css("fill", "rgb(252, 214, 113)")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")
    press(tab, "t")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.emulate_media(color_scheme="light")


def test_hostile_names_stay_text(tab, tmp_path):
    tab.goto(write_page(tmp_path, bf.load(hostile_module(tmp_path))))
    expect(tab.locator(".frame").last).to_have_text(SCRIPT)
    tab.click("#hot-functions a")
    expect_function(tab, SCRIPT)
    press(tab, "e")
    expect(tab.locator("h1")).to_have_text("<i>.ll")
    expect(tab.locator(".line .text")).to_have_text(f"// {SCRIPT}")
    for name in NAMES[1:]:
        press(tab, "j")
        expect(tab.locator("#card h2")).to_contain_text(printable(name))
    tab.reload()
    expect(tab.locator(".block.selected")).to_contain_text(NAMES[-1])
    expect(tab.locator("img, i, .code b, h1 *")).to_have_count(0)


def test_the_policy_stops_any_other_script(mishaps, tab, fields):
    visit(tab, fields + "#function=sum_fields")
    has_run = tab.evaluate("""() => {
        document.body.append(Object.assign(document.createElement("script"), {text: "ran = 1"}));
        return "ran" in window;
    }""")
    assert not has_run
    expect(tab.locator("meta[http-equiv]")).to_have_attribute(
        "content", re.compile("^default-src 'none'")
    )
    assert "Content Security Policy" in mishaps.pop()


def test_ir_works_without_source_or_graphviz(tab, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    visit(tab, write_page(tmp_path, bf.load(CASES / "stale-samples.ll")) + "#function=f")
    expect(tab.locator("#source .note")).to_contain_text("was not found")
    expect(tab.locator("#no-graph")).to_contain_text("pip install")
    tab.locator(".instruction", has_text="br i1").first.click()
    expect(tab.locator("#card button.row")).to_have_count(2)
    expect(tab.locator(".line.selected")).to_be_visible()
    press(tab, "g ArrowDown ArrowLeft + 0")


def test_a_long_list_finds_a_function_that_was_left_out(tab, tmp_path):
    path = tmp_path / "many.ll"
    path.write_text("".join(f"define void @f{n}() {{\n  ret void\n}}\n" for n in range(300)))
    tab.goto(write_page(tmp_path, bf.load(path), top=2))
    expect(tab.locator("#left-out")).to_contain_text("2 of 300 functions")
    expect(tab.locator("#switch")).to_be_hidden()
    tab.focus("#functions")
    press(tab, "End Enter")
    expect(tab.locator(".function[aria-selected=true] .name")).to_have_text("f299")
    expect(tab.locator("#no-graph")).to_contain_text("left out")
    press(tab, "j m l Home Enter")
    expect(tab.locator(".block.selected")).to_be_visible()


def test_a_module_without_functions(tab, tmp_path):
    (tmp_path / "none.ll").write_text("declare void @f()\n")
    tab.goto(write_page(tmp_path, bf.load(tmp_path / "none.ll")))
    expect(tab.locator("#summary")).to_contain_text("The input defines no function.")
    press(tab, "] n j + 0 t")
