"""A compiler under the wrapper behaves as the build expects, with the server and without it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import calls, captures, inside, succeed
from support.tools import blockfreq, needs, run

pytestmark = captures

PROGRAM = """
volatile int sink;
__attribute__((noinline)) void step(void) { sink++; }
int main(void) { for (int i = 0; i < 70; i++) step(); }
"""


@pytest.fixture(autouse=True)
def _project(tmp_path):
    with inside(tmp_path):
        Path("app.c").write_text(PROGRAM)
        yield


def build(script, **options):
    return bf.build(["bash", "-ec", script], **options)


@pytest.mark.parametrize(
    ("script", "source", "hints"),
    [
        ("gcc -O2 -g -S app.c; as app.s -o app.o; rm app.s; gcc app.o", "app.c", False),
        ("gcc -O2 -xc - -c -o app.o < app.c; gcc app.o", "<stdin>", False),
        ("gcc -O2 -save-temps app.c; test -s app.i", "app.c", True),
        ("rm $BLOCKFREQ_SESSION/socket; trap '' CHLD; gcc -O2 app.c", "app.c", False),
        ("trap '' CHLD; gcc -O2 app.c", "app.c", False),
    ],
    ids=["assembly", "stdin", "save-temps", "no-server", "sigchld"],
)
def test_each_way_to_an_object_is_counted(script, source, hints, capfd):
    succeed(build(script, hints=hints))
    assert capfd.readouterr().err == ""
    succeed(bf.run("./a.out"))
    assert calls()[source, "step"] == 70


def test_old_code_that_gcc_takes_is_taken_unless_the_build_is_strict():
    Path("old.c").write_text("main() { int *p = 5; return abs(0); }")
    strict = "gcc -O2 -c old.c -Werror=implicit-int || gcc -O2 -c old.c -Werror || touch refused"
    succeed(build(f"gcc -O2 old.c; {strict}"))
    assert Path("refused").exists()


def test_locations_open_whatever_the_build_maps_them_to():
    Path("name.c").write_text("const char *name = __FILE__;")
    succeed(build("gcc -O2 -g -ffile-prefix-map=$PWD=/elsewhere $PWD/app.c $PWD/name.c"))
    assert {spot.location.file for spot in bf.hot(bf.load_build())} == {"app.c"}
    assert b"/elsewhere/name.c" in Path("a.out").read_bytes()


@needs("rustc")
@pytest.mark.parametrize("prefix", ["/elsewhere", ""])
def test_rusts_locations_open_whatever_the_build_maps_them_to(prefix):
    Path("tool.rs").write_text('fn main() { print!("{}", file!()) }')
    succeed(build(f"rustc -O --remap-path-prefix $PWD={prefix} $PWD/tool.rs"))
    assert "tool.rs" in {spot.location and spot.location.file for spot in bf.hot(bf.load_build())}
    assert run("./tool").stdout == str(Path(prefix, "tool.rs")).encode()


def test_what_is_linked_without_libc_or_by_ld_is_built_and_named():
    Path("boot.c").write_text("void (*volatile next)(void); void _start(void) { next(); }")
    Path("plugin.c").write_text("int plugin;")
    script = "gcc -O2 -nostdlib -static boot.c -o boot; gcc -O2 -fPIC -c plugin.c"
    succeed(build(f"{script}; ld -shared plugin.o -o plugin.so; gcc -O2 app.c"))
    assert b"in no program that counts: boot.c, plugin.c" in blockfreq("hot").stderr


@needs("rustc")
def test_the_members_of_a_static_library_in_rust_are_not_the_users_to_rebuild():
    Path("lib.rs").write_text("")
    succeed(build("rustc --crate-type=staticlib lib.rs; gcc -O2 app.c liblib.a"))


def test_a_library_that_clang_lacks_is_named():
    Path("clang").write_text(
        '#!/bin/sh\nexec clang-22 -resource-dir=/none "$@" -isystem '
        + run("clang-22", "-print-file-name=include").stdout.decode()
    )
    Path("clang").chmod(0o755)
    [warning] = bf.build("cc -O2 app.c", compiler=os.path.abspath("clang")).warnings
    assert "needs its profile runtime" in warning


def test_the_build_has_its_own_umask_and_the_server_is_private():
    before = os.umask(0)
    try:
        succeed(build("umask 027; cc -O2 -c app.c; stat -c %a app.o $BLOCKFREQ_SESSION/socket >s"))
    finally:
        os.umask(before)
    assert Path("s").read_text().split() == ["640", "600"]


def test_what_the_wrapper_cannot_see_is_built_and_named():
    assert "pass its environment on" in succeed(build("env -i PATH=$PATH gcc -c app.c")).summary
    [warning] = build("gcc @<(echo -c -xc /dev/null -o pipe.o); gcc app.o pipe.o").warnings
    assert "built without blockfreq: app.o, pipe.o" in warning


def test_a_compiler_ends_when_the_build_stops_it():
    """The compiler reads a FIFO for ever, and a write to that fails once no reader is left."""
    os.mkfifo("endless.h")
    script = "cc -O2 -c app.c -include endless.h & exec 3>endless.h; kill $!"
    script += "; for i in $(seq 300); do echo >&3; sleep 0.1; done"
    assert build(f"trap '' PIPE; {script}").status == 1


def test_a_build_goes_on_if_blockfreq_is_killed():
    script = "cc -O2 -c app.c; echo; read; cc app.o"
    command = [sys.executable, "-m", "blockfreq", "build", "--", "bash", "-ec", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGKILL)
        process.communicate(b"\n", timeout=120)
    succeed(bf.run("./a.out"))
    assert calls()["app.c", "step"] == 70


def test_a_mistyped_build_leaves_no_store():
    with pytest.raises(bf.ToolError, match="cannot run mkae"):
        bf.build("mkae -j8")
    assert os.listdir() == ["app.c"]


def test_a_store_in_a_folder_below_is_pointed_to():
    Path("out/.blockfreq").mkdir(parents=True)
    assert b"add --build out" in blockfreq("hot", check=False).stderr
