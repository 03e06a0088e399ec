"""The reader goes by tokens, so how a file is laid out or saved makes no difference."""

import re

import pytest

import blockfreq as bf
from blockfreq.ir.instructions import Op
from blockfreq.report.llvm import render_llvm
from support.random_ir import random_module
from support.tools import CASES, LLVM_TESTS, needs_llvm_tests

TOKEN = re.compile(rb'(?s);[^\n]*|/\*.*?\*/|[%@$c]?"[^"]*":?|[%@!#]?[-\w.$+]+:?|\S')


def joined(data, glue):
    return glue.join(t for t in TOKEN.findall(data) if not t.startswith((b";", b"/*")))


LAYOUTS = {
    "one line": lambda data: joined(data, b" "),
    "a token on each line": lambda data: joined(data, b"\n"),
    "comments between tokens": lambda data: joined(data, b'; "} br label %x\r ;\n'),
    "block comments": lambda data: joined(data, b"/* ret } ; */"),
    "tight": lambda data: re.sub(rb" ?([,=\[\]()]) ?", rb"\1", joined(data, b" ")),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "tabs": lambda data: data.replace(b"\n  ", b"\n\t").replace(b", ", b",\t"),
    "no indentation": lambda data: re.sub(rb"\n +", b"\n", data).rstrip(),
    "latin-1 comment": lambda data: b"; caf\xe9\n" + data.replace(b":\n", b": ; \xff\xfe\n"),
}
SAMPLES = [path.read_bytes() for path in sorted(CASES.glob("*.ll"))]
SAMPLES.append(random_module(3, 30).encode())


def facts(data):
    analyses = [bf.analyze(function) for function in bf.load(data)]
    return [(render_llvm(a), [(b.name, b.reason, b.location) for b in a]) for a in analyses]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_makes_no_difference(layout):
    for data in SAMPLES:
        assert facts(LAYOUTS[layout](data)) == facts(data)


def test_unknown_instructions_and_attributes_are_skipped():
    text = b"""
        define fancycc void @f(ptr brand_new(1, 2) %p) shiny "k"="v" {
          %1 = frobnicate quickly ptr %p, i32 7
          twiddle i32 %1
          %null = icmp newflag eq ptr %p, null
          br i1 %null, label %2, label %3
          ret void
          ret void
        }"""
    entry = bf.analyze(bf.load(text)["f"]).entry
    assert [(e.target.name, e.probability, e.reason) for e in entry.edges] == [
        ("2", 0.375, "pointer"),
        ("3", 0.625, "pointer"),
    ]


def test_typed_pointers_and_a_callee_behind_a_cast():
    text = b"""
        declare void @"die"(i32) noreturn
        define i32 @"f"(i8* %".1", i32 (i8*)* addrspace(1)* %".2")
        {
        entry:
          %"n" = icmp ne i32 (i8*)* addrspace(1)* %".2", null
          br i1 %n, label %"ok", label %"done"
        ok:
          %"v" = load i8, i8* %".1"
          %"z" = icmp eq i8 %"v", 3
          br i1 %"z", label %"bad", label %"done"
        bad:
          call void bitcast (void (i32)* @"die" to void ()*)()
          unreachable
        done:
          ret i32 0
        }"""
    analysis = bf.analyze(bf.load(text)["f"])
    assert [analysis["entry"].reason, analysis["ok"].reason] == ["pointer", "noreturn"]


def test_blocks_keep_the_numbers_that_the_file_gives_them():
    analysis = bf.analyze(bf.load(CASES / "odd-spellings.ll")["0"])
    assert [block.name for block in analysis] == ["9", "21", "23", "30"]


def test_names_that_are_not_utf8_survive():
    module = bf.load(b'define void @"caf\xe9"() {\n"\xff": ret void }')
    assert b" - \xff: float = 1.0" in render_llvm(bf.analyze(module["caf\udce9"]))


@needs_llvm_tests
def test_llvm_37_syntax_with_its_debug_info():
    for path in sorted((LLVM_TESTS / "llvm2015").rglob("*.ll")):
        assert all(bf.analyze(function).entry.frequency == 1 for function in bf.load(path))
    main = bf.load(LLVM_TESTS / "llvm2015" / "SampleProfile" / "branch.ll")["main"]
    assert main.read_subprogram().line == 4
    analysis = bf.analyze(main)
    assert str(analysis["if.end"].location) == "branch.cc:8"
    assert list(analysis.body.opcode)[:2] == [Op.ICMP, Op.BR]  # llvm.dbg.value is no instruction
