"""In a browser: hints, a second workload, `blame`'s ledger, machine code and time."""

import json
import re
from collections import Counter

import pytest

import blockfreq as bf
from blockfreq.audit.ledger.rows import Ledger, PassError, WrongBlock
from blockfreq.profile.perf.profile import TimeProfile
from blockfreq.profile.perf.times import SymbolTime, Times
from blockfreq.report.findings_json import report_fields
from support.browser import CHROMIUM
from support.page import cells, expect, expect_function, expect_selected, press, visit, write_page
from support.tools import blockfreq, needs

pytestmark = needs(CHROMIUM, "clang-22", "dot")

MODES = """\
#include <stdlib.h>
#define unlikely(x) __builtin_expect(!!(x), 0)
volatile long sink;
__attribute__((noinline)) void add(long x) { sink += x; }
__attribute__((noinline)) void take(long x) { sink -= x; }
static inline void check(long i) {
  if (unlikely(i == 77))
    add(i);
}
__attribute__((noinline)) void once(long i) { check(i); }
int main(int count, char **words) {
  long step = atol(words[1]);
  once(step);
  for (long i = 0; i < 1000; i++) {
    check(i);
    if (unlikely(i % step))
      add(i);
    else
      take(i);
  }
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("modes") / "modes.c"
    path.write_text(MODES)
    return path


def test_each_hint_has_its_verdict_at_its_line_wherever_it_is_inlined(tab, tmp_path, source):
    profile = bf.record(source, args="10")
    module = bf.load(source, profile=profile)
    url = write_page(tmp_path, module, profile=profile)
    tab.goto(url)
    assert [hint.verdict for hint in bf.hints(module, profile)] == ["wrong", "right"]
    expect(tab.locator("#all-hints b")).to_have_text(["wrong", "right"])
    tab.locator("#all-hints a").last.click()
    verdict = tab.locator(".line:has-text('i == 77') + .hint")
    expect(verdict).to_have_text("rightunlikely(i == 77): held in 99.9% of 1,001 runs")
    expect(tab.locator(".line:has-text('i % step') + .finding")).to_be_visible()
    expect(tab.locator("#source .hint")).to_have_count(1)  # the finding stands for the wrong one
    tab.goto(f"{url}#function=once")
    expect_function(tab, "once")
    expect(verdict).to_be_visible()


def test_two_workloads_stand_side_by_side(tab, source):
    folder = source.parent
    blockfreq("build", "--", "clang-22", "-O2", "-g", "modes.c", "-o", "modes", cwd=folder)
    for name, step in {"even": 2, "rare": 100}.items():
        bf.run([folder / "modes", str(step)], name=name, build=folder / ".blockfreq")
    blockfreq("view", "--workload=even", "--new-workload=rare", "-o", "two.html", cwd=folder)
    tab.goto((folder / "two.html").as_uri())
    rows = {row[-1]: row[:-1] for row in cells(tab.locator("#workloads a.row"))}
    assert (rows["add"][3:], rows["take"][3:]) == (["501", "991"], ["500", "10"])
    spots = bf.hot(bf.load_build(folder / ".blockfreq", workloads="rare"), functions="add")
    assert rows["add"][2] == f"{spots[0].share:.1%}"

    tab.locator("#workloads a", has_text="main").click()
    expect(tab.locator(".line:has-text('take(i)') .runs")).to_have_text(["500", "10"])
    tab.locator(".line", has_text="i % step").click()
    tab.click("#show-measured")
    assert cells(tab.locator("#card .titles"))[0][1:4] == ["even", "rare", "Guess"]
    assert ["500", "50%", "99%", "0.05%"] in [row[:4] for row in cells(tab.locator("#card .row"))]
    press(tab, "m")
    tab.reload()
    expect(tab.locator("#switch [aria-pressed=true]")).to_have_text("rare")
    expect(tab.locator(".block", has_text="17: add(i)")).to_contain_text("990")


def test_the_ledger_leads_to_the_line_that_a_pass_left_wrong(tab, tmp_path, source):
    module = bf.load(source)
    add = next(b.location for b in bf.analyze(module["main"]) if b.location.line == 17)
    worst = WrongBlock("main", "gone.after.the.pass", add, 500.0, 900, "guess")
    rows = [
        PassError("<b>Pass", 0.25, {"guess": 0.25}, [worst], {}),
        PassError("start", 0, {}, [], {}),
    ]
    findings = bf.Findings()
    findings.audit, findings.ledger = "blame", Ledger(0.25, rows, 0, 2, 0)
    (tmp_path / "blame.json").write_text(json.dumps(report_fields(findings)))
    tab.goto(write_page(tmp_path, module, blame=tmp_path / "blame.json"))
    expect(tab.locator("#ledger h2")).to_contain_text("25.0% wrong")
    assert cells(tab.locator("#ledger .row:not(.titles)")) == [
        ["+25.0%", "<b>Passguess on a new branch +25.0%"],
        ["+0.0%", "start"],
    ]
    tab.click("#ledger a")
    expect_selected(tab, "add(i)", 17)
    expect(tab.locator(".line.selected + .blame")).to_contain_text("500 times, and ran 900")


@needs("valgrind")
def test_machine_code_has_its_addresses_counts_and_taken_jumps(tab, tmp_path, source):
    inputs = bf.load_all(source, machine=True, run="10")
    [module], profile = inputs, inputs.profile
    tab.goto(write_page(tmp_path, module, profile=profile))
    jump = next(each for each in bf.jumps(module, profile) if each.cause.startswith("wrong"))
    expect(tab.locator("#all-jumps b").first).to_have_text(jump.cause)
    tab.locator("#all-jumps a").first.click()
    expect(tab.locator("#listing-title")).to_have_text("Machine code")
    expect(tab.locator("#source .jump", has_text=f"{jump.address:#x}")).to_be_in_viewport()
    block = bf.analyze(module["main"], profile=profile)[jump.block]
    expect(tab.locator("#card h2")).to_contain_text(f"{block.name}{block.address:#x}")
    expect(tab.locator("#card .facts").first).to_contain_text(f"count {block.count:,} ")
    expect(tab.locator(".listing.selected .instruction").last).to_have_text(re.compile(r"\bj"))


def test_time_is_shown_as_time_and_nothing_is_judged_by_it(tab, tmp_path, source):
    module = bf.load(source)
    places = {block.location.line: block.location for block in bf.analyze(module["main"])}
    at = {line: place._replace(file=str(source)) for line, place in places.items()}
    symbols = [
        SymbolTime("modes", "main", 1, Counter({at[17]: 60_000_000, at[19]: 20_000_000})),
        SymbolTime("libc.so", "atol", 0, Counter({None: 20_000_000})),
    ]
    profile = TimeProfile("perf.data", Times("cpu-clock", 100, symbols, {"modes": ""}))
    url = write_page(tmp_path, module, profile=profile)
    tab.goto(url)
    expect(tab.locator("#summary")).to_contain_text("20% of the time is outside")
    assert cells(tab.locator("#hot-functions a.row")) == [["80.0%", "", "80 ms", "", "main"]]
    assert [row[:2] for row in cells(tab.locator("#hot-lines a.row"))] == [
        [f"{spot.share:.1%}", f"{spot.instructions:g} ms"]
        for spot in bf.hot(module, profile=profile, by="line", functions="main")
    ]
    expect(tab.locator("#all-findings")).to_contain_text("check judged nothing")
    expect(tab.locator("#flame")).to_be_hidden()
    visit(tab, f"{url}#function=main")
    expect_selected(tab, "60 ms", 17)
    expect(tab.locator(".line.selected .cost")).to_have_text("60 ms")
    expect(tab.locator("#graph .probability")).to_have_count(0)
