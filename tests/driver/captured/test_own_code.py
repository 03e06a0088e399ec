"""Results are about the user's own code first, and every file opens from the working directory."""

from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import captures, inside, succeed
from support.tools import blockfreq

pytestmark = captures

HEADER = """
__attribute__((noinline)) inline int spin(volatile int n) { while (n) n = n - 1; return 1; }
"""
PROGRAM = """
#include "spin.h"
int idle() { return spin(1); }
int main() { return !spin(1000); }
"""


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    """It lies outside the project, but has the first folders of its path in common with it."""
    header = tmp_path_factory.mktemp("tree") / "vcpkg_installed" / "spin.h"
    header.parent.mkdir()
    header.write_text(HEADER)
    with inside(tmp_path_factory.mktemp("project")):
        Path("app.cpp").write_text(PROGRAM)
        succeed(bf.build(["c++", "-O2", f"-I{header.parent}", "app.cpp"]))
        succeed(bf.run("./a.out"))
        yield header


def test_hot_lists_a_library_after_own_code_that_ran(header):
    main, spin, idle = spots = bf.hot(bf.load_build())
    assert [each.demangled for each in spots] == ["main", "spin(int)", "idle()"]
    assert spin.share > 0.9 > main.share > idle.share
    assert spots.library_functions == [(spin.function, spin.share)]
    assert spin.location.file == str(header)
    assert f"hottest is spin with {spin.share:.1%}" in blockfreq("hot", "-n1").stdout.decode()


def test_show_lists_a_library_last(header):
    [module] = bf.load_build()
    assert [function.name for function in module] == ["_Z4idlev", "_Z4spini", "main"]
    shown = blockfreq("show").stdout
    assert shown.index(b"idle()") < shown.index(b"main") < shown.index(b"spin(int)")
