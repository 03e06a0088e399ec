"""Copies of the small projects in tests/projects, and what a captured build says of them."""

import os
import shutil
import sys
from contextlib import contextmanager

import pytest

import blockfreq as bf
from support.tools import ROOT, needs

PROJECTS = ROOT / "tests" / "projects"

captures = [
    pytest.mark.skipif(sys.platform != "linux", reason="captured builds need Linux"),
    needs("clang-22", "gcc", "make"),
]


def copy_project(kind, folder):
    if kind != "cargo":
        shutil.copytree(PROJECTS / "sources", folder, dirs_exist_ok=True)
    shutil.copytree(PROJECTS / kind, folder, dirs_exist_ok=True)
    return folder


@contextmanager
def inside(folder):
    """Work in a folder, with none of the compilers and flags that the test's caller has chosen."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "MAKEFLAGS", "CARGO_TARGET_DIR"):
            patch.delenv(name, raising=False)
        yield folder


def succeed(outcome):
    assert (outcome.status, outcome.warnings) == (0, []), outcome.summary
    return outcome


def calls(**selection):
    """Return how often each function was called, by its source's name and its own."""
    return {
        (os.path.basename(spot.location.file), spot.demangled): spot.runs
        for spot in bf.hot(bf.load_build(**selection))
        if spot.location is not None
    }
