"""Running a whole process and reading what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

BLOCKFREQ = (sys.executable, "-m", "blockfreq")


class Cost(NamedTuple):
    cpu: float  # user and system seconds, with those of its children
    wall: float
    megabytes: float  # peak resident memory


def run(*command, **options):
    """Run a step that is not measured."""
    return subprocess.run([str(word) for word in command], check=True, **options)


def measure(*command, stdout=os.devnull, stderr=os.devnull, statuses=(0,)):
    """Run a command once, with its output going to the named files."""
    with open(stdout, "wb") as out, open(stderr, "wb") as err:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def least(costs):
    """Other work on the machine only ever adds to a cost, so the least is the truest."""
    return Cost(*map(min, zip(*costs, strict=True)))


def in_turns(runs, *commands, statuses=(0,)):
    """Return the least cost of each command. They take turns, so that drift hits all alike."""
    with tempfile.TemporaryDirectory() as folder:
        files = {name: os.path.join(folder, name) for name in ("stdout", "stderr")}
        rounds = [
            [measure(*command, **files, statuses=statuses) for command in commands]
            for _ in range(runs)
        ]
    return [least(costs) for costs in zip(*rounds, strict=True)]


def print_table(titles, rows):
    """Print Markdown, ready for docs/figures.md."""
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
