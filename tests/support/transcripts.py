"""Running the shell transcripts of the manual, and holding them against what they print."""

import re
import shlex
import subprocess
import sys

FENCED = re.compile(r"(?ms)^```([\w-]*)\n(.*?)^```$")
# The pages say `blockfreq` and `opt`, and the one that is meant may have another name on PATH.
PRELUDE = f"""set -o pipefail
blockfreq() {{ {shlex.quote(sys.executable)} -m blockfreq "$@"; }}
opt() {{ opt-22 "$@"; }}
"""


def fits(expected, actual):
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in expected.splitlines()
    )
    return re.fullmatch("".join(lines), actual) is not None


def run_console(block, timeout=300):
    before, *steps = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", block)
    assert steps and not before, f"a console block starts with `$ `:\n{block}"
    for command, expected in zip(steps[::2], steps[1::2], strict=True):
        process = subprocess.run(
            ["bash", "-c", PRELUDE + command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=timeout,
        )
        transcript = f"$ {command}\n{process.stdout}"
        assert process.returncode == ("warning:" in process.stdout), transcript  # 1 for findings
        assert fits(expected, process.stdout), transcript


if __name__ == "__main__":  # for scripts/tutorials
    with open(sys.argv[1], encoding="utf-8") as page:
        blocks = [text for kind, text in FENCED.findall(page.read()) if kind == "shell-session"]
    assert blocks, "the page has no step to run"
    for block in blocks:
        run_console(block, timeout=1800)
