"""Callgrind's format, on a sample whose counts can be added up by eye."""

import pytest

from blockfreq.profile.callgrind.reader import is_callgrind, read_callgrind
from blockfreq.support.errors import InputError
from support.fuzzing import fuzz, mutate_text

SAMPLE = b"""\
# callgrind format
version: 1
creator: callgrind-3.19.0
cmd:  ./a.out x=1
positions: instr line
events: Ir Bc

ob=(1) /home/a.out
fl=(1) a.c
fn=(1) main
0x1000 3 1
+4 +1 10 10
jcnd=9/10 -4 *
* *
+2 * 100
jcnd=99/100 * *
* *
+2 * 2
cob=(2) /lib/libc.so.6
cfn=(2) puts
calls=2 0x7000 0
* * 50
cob=(3) /lib/ld.so
cfn=(3) _dl_runtime_resolve_xsave
calls=1 0x9000 0
* * 700
* * 6
+5 * 1
cfn=(4) leaf
calls=1 0x1100 9
* * 1

fn=(4)
0x1100 9 1

ob=(2)
fn=(2)
0x7000 0 50

totals: 171 10
"""


@pytest.mark.parametrize("data", [SAMPLE, b"\xef\xbb\xbf" + SAMPLE.replace(b"\n", b"\r\n")])
def test_counts(data):
    assert is_callgrind(data)
    objects = read_callgrind(data, "run")
    program = objects["/home/a.out"]
    assert program.runs == {0x1000: 1, 0x1004: 10, 0x1006: 100, 0x1008: 2, 0x100D: 1, 0x1100: 1}
    assert program.jumps == {(0x1004, 0x1000): 9}
    assert program.calls == {(0x100D, 0x1100): 1}
    assert (program.instructions, objects["/lib/libc.so.6"].instructions) == (121, 50)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        (b"instr line", b"line", 6, "--dump-instr=yes"),
        (b"version: 1", b"version: 2", 2, "only 1"),
        (b"+4 +1 10", b"+4 +1 ten", 12, "expected a number"),
        (b"+4 +1 10", b"+4 +1 11", 40, "add up to 172"),
        (b"fn=(4)\n0x", b"fn=(5)\n0x", 33, "the name of (5)"),
        (b"totals: 171 10\n", b"", 39, "cut off"),
        (b"jcnd=", b"calls=", None, "--collect-jumps=yes"),
    ],
)
def test_bad_files(old, new, line, cause):
    with pytest.raises(InputError) as caught:
        read_callgrind(SAMPLE.replace(old, new), "run")
    assert caught.value.line == line
    assert cause in caught.value.cause


def test_fuzz():
    taken, refused = fuzz(lambda data: read_callgrind(data, "run"), [SAMPLE], 500, mutate_text)
    assert taken and refused
