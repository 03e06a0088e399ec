"""The time and memory of commands on the captured build in the working directory.

    python benchmarks/large_build.py [COMMAND ...]

Memory is that of all processes together, with the workers and their compilers. A page that several
of them share counts once. It is sampled, which needs Linux.
"""

import argparse
import contextlib
import resource
import subprocess
import time

import psutil
from measure import BLOCKFREQ, print_table

SAMPLE_SECONDS = 0.2


def megabytes_now(process):
    """Return the memory of a process and all below it, and that of the largest."""
    sizes = []
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                sizes.append(member.memory_full_info())
    return sum(s.pss for s in sizes) / 2**20, max((s.rss for s in sizes), default=0) / 2**20


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(command):
    start, cpu, samples = time.perf_counter(), cpu_of_children(), [(0, 0)]
    with psutil.Popen([*BLOCKFREQ, command], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            samples.append(megabytes_now(process))
            time.sleep(SAMPLE_SECONDS)
    if process.returncode not in (0, 1):
        raise SystemExit(f"{command} ended with status {process.returncode}")
    seconds = cpu_of_children() - cpu, time.perf_counter() - start
    peaks = map(max, zip(*samples, strict=True))
    return [command, *(f"{each:.0f} s" for each in seconds), *(f"{each:.0f} MB" for each in peaks)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commands", nargs="*", metavar="COMMAND", default=["hot", "check"])
    rows = [cost_of(command) for command in parser.parse_args().commands]
    print_table(["Command", "CPU", "Wall", "All processes", "The largest"], rows)


if __name__ == "__main__":
    main()
