"""Running the command on a terminal of a known width."""

import os
import re
import subprocess
import sys
import termios
from contextlib import suppress

COLOR = re.compile(r"\x1b\[\d+m")


def on_terminal(columns, *arguments, **variables):
    """Return what the command writes to standard output, when that is a terminal."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
    process = subprocess.Popen(
        [sys.executable, "-m", "blockfreq", *map(str, arguments)],
        stdout=theirs,
        stderr=subprocess.DEVNULL,
        env={**inherited, "TERM": "xterm", **variables},
    )
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as screen, suppress(OSError):  # how Linux says "closed"
        while chunk := screen.read(1 << 16):
            output += chunk
    assert process.wait() in (0, 1)
    return output.decode().replace("\r\n", "\n")
