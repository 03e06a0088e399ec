"""Finding and running the real tools that the tests take as their oracle."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
LLVM_TESTS = ROOT.parent / "shared" / "llvm-tests"
PRINTERS = "print<branch-prob>,print<block-freq>"

needs_llvm_tests = pytest.mark.skipif(
    not LLVM_TESTS.is_dir(), reason="LLVM's test inputs are not in ../shared/llvm-tests"
)


def needs(*tools):
    """Skip a test where one of these programs is not on PATH."""
    missing = [tool for tool in tools if shutil.which(tool) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def run(*command, check=True, **options):
    """Run a program to its end, and return the process with its output as bytes."""
    process = subprocess.run(
        [str(word) for word in command], capture_output=True, timeout=300, **options
    )
    assert not check or process.returncode == 0, process.stderr.decode(errors="replace")
    return process


def blockfreq(*arguments, check=True, env=None, **options):
    """Run the command as a user does."""
    env = {**os.environ, **(env or {})}
    return run(sys.executable, "-m", "blockfreq", *arguments, check=check, env=env, **options)


def opt_printout(path, *flags, before=""):
    """Return what opt-22 prints of probabilities and frequencies, less its warnings.

    The result is None if opt refuses the file. `before` is a pipeline to run first.
    """
    passes = f"{before},function({PRINTERS})" if before else PRINTERS
    process = run("opt-22", "-disable-output", f"-passes={passes}", *flags, path, check=False)
    if process.returncode:
        return None
    start = process.stderr.find(b"Printing analysis")
    return process.stderr[start:] if start >= 0 else b""
