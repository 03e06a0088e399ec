"""In a browser: searching, addresses, the history, and that what is selected is in sight."""

import re

import pytest

import blockfreq as bf
from blockfreq.ir.demangle import short_name
from support.browser import CHROMIUM
from support.page import (
    block,
    cells,
    expect,
    expect_function,
    expect_selected,
    press,
    serving,
    visit,
    write_page,
)
from support.tools import needs

pytestmark = needs(CHROMIUM, "clang-22", "dot")


def test_from_the_overview_down_to_a_block_by_keyboard(tab, many):
    tab.goto(many.url)
    expect(tab.locator(".frame").nth(2)).to_have_text("put_all")
    widths = [tab.locator(".frame").nth(n).bounding_box()["width"] for n in (0, 2)]
    assert widths[1] / widths[0] == pytest.approx(0.762, abs=0.002)  # with `put` and `get`
    press(tab, "g ArrowDown ArrowDown Space")
    expect(tab.locator(".frame")).to_have_text(["all", "main", "put_all", "put", "get"])
    press(tab, "ArrowDown ArrowRight Enter")
    expect_function(tab, "get")
    press(tab, "u ArrowDown Enter")
    expect_function(tab, "put_all")
    expect_selected(tab, "get(i)", 7)
    press(tab, "d Enter")
    expect_function(tab, "put")
    press(tab, "o")
    expect(tab.locator("#flame")).to_be_visible()


def test_library_code_folds_away(tab, orders):
    tab.goto(orders.url)
    library = re.compile("introsort_loop")
    expect(tab.locator("#hot-functions a.row").first).to_contain_text("operator*")
    expect(tab.locator(".function, #hot-functions a.row", has_text=library)).to_have_count(0)
    tab.locator("#hot-functions button", has_text="in library code").click()
    expect(tab.locator("#hot-functions a.row", has_text=library)).to_be_visible()
    folded = tab.locator(".frame").count()
    tab.check("#flame-library input")
    assert tab.locator(".frame").count() > folded


def test_a_function_that_is_left_out_is_no_dead_end(tab, tmp_path, many):
    url = write_page(tmp_path, many.module, profile=many.profile, top=1)
    visit(tab, f"{url}#function=put_all")
    tab.locator("#callees a", has_text="put").click()
    expect(tab.locator("#no-graph")).to_contain_text("--serve")
    assert cells(tab.locator("#callers a.row"))[0][1:] == ["90,000", "put_all"]
    press(tab, "j m h")
    tab.fill("#search", "many.c:16")
    expect(tab.locator(".function .name")).to_have_text(["both"])


def test_a_named_function_brings_its_neighbours(tab, tmp_path, many):
    visit(tab, write_page(tmp_path, many.module, profile=many.profile, functions="both"))
    expect_function(tab, "both")
    for pane, name in [("callees", "get"), ("callers", "both"), ("callers", "dispatch")]:
        tab.locator(f"#{pane} a", has_text=name).click()
        expect_function(tab, name)


def test_the_exact_match_opens(tab, many):
    visit(tab, f"{many.url}#function=put_all")
    press(tab, "/ p u t Enter")
    expect_function(tab, "put")
    for query, names in {
        "put_*": ["put_all"],
        "@both": ["both"],
        "both()": ["both"],
        "MODES": ["modes"],
        "many.c;get": ["get"],
        "[gp][eu]t": ["put", "get"],
        "no such": [],
    }.items():
        tab.fill("#search", query)
        expect(tab.locator(".function .name")).to_have_text(names)
    expect(tab.locator("#no-match")).to_be_visible()


def test_every_spelling_that_is_printed_is_found(tab, orders, words):
    for program in (orders, words):
        tab.goto(program.url)
        spellings = [
            [function.name, spelling]
            for function in program.module
            for spelling in (function.name, function.demangled[:999], short_name(function.name))
        ]
        missed = tab.evaluate(
            """pairs => pairs.filter(([symbol, query]) =>
                !searchFunctions(DATA.functions, query).some(found => found.symbol === symbol))""",
            spellings,
        )
        assert missed == []


def test_back_returns_to_the_linked_block(tab, many):
    visit(tab, f"{many.url}#function=second&block=if.then")
    block(tab, "get(i)").click()
    block(tab, "entry").click()
    tab.go_back()
    expect_selected(tab, "put(i)", 11)


def test_back_returns_to_the_place_of_a_call_and_its_zoom(tab, tmp_path):
    source = tmp_path / "f.c"
    source.write_text(
        "void g(int);\nvoid f(int x) {\n  if (x > 9)\n    f(x / 2);\n  g(x);\n}\n"
        "void h(int x) {\n  if (x)\n    f(x);\n}\n"
    )
    url = write_page(tmp_path, bf.load(source, flags="-O0"))
    for name, call, line in [("h", "9: f(x)", 9), ("f", "4: f(x / 2)", 4)]:
        visit(tab, f"{url}#function={name}")
        expect_function(tab, name)
        block(tab, call).click()
        press(tab, "+ +")
        zoom = tab.get_attribute("#scene", "transform")
        press(tab, "Enter")
        expect(tab.locator(".block.selected")).not_to_contain_text(call)
        expect_function(tab, "f")
        tab.go_back()
        expect_selected(tab, call, line)
        expect(tab.locator("#scene")).to_have_attribute("transform", zoom)


def test_reload_keeps_the_line_the_guess_and_the_theme(tab, words):
    visit(tab, f"{words.url}#function=sieve")
    tab.locator(".line", has_text="j += i").click()
    press(tab, "m t")
    tab.reload()
    expect(tab.locator(".line.selected .number")).to_have_text("21")
    expect(tab.locator("#show-guess")).to_have_attribute("aria-pressed", "true")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")


def test_a_bad_link_gets_a_note(tab, many):
    for address, note in {
        "function=nope": "There is no function “nope”.",
        "function=second&block=nope": "This function has no block “nope”.",
        "function=second&line=99": "This function has no line “99”.",
        "function=put&copy=2": "“put” has no copy 2. This is the hottest.",
        "nonsense": "The address names no function.",
    }.items():
        tab.goto(f"{many.url}#{address}")
        expect(tab.locator("#notice")).to_have_text(note)
    for spelling, name in {"%25if.end": "if.end", "%if.then": "if.then"}.items():
        tab.goto(f"{many.url}#function=second&block={spelling}")
        expect(tab.locator("#card h2 .name")).to_have_text(name)
        expect(tab.locator("#notice")).to_be_hidden()


def test_a_hint_in_the_users_header_stands_at_its_own_line(tab, tmp_path):
    (tmp_path / "odd.h").write_text(
        "volatile int sink;\nstatic inline void odd(int x) {\n"
        "  if (__builtin_expect(x % 9 != 0, 0))\n    sink++;\n}\n"
    )
    source = tmp_path / "use.c"
    source.write_text(
        '#include "odd.h"\nint main() {\n  for (int i = 0; i < 900; i++) odd(i);\n}\n'
    )
    profile = bf.record(source)
    module = bf.load(source, profile=profile)
    [finding] = bf.check(module, profile)
    assert str(finding.location).endswith("odd.h:3")
    tab.goto(write_page(tmp_path, module, profile=profile))
    press(tab, "n")
    expect(tab.locator(".line.selected:has(+ .finding)")).to_contain_text("__builtin_expect")


def test_enter_follows_the_call_that_is_named(tab, many):
    visit(tab, f"{many.url}#function=both")
    expect_selected(tab, "put(n)", 16)
    press(tab, "Enter")
    expect_function(tab, "put")


def test_each_case_shows_its_own_code(tab, many):
    visit(tab, f"{many.url}#function=dispatch")
    for code in ("put(1);", "get(sink);", "both(3);", "sink*=3;", "sink%=1000;"):
        block(tab, f"28: {code}").dispatch_event("click")
        expect(tab.locator(".line.selected mark")).to_have_text(code)
        expect(tab.locator(".line.selected mark")).to_be_in_viewport(ratio=0.99)


def test_the_list_the_focus_and_the_selection_agree_on_a_finding(tab, many):
    first, second, third = [f.location.line for f in bf.check(many.module, many.profile)][:3]
    links = tab.locator("#findings a")
    tab.goto(many.url)
    links.first.focus()
    press(tab, "ArrowDown ArrowDown Enter")
    expect(links.nth(2)).to_be_focused()
    expect(links.nth(2)).to_have_attribute("aria-current", "true")
    expect_selected(tab, "unlikely", third)

    links.nth(1).click()
    expect_selected(tab, "unlikely", second)
    link = tab.url
    tab.goto("about:blank")
    visit(tab, link)
    press(tab, "n")
    expect_selected(tab, "unlikely", third)
    press(tab, "p p")
    expect_selected(tab, "unlikely", first)


@pytest.mark.parametrize("width", [800, 960, 1200])
def test_what_is_selected_is_in_sight_at_every_width(tab, many, width):
    tab.set_viewport_size({"width": width, "height": 600})
    tab.goto(many.url)
    for keys in ("n s", "n s", "n s", "p"):
        press(tab, keys)
        for part in (".line.selected + .finding", ".block.selected > rect", "#zoom-fit"):
            expect(tab.locator(part)).to_be_in_viewport(ratio=0.99)
    tab.click("#zoom-fit")  # which fails if another pane lies over it
    assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_the_note_on_missing_source_stays_in_sight(tab, words):
    visit(tab, f"{words.url}#function=quicksort")
    note = tab.locator("#source details:has(.line.selected) .note")
    expect(note).to_contain_text("was not found")
    expect(note).to_be_in_viewport(ratio=0.99)


def wide_switch(cases):
    weights = ", ".join(f"i32 {10_000 if n < 3 else 1}" for n in range(cases))
    table = " ".join(f"i32 {n}, label %case{n}" for n in range(cases))
    blocks = "".join(
        f"case{n}:\n  br label %tail{n}\ntail{n}:\n  br label %end\n" for n in range(cases)
    )
    return (
        f"define void @f(i32 %x) {{\nentry:\n  switch i32 %x, label %end [ {table} ], !prof !0\n"
        f'{blocks}end:\n  ret void\n}}\n!0 = !{{!"branch_weights", i32 1, {weights}}}\n'
    )


def test_the_cold_cases_of_a_wide_switch_fold_into_one_node_that_opens(tab, tmp_path):
    (tmp_path / "f.ll").write_text(wide_switch(600))
    visit(tab, write_page(tmp_path, bf.load(tmp_path / "f.ll")) + "#function=f&block=entry")
    assert tab.evaluate("byId('scene').getBBox().width") < 1500
    tab.locator(".fold", has_text="596 colder cases").click()
    tab.locator(".tile", has_text="case 599").click()
    press(tab, "ArrowDown")
    expect(tab.locator(".tile.selected")).to_contain_text("tail599")
    expect(tab.locator("#card .links")).to_have_text("fromcase599")
    press(tab, "f")
    expect(tab.locator("#fold-panel")).to_be_hidden()
    expect(tab.locator("#card h2 .name")).to_have_text("entry")


def test_a_changed_source_and_a_stopped_server_get_a_message(tab, mishaps, tmp_path):
    source = tmp_path / "f.c"
    source.write_text("void f(void) {}\nvoid g(void) {}\n")
    with serving(bf.load(source)) as server:
        source.write_text("// new\nvoid f(void) {}\nvoid g(void) {}\n")
        visit(tab, f"{server.url}#function=f")
        expect(tab.locator("#source .note")).to_contain_text("has changed since it was compiled")
    press(tab, "/ g Enter")
    expect(tab.locator("#notice")).to_contain_text("The server has stopped.")
    assert "ERR_CONNECTION_REFUSED" in mishaps.pop()
