"""Counting a real run, against loops whose trips are known."""

import platform

import pytest

from blockfreq.support.errors import ToolError
from blockfreq.toolchain.callgrind import run_callgrind
from support.tools import needs, run

pytestmark = [
    needs("valgrind", "clang-22", "llvm-objcopy-22"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the loop is x86-64 assembly"),
]

LIBRARY = 'void spin(int n) { __asm__ volatile("nop; 1: dec %0; jnz 1b" : "+r"(n)); }'
PROGRAM = """
#include <sys/wait.h>
#include <unistd.h>
void spin(int n);
int main(int count, char **words) {
  spin(1000);
  if (count > 1) __builtin_trap();
  if (fork() == 0) { spin(500); return 0; }
  wait(0);
  return 3;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A program with DWARF 5 in several units, which finds its library by $ORIGIN."""
    folder = tmp_path_factory.mktemp("callgrind").resolve()
    for name, text in [("spin", LIBRARY), ("main", PROGRAM), ("other", "int other;")]:
        (folder / f"{name}.c").write_text(text)
    build = ["clang-22", "-O2", "-g", "other.c"]
    run(*build, "-shared", "-fPIC", "spin.c", "-o", "libspin.so", cwd=folder)
    run(*build, "main.c", "-L.", "-lspin", "-Wl,-rpath,$ORIGIN", "-o", "main", cwd=folder)
    return folder


def test_each_process_is_counted_once(folder):
    counted = run_callgrind(["./main"], directory=str(folder), input=b"")
    assert counted.status == 3
    assert max(counted.objects[str(folder / "libspin.so")].jumps.values()) == 999 + 499
    assert counted.taken_jumps > 1498 and counted.instructions > 3000


def test_a_static_program(folder):
    sources = ["main.c", "spin.c", "other.c"]
    run("clang-22", "-O2", "-g", "-static", *sources, "-o", "static", cwd=folder)
    counted = run_callgrind([str(folder / "static")], input=b"")
    assert 999 + 499 in counted.objects[str(folder / "static")].jumps.values()


def test_a_crash_is_an_error(folder):
    with pytest.raises(ToolError, match="signal 4"):
        run_callgrind([str(folder / "main"), "crash"], input=b"")


def test_a_missing_program_is_named():
    with pytest.raises(ToolError, match=r"cannot run \./absent"):
        run_callgrind(["./absent"])
