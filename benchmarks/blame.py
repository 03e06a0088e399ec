"""How fast and how right `blame` is on a program, with a run and without one.

    python benchmarks/blame.py program.c more.c --flags=-Iinclude --run 'input.txt'

The rules judge the program's pipeline, and are timed beside opt. Then snapshots are run, which
gives the ledger, and the truth about each of the rules' findings. A finding is real if the figure
after the pass misses the measured one by more than the tolerance, and by more than the one before.
"""

import argparse
import gc
import os
import resource
import shlex
import time

from measure import print_table

from blockfreq.audit.ledger.rows import CONTEXT
from blockfreq.audit.ledger.verdicts import is_confirmed
from blockfreq.driver.blame.counting import TimeLimits
from blockfreq.driver.blame.job import judge_module
from blockfreq.driver.blame.measuring import measure
from blockfreq.driver.blame.options import BlameOptions
from blockfreq.driver.blame.targets import target_of_run
from blockfreq.report.ledger import ledger_lines
from blockfreq.report.terminal import Style
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.replay import Replay
from blockfreq.toolchain.sources import Build

TOP = 20
OPT_RUNS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--flags", default="", help="for clang")
    parser.add_argument("--run", default="", help="the program's arguments")
    parser.add_argument("--passes", default="default<O2>")
    parser.add_argument("--verbose", action="store_true", help="list the findings and the ledger")
    parser.add_argument("--static", action="store_true", help="only time the rules")
    arguments = parser.parse_args()
    gc.set_threshold(100_000, 20, 20)  # as the command does
    options, build = BlameOptions(arguments.passes), Build(tuple(shlex.split(arguments.flags)))
    replay = Replay(shlex.split(arguments.run), os.getcwd())
    with scratch_folder() as folder:
        target = target_of_run(arguments.sources, replay, options, build, folder)
        modules, judging = timed(lambda: [judge_module(m, options, folder) for m in target.modules])
        piping = timed(lambda: [module.opt.run() for module in modules * OPT_RUNS])[1] / OPT_RUNS
        if arguments.static:
            figures = f"{piping:.2f}", f"{judging:.2f}", f"{judging / piping:.1f}"
            print_table(("opt, CPU s", "rules, CPU s", "ratio"), [figures])
            return
        static = {fault.finding for _, verifier in modules for fault in verifier.faults}
        limits = TimeLimits(options.timeout, float("inf"))
        ledger = measure(modules, target.links, target.replays, limits, folder, print)
    faults = [
        fault
        for _, verifier in modules
        for fault in verifier.faults + verifier.refuted
        if fault.finding._replace(measured=None) in static
    ]
    top = sorted(faults, key=lambda fault: -fault.finding.cost)[:TOP]
    real = [f.finding.measured is not None and is_confirmed(f, options.tolerance) for f in top]
    if arguments.verbose:
        for fault, is_real in zip(top, real, strict=True):
            finding = fault.finding
            print("real " if is_real else "FALSE", finding.measured, finding.function, finding)
        print("\n".join(ledger_lines(ledger, Style())))
    other = next(row.error for row in ledger.passes if row.pass_name == "other")
    context = sum(row.causes.get(CONTEXT, 0) for row in ledger.passes)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    figures = {
        "error": f"{ledger.error:.1%}",
        "other": f"{other / (ledger.error or 1):.0%}",
        "snapshots": ledger.builds,
        "CPU s": f"{cpu_seconds():.0f}",
        "MB": f"{max(usage.ru_maxrss for usage in usages) / 1024:.0f}",
        "rules / opt": f"{judging / piping:.1f}",
        "real": f"{sum(real)} of {len(top)}",
        "hidden": sum(verifier.negligible for _, verifier in modules),
        "explained": f"{ledger.explained / (ledger.error or 1):.0%}",
        "context": f"{context / (ledger.error or 1):.0%}",
    }
    print_table(tuple(figures), [list(figures.values())])


def timed(job):
    start = cpu_seconds()
    return job(), cpu_seconds() - start


def cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


if __name__ == "__main__":
    main()
