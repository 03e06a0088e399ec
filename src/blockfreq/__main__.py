"""The start of the command, and of `python -m blockfreq`.

Builds call us on many small files, so the interpreter is tuned before the rest is imported. The
library leaves its caller's interpreter alone.
"""

import argparse
import gc
import typing


def start() -> typing.NoReturn:
    # A module's index is many long-lived objects, which frequent collections only rescan.
    gc.set_threshold(100_000, 20, 20)
    # argparse imports `locale` to seek translations that nobody ships: 3% of a small run's time.
    vars(argparse)["_"] = str
    # `typing` compiles each field's annotation in a named tuple, in case `eval` ever needs it:
    # another 6%. `eval` takes the text just as well.
    vars(typing)["compile"] = lambda text, *_: text
    from blockfreq.cli.main import run

    run()


if __name__ == "__main__":
    start()
