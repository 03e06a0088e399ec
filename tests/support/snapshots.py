"""The ledger by the slow, plain method: a snapshot, a build and a run after every pass.

It shares nothing with `blame` but the reader and the exact solver. Only `main` may end the program.
"""

import re
from collections import defaultdict

import blockfreq as bf
from support.tools import run

_BANNER = re.compile(r"(?m)^; \*\*\* IR Dump After (.*?) on .*\*\*\*\n")
_TOP = re.compile(r'(?m)^(?:"[^"]*"|[-\w$.]+):.*\n(?:  \S+ = phi .*\n)*')
_RUNTIME = b"""
#include <stdio.h>
#include <stdlib.h>
static unsigned long counts[100000], used;
void hit(int block) { counts[block]++; if (block >= used) used = block + 1; }
__attribute__((destructor)) static void report(void) {
    FILE *file = fopen(getenv("COUNTS"), "w");
    for (unsigned long block = 0; block < used; block++) fprintf(file, "%lu\\n", counts[block]);
    fclose(file);
}
"""


def plain_ledger(module, passes, folder, arguments=()):
    """Return the final error of a profiled module, and what each pass and the start added to it."""
    run("clang-22", "-xc", "-", "-c", "-o", folder / "hit.o", input=_RUNTIME)
    start = run("opt-22", "-S", "-strip-debug", "-passes=instnamer", module).stdout
    flags = "-disable-output", "-print-after-all", "-print-module-scope", f"-passes={passes}"
    _, *parts = _BANNER.split(run("opt-22", *flags, input=start).stderr.decode())
    rows, error, last = defaultdict(float), 0.0, None
    for name, text in [("start", start.decode()), *zip(parts[::2], parts[1::2], strict=True)]:
        definitions = re.findall(r"(?ms)^define .*?^}", text), re.findall(r"(?m)^!\d.*", text)
        if definitions != last:
            before, error, last = error, _error(text, folder, arguments), definitions
            rows[name] += error - before
    return error, dict(rows)


def _error(text, folder, arguments):
    text = run("opt-22", "-S", "-passes=instnamer", input=text.encode()).stdout.decode()
    numbers = iter(range(100_000))
    counted = _TOP.sub(lambda top: f"{top[0]}  call void @hit(i32 {next(numbers)})\n", text)
    link = "clang-22", "-w", folder / "hit.o", "-xir", "-", "-lm"
    run(*link, "-o", folder / "counted", input=f"{counted}\ndeclare void @hit(i32)".encode())
    run(folder / "counted", *arguments, env={"COUNTS": str(folder / "counts")})
    counts = iter(map(int, (folder / "counts").read_text().split()))
    wrong = work = 0
    for function in bf.load(text.encode()):
        analysis = bf.analyze(function, solver="exact")
        for block in analysis:
            size, count = len(analysis.body.instructions(block.id)), next(counts, 0)
            wrong += size * abs((function.entry_count or 0) * block.frequency - count)
            work += size * count
    return wrong / work
