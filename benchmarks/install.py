"""How long `pip install .` takes, from a clean copy of HEAD into a new environment.

    python benchmarks/install.py [COMMIT ...]

Each commit lends its setup.py, so that ways of building are compared on the same code.
The C compiler uses every core, so wall time means something only on an idle machine.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measure import measure, print_table, run

ROOT = Path(__file__).resolve().parent.parent


def install(commit, folder):
    archive, tree = folder / "tree.tar", folder / "tree"
    tree.mkdir()
    run("git", "-C", ROOT, "archive", "HEAD", "-o", archive)
    run("tar", "-xf", archive, "-C", tree)
    with (tree / "setup.py").open("wb") as setup:
        run("git", "-C", ROOT, "show", f"{commit}:setup.py", stdout=setup)
    run(sys.executable, "-m", "venv", folder / "venv")
    return measure(folder / "venv/bin/pip", "install", tree)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commits", nargs="*", metavar="COMMIT", default=["HEAD"])
    rows = []
    for commit in parser.parse_args().commits:
        with tempfile.TemporaryDirectory() as folder:
            cost = install(commit, Path(folder))
        rows.append([commit, f"{cost.wall:.0f} s", f"{cost.cpu:.0f} s", f"{cost.megabytes:.0f} MB"])
    print_table(["setup.py of", f"Wall, on {os.cpu_count()} cores", "CPU", "Memory"], rows)


if __name__ == "__main__":
    main()
