"""Write PostgreSQL's heat map, and print its cost, its size and how fast it responds in Chromium.

    python benchmarks/page.py [--runs 3]

A response lasts from the input until the result is in the document and two frames have been drawn.
Every figure is the least of the runs. Use a compiled install with the `dev` extra.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import corpus
from measure import BLOCKFREQ, in_turns, print_table

sys.path.append(str(corpus.HERE.parent / "tests"))
from support.browser import browser_tab

TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def respond(tab, action, result):
    start = time.perf_counter()
    action()
    tab.locator(result).first.wait_for(state="attached")
    tab.evaluate(TWO_FRAMES)
    return time.perf_counter() - start


def responses(tab, path):
    """Return the seconds that each step takes, on the largest function that the page shows."""
    tab.goto("about:blank")
    seconds = {"open": respond(tab, lambda: tab.goto(path.as_uri()), ".block.selected")}
    name, blocks = tab.evaluate(
        "DATA.functions.filter(f => f.packed).map(f => [f.name, f.blocks])"
        ".sort((a, b) => b[1] - a[1])[0]"
    )
    keys, row = tab.keyboard, f".function:first-child .name:text-is('{name}')"
    steps = {
        "sort by name": (lambda: tab.click("[data-sort=name]"), "[data-sort=name][data-order]"),
        "search": (lambda: tab.fill("#search", name), row),
        f"open {name}, {blocks:,} blocks": (lambda: tab.click(row), f"#name:text-is('{name}')"),
        "select a block": (lambda: keys.press("e"), ".block.selected[data-block='0']"),
        "show the whole graph": (lambda: keys.press("0"), "#overview[hidden]"),
    }
    return seconds | {step: respond(tab, *how) for step, how in steps.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "postgres.html")
        inputs = {"bitcode": corpus.bitcode("postgres"), "text": corpus.text("postgres")}
        rows = []
        for form, source in inputs.items():
            [cost] = in_turns(runs, (*BLOCKFREQ, "view", source, "-o", path))
            size = f"{path.stat().st_size / 1e6:.1f} MB"
            rows.append([f"PostgreSQL, {form}", f"{cost.wall:.1f} s", f"{cost.cpu:.1f} s", size])
        print_table(["Input", "Wall", "CPU", "Page"], rows)
        with browser_tab() as tab:
            trials = [responses(tab, path) for _ in range(runs)]
    rows = [[step, f"{min(trial[step] for trial in trials):.2f} s"] for step in trials[0]]
    print_table(["Step", "Response"], rows)


if __name__ == "__main__":
    main()
