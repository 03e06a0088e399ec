"""Serve PostgreSQL's page, write it as a file, and print how fast each responds in Chromium.

    python benchmarks/page.py [--runs 3]

A response lasts from the input until the result is in the document and two frames have been drawn.
Every figure is the least of the runs. Processor time is that of the server with its children, and
of the page's own thread. Use a compiled install with the `dev` extra.
"""

import argparse
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpus
import psutil
from measure import BLOCKFREQ, in_turns, print_table

sys.path.append(str(corpus.HERE.parent / "tests"))
from support.browser import browser_tab

TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
LARGEST, AT_RANDOM = 15, 25  # functions that are opened


class Stopwatch:
    def __init__(self, tab, server):
        self._tab, self._server = tab, psutil.Process(server.pid)
        self._session = tab.context.new_cdp_session(tab)
        self._session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def server_cpu(self):
        return sum(self._server.cpu_times()[:4])

    def respond(self, action, result):
        """Return the wall time and the processor time until the selector `result` matches."""
        cpu, start = self._cpu(), time.perf_counter()
        action()
        self._tab.locator(result).first.wait_for(state="attached")
        self._tab.evaluate(TWO_FRAMES)
        return time.perf_counter() - start, self._cpu() - cpu

    def _cpu(self):
        metrics = self._session.send("Performance.getMetrics")["metrics"]
        return self.server_cpu() + next(m["value"] for m in metrics if m["name"] == "TaskDuration")


def open_functions(tab, watch):
    """Return what it takes to open the largest functions and some others, by name."""
    names = tab.evaluate(
        "DATA.functions.toSorted((a, b) => b.blocks - a.blocks).map(f => f.symbol)"
    )
    costs = {}
    for name in [*random.Random(1).sample(names[LARGEST:], AT_RANDOM), *names[:LARGEST]]:
        tab.fill("#search", name)
        shown = f"#function:has(#name:text-is('{name}')) .listing.selected"
        costs[name] = watch.respond(lambda: tab.press("#search", "Enter"), shown)
    return costs


def serve(tab, source):
    """Return the cost of each step and of each function, and the server's peak memory in MB."""
    tab.goto("about:blank")
    start = time.perf_counter()
    command = [*BLOCKFREQ, "view", source, "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = server.stdout.readline().decode().strip()
            wall, watch = time.perf_counter() - start, Stopwatch(tab, server)
            steps = {
                "start the server": (wall, watch.server_cpu()),
                "load the overview": watch.respond(lambda: tab.goto(url), "#hot-functions"),
                "search": watch.respond(lambda: tab.fill("#search", "heap_*"), ".function"),
            }
            functions = open_functions(tab, watch)
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.send_signal(signal.SIGINT)
    return steps, functions, int(status.partition("VmHWM:")[2].split()[0]) / 1024


def least_of(trials):
    return {key: [*map(min, zip(*(t[key] for t in trials), strict=True))] for key in trials[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    runs, source = parser.parse_args().runs, corpus.bitcode("postgres")
    with browser_tab() as tab:
        tab.set_default_timeout(600_000)
        steps, functions, peaks = zip(*(serve(tab, source) for _ in range(runs)), strict=True)
    costs, opened = least_of(steps), least_of(functions)
    costs["open a function: median"] = map(statistics.median, zip(*opened.values(), strict=True))
    slowest = max(opened, key=lambda name: opened[name][1])
    costs[f"open a function: slowest, {slowest}"] = opened[slowest]
    rows = [[step, *(f"{seconds:.2f} s" for seconds in cost)] for step, cost in costs.items()]
    print_table(["Served", "Wall", "CPU"], rows)
    print(f"The server's peak memory is {min(peaks):.0f} MB.\n")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "postgres.html")
        commands = (*BLOCKFREQ, "view", source, "-o", path), (*BLOCKFREQ, "hot", source)
        costs = in_turns(runs, *commands)
        names = f"write the file, {path.stat().st_size / 1e6:.1f} MB", "`hot`, for comparison"
    rows = [[n, f"{c.wall:.1f} s", f"{c.cpu:.1f} s"] for n, c in zip(names, costs, strict=True)]
    print_table(["Not served", "Wall", "CPU"], rows)


if __name__ == "__main__":
    main()
