"""Bad text gets our own error, with the file, the line and the cause."""

import pytest

import blockfreq as bf
from blockfreq.report.json import render_json
from blockfreq.report.llvm import render_llvm
from blockfreq.report.table import render_table
from blockfreq.support.limits import MAX_NESTING
from support.fuzzing import fuzz, mutate_text
from support.random_ir import random_module
from support.tools import CASES


def function(*lines):
    return "\n".join(["define void @f(i1 %c) {", "entry:", *lines, "}", ""])


def nested_weights(depth):
    nodes = "".join(f"!{n} = !{{!{n + 1}}}\n" for n in range(depth))
    branch = "br i1 %c, label %a, label %a, !prof !0"
    return function(branch, "a: ret void") + nodes + f"!{depth} = !{{}}\n"


BAD = {
    "prose": ("Dear reader,\nthis is no IR.\n", 1, "expected LLVM IR"),
    "prose after IR": (function("ret void") + "The end.\n", 5, "expected LLVM IR"),
    "C source": ("\n#include <stdio.h>\nint main() {}\n", 2, "expected LLVM IR"),
    "cut in a body": (function("ret void")[:-3], 1, "cut off"),
    "cut in a header": ("\ndefine void @f() nounwind", 2, "cut off"),
    "cut in a string": ('@s = constant [3 x i8] c"ab', 1, "cut off"),
    "cut before a value": ("\n@g = global i32", 2, "cut off"),
    "cut in a value": ("\n@g = global [2 x i8] zeroinit", 2, "cut off"),
    "cut in an alignment": ("\n@g = global i32 0, align", 2, "cut off"),
    "cut in a comdat": ("\n$c = comdat", 2, "cut off"),
    "no value": ("@g = global i32\n" + function("ret void"), 2, "the global's value"),
    "misspelt after a global": ("@g = global i32 0\ndefne void @f() { ret void }", 2, "'defne'"),
    "misspelt after a type": ("%T = type {}\ndefne void @f() { ret void }", 2, "'defne'"),
    "stray instruction": (function("ret void") + "%x = add i32 1, 2\n", 5, "outside a function"),
    "cut in a node": (function("ret void") + "!0 = !{i32 1,", 5, "cut off"),
    "cut before a declaration": (function("call void @g()", "ret void"), 3, "@g is called but"),
    "cut before metadata": (function("ret void") + "!llvm.ident = !{!0}\n", 5, "!0 is used but"),
    "cut between nodes": (function("ret void") + "!0 = !{!0, !1}\n", 5, "!1 is used but"),
    "cut between functions": (
        "define ptr @f() #0 {\n ret ptr @later\n}\n",
        2,
        "@later is used but never declared; is the file cut off?",
    ),
    "undefined label": (function("br label %gone"), 3, "label '%gone' is never defined"),
    "undefined node": (
        function("br i1 %c, label %a, label %a, !prof !7", "a: ret void"),
        3,
        "!7 is used but never defined",
    ),
    "undefined condition": (
        function("br i1 %gone, label %a, label %a", "a: ret void"),
        3,
        "'%gone' is used but never defined",
    ),
    "label twice": (function("br label %a", "a: br label %a", "a: ret void"), 5, "defined twice"),
    "function twice": (function("ret void") * 2, 5, "@f is defined twice"),
    "unknown terminator": (
        function("%x = add i32 1, 2", "leap label %a", "a: ret void"),
        4,
        "leap",
    ),
    "unknown last word": (function("%x = add i32 1, 2", "  vanish"), 4, "'vanish'"),
    "no terminator": (function("%x = add i32 1, 2", "a: ret void"), 3, "no known terminator"),
    "half a branch": (function("br i1 %c, label %a", "a: ret void"), 3, "too few"),
    "edge to the entry": (function("br label %entry"), 3, "is the entry"),
    "empty body": ("define void @f() {\n}\n", 1, "no blocks"),
    "no-break space": (function("call\xa0void @f(i1 0)", "ret void"), 3, r"'\xa0' cannot occur"),
    "curly quotes": ("\nsource_filename = \u201ca.c\u201d", 2, "'\u201c' cannot occur"),
    "nul byte": (function("ret \0void"), 3, "cannot occur"),
    "deep metadata": (nested_weights(MAX_NESTING + 5), MAX_NESTING + 7, "nests more than"),
    "scope cycle": (
        function("ret void, !dbg !0")
        + "!0 = !DILocation(line: 1, scope: !1)\n!1 = !DILexicalBlock(scope: !1)\n",
        6,
        "form a cycle",
    ),
}


def use(source):
    for defined in bf.load(source):
        analysis = bf.analyze(defined)
        for render in (render_llvm, render_table, render_json):
            render(analysis)


@pytest.mark.parametrize("case", BAD)
def test_the_error_names_file_line_and_cause(tmp_path, case):
    text, line, cause = BAD[case]
    path = tmp_path / "bad.ll"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(bf.InputError) as raised:
        use(path)
    assert str(raised.value).startswith(f"{path}:{line}: ")
    assert cause in str(raised.value)


def test_utf16_is_named():
    with pytest.raises(bf.InputError, match="UTF-16"):
        bf.load(function("ret void").encode("utf-16"))


def test_fuzz_text():
    def use_everything(mutant):
        use(mutant)
        for defined in bf.load(mutant):
            body = defined.read_body()
            for instruction in range(len(body.opcode)):
                body.text(instruction)
                if body.decode(instruction).callee is not None:
                    body.is_direct(instruction)

    samples = [path.read_bytes() for path in sorted(CASES.glob("*.ll"))]
    samples += [random_module(seed, 2).encode() for seed in range(10)]
    taken, refused = fuzz(use_everything, samples, 1500, mutate_text)
    assert taken and refused
