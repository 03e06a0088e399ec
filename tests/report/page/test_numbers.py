"""In a browser, the page's numbers are those of `hot`, `show` and `check`, and none is made up."""

import re

import pytest

import blockfreq as bf
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import format_amount
from support.browser import CHROMIUM
from support.page import TIMES, block, cells, expect, expect_selected, press, visit
from support.tools import needs

pytestmark = needs(CHROMIUM, "clang-22", "dot")


def own_spots(program, by):
    spots = bf.hot(program.module, profile=program.profile, by=by)
    return [s for s in spots if s.instructions and not (s.location and is_library(s.location))]


def symbol_of(program, name):
    return next(s.function for s in own_spots(program, "function") if name in s.demangled)


@pytest.mark.parametrize("name", ["orders", "words"])
def test_the_overview_ranks_as_hot_does(tab, request, name):
    program = request.getfixturevalue(name)
    tab.goto(program.url)
    for by, cost, runs in [("function", 2, 3), ("line", 1, 2), ("loop", 1, None)]:
        rows = cells(tab.locator(f"#hot-{by}s a.row"))[:6]
        spots = own_spots(program, by)[:6]
        assert [row[cost] for row in rows] == [format_amount(s.instructions) for s in spots]
        assert rows[0][0] == f"{spots[0].share:.1%}"
        if runs:
            assert [row[runs] for row in rows] == [format_amount(s.runs) for s in spots]


@pytest.mark.parametrize(("name", "line"), [("orders", 23), ("words", 20)])
def test_the_hottest_function_opens_at_the_line_that_hot_ranks_first(tab, request, name, line):
    program = request.getfixturevalue(name)
    assert own_spots(program, "line")[0].location.line == line
    tab.goto(program.url)
    tab.locator("#hot-functions a.row").first.click()
    expect(tab.locator(".line.selected .number")).to_have_text(str(line))


def test_each_source_line_has_the_numbers_of_hot(tab, words):
    sieve = symbol_of(words, "sieve")
    visit(tab, f"{words.url}#function={sieve}")
    gutters = cells(tab.locator("details:first-child > .line .gutter"))
    lines = {int(line): (cost, runs) for cost, runs, line in gutters if cost}
    spots = bf.hot(words.module, profile=words.profile, by="line", functions=sieve)
    assert lines == {
        spot.location.line: (format_amount(spot.instructions), format_amount(spot.runs))
        for spot in spots
        if spot.location.file.endswith("words.rs")
    }
    assert lines[12][1] == "1"  # the line with `fn` runs as often as it is called

    block(tab, "999,999").first.dispatch_event("click")
    expect(tab.locator("#card .facts").first).to_contain_text("count 999,999 · 999,999 per call")


def test_blocks_and_edges_have_the_counts_of_show(tab, many):
    analysis = bf.analyze(many.module["second"], profile=many.profile)
    visit(tab, f"{many.url}#function=second&block=entry")
    for each in analysis:
        expect(tab.locator("#card h2 .name")).to_have_text(each.name)
        expect(tab.locator("#card .facts").first).to_contain_text(f"count {each.count:,} ")
        if each.edges:
            taken = [row[0] for row in cells(tab.locator("#card button.row"))]
            assert taken == [f"{edge.count:,}" for edge in each.edges]
        press(tab, "j")


def test_the_findings_are_those_of_check_at_its_lines(tab, many):
    findings = bf.check(many.module, many.profile)
    tab.goto(many.url)
    messages = [finding.message.replace("`", "") for finding in findings]
    expect(tab.locator("#all-findings .message")).to_have_text(messages)
    for finding, message in zip(findings, messages, strict=True):
        press(tab, "n")
        expect(tab.locator(".line.selected + .finding")).to_contain_text(message)
        expect(tab.locator(".line.selected .number")).to_have_text(str(finding.location.line))


def test_callers_and_callees_have_their_counts(tab, many):
    visit(tab, f"{many.url}#function=put")
    callers = {name: calls for _, calls, name in cells(tab.locator("#callers a.row"))}
    assert callers == {
        "put_all": "90,000",
        "second": "17,142",
        "modes": "500",
        "both": "101",
        "dispatch": "100",
        "never": "0",
    }
    tab.locator("#callers a", has_text="second").click()
    expect_selected(tab, "put(i)", 11)
    assert [row[1:] for row in cells(tab.locator("#callees a.row"))] == [
        ["17,142", "put"],
        ["16,000", "get"],
    ]


def test_a_branch_that_never_ran_has_no_measured_probability(tab, many):
    visit(tab, f"{many.url}#function=never&block=entry")
    assert [row[:2] for row in cells(tab.locator("#card button.row"))] == [["0", "\u2013"]] * 2
    expect(tab.locator("#graph .probability")).to_have_count(0)
    press(tab, "m")
    expect(tab.locator("#graph .probability")).to_have_count(2)


def test_under_guess_the_hottest_block_is_the_guessed_one(tab, many):
    visit(tab, f"{many.url}#function=modes")
    press(tab, "h")
    expect(tab.locator(".line.selected .number")).to_have_text("19")
    press(tab, "m h")
    expect(tab.locator(".line.selected .number")).to_have_text("21")
    measured, guess = tab.locator("#card .facts").all()
    expect(measured).to_have_text(re.compile("^Measuredcount 0 · 0 per call"))
    expect(guess).to_have_text(re.compile(rf"^Guess[\d.]+ per call · in loop {TIMES}32"))


def test_each_row_says_which_function_it_is(tab, orders, words):
    for program, wanted in [
        (orders, ["operator*<double, 96>", "operator*<int, 40>", "operator+"]),
        (words, ["total<u32>", "total<u8>"]),
    ]:
        tab.goto(program.url)
        tab.set_viewport_size({"width": 1500, "height": 2000})
        tab.click("#show-library")
        expect(tab.locator(".function")).to_have_count(len(program.module))
        rows = [(row[0], *row[4:]) for row in cells(tab.locator(".function"))]
        assert len(set(rows)) == len(rows)
        assert set(wanted) <= {name for name, *_ in rows}
        assert tab.locator(".function .name").first.bounding_box()["width"] > 250


def test_long_names_hide_no_number(tab, orders):
    tab.set_viewport_size({"width": 800, "height": 800})
    visit(tab, f"{orders.url}#function=main")
    analysis = bf.analyze(orders.module["main"])
    longest = max((b for b in analysis if len(b.edges) == 2), key=lambda b: len(b.name))
    assert len(longest.name) > 80
    tab.goto(f"{orders.url}#function=main&block={longest.name}")
    expect(tab.locator("#card h2 .name")).to_have_attribute("title", longest.name)
    assert not tab.locator("#card h2 .name").text_content().startswith("_Z")
    for number in tab.locator("#card :is(.chip, .number), .listing.selected .chip").all():
        box = number.bounding_box()
        assert box["x"] + box["width"] <= 800
        assert number.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
