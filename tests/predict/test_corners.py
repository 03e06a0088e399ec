"""Legal IR that LLVM's own printer seldom or never writes, held against opt as text and bitcode."""

from itertools import product

import pytest

import blockfreq as bf
from blockfreq.report.llvm import render_llvm
from support.tools import needs, opt_printout, run

pytestmark = needs("opt-22")

ARMS = "a: ret void b: ret void }"


def compare(instructions):
    return f"(i32 %x, ptr %p, float %f) {{ {instructions} br i1 %c, label %a, label %b {ARMS}"


def call(callee, end="ret void"):
    return f"(i1 %c) {{ br i1 %c, label %a, label %b a: call void {callee} {end} b: {end} }}"


def weighted(items):
    node = f'!prof !{{!"branch_weights", {items}}}'
    return f"(i1 %c) {{ br i1 %c, label %a, label %b, {node} {ARMS}"


def numbered(instructions, block):
    return f"() {{ {instructions} br label %{block} ret void }}"


def flag(value, predicate, other):
    """A loop whose one arm sets a pointer. LLVM halves that arm if it can fold the compare."""
    return [
        f"""(i1 %d) {{
          start: br label %head
          head: %p = phi ptr [null, %start], [{value}, %set], [%p, %keep]
            %c = icmp {predicate} ptr %p, {other}
            br i1 %c, {arms}
          set: br label %head
          keep: br i1 %d, label %head, label %end
          end: ret void }}"""
        for arms in ("label %set, label %keep", "label %keep, label %set")
    ]


ADDRESSES = [
    *["null", "@array", "@plain", "@absent", "@absent_code", "@weak", "@text", "@merged", "@end"],
    *["@other_name", "inttoptr (i64 -1 to ptr)", "inttoptr (i64 1 to ptr)"],
    "getelementptr inbounds (i8, ptr @array, i64 4)",
    "getelementptr (i8, ptr @array, i64 8)",
    "getelementptr inbounds (i8, ptr @absent, i64 4)",
    "getelementptr ([4 x i32], ptr @array, i64 0, i64 0)",
]
INTEGERS = [
    *["u0x0", "s0x0", "s0x1", "s0xF", "s0x00FF", "s0x7E", "u0xFFFFFFFF", "1" * 5000],
    "sub (i32 1, i32 2)",
    "add nsw (i32 1, i32 xor (i32 3, i32 -4))",
    "trunc (i64 4294967296 to i32)",
    "bitcast (i32 0 to i32)",
    "ptrtoint (ptr null to i32)",
    "ptrtoint (ptr @plain to i32)",
]
INTRINSICS = [
    *["aarch64.break(i32 0)", "aarch64.hlt(i32 0)", "amdgcn.endpgm()", "nvvm.exit()"],
    *["s390.tabort(i64 256)", "wasm.rethrow()", "wasm.throw(i32 0, ptr null)", "debugtrap()"],
]
KINDS = {
    "type aliases": [
        compare("%c = icmp eq %Int %x, 0"),
        compare("%c = icmp eq %0 %p, null"),
        compare('%c = fcmp ueq %"0" %f, 1.0'),
        compare("%r = call %Int @strcmp(ptr %p, ptr %p) %c = icmp sgt %Again %r, 0"),
        f"(i32 %x) {{ %c = icmp eq i32 %x, 0 br %Bool%c, label %a, label %b {ARMS}",
        weighted("%Int 1, %Again 9"),
        numbered("call %Procedure @plain()", 1),
    ],
    "numbering": [
        numbered('%"" = add i32 1, 2', 2),
        '(i32 %"") { %"" = add i32 %0, 1 br label %3 ret void }',
        numbered("call void ()* @maker()", 2),
        numbered("call [1 x void ()*] @maker()", 2),
        numbered("call void (...) @plain()", 1),
    ],
    "integers": [
        *(compare(f"%c = icmp sgt i32 %x, {number}") for number in INTEGERS),
        compare("%c = icmp eq i32-1, 0"),
    ],
    "attributes": [call("@quoted()"), call("@regrouped()"), call('@plain() "cold"')],
    "callees": [
        call(f"{callee}()")
        for callee in (
            "no_cfi @rare",
            "dso_local_equivalent @rare",
            "getelementptr (i8, ptr @rare)",
        )
    ],
    "addresses": [
        function
        for one, predicate, other in product(ADDRESSES, ("eq", "ult"), ADDRESSES)
        for function in flag(one, predicate, other)
    ],
    "intrinsics": [
        call(f"@llvm.{name}", end) for name in INTRINSICS for end in ("ret void", "unreachable")
    ],
    "metadata": [
        weighted("i8 200, i16 -1"),
        weighted("i1 true, i64 5000000000"),
        weighted('!"elsewhere", i32 7, i32 9'),
        weighted('i32 7, i32 9}, !prof !{!"branch_weights", i32 70, i32 9'),
        '() !prof !{!"function_entry_count", i32 -1} { ret void }',
        '() { ret void, !irr_loop !{!"loop_header_weight", i32 -1} }',
    ],
}
PRELUDE = """
    %Int = type i32  %Again = type %Int  %Bool = type i1  %0 = type i8*  %"0" = type float
    %Procedure = type void ()
    attributes #0 = { cold }  attributes #0 = { nounwind }
    declare void @plain()  declare void @quoted() "cold"  declare void @regrouped() #0
    declare ptr @maker()  declare i32 @strcmp(ptr, ptr)  declare void @rare() cold
    declare extern_weak void @absent_code()  declare void @merged() unnamed_addr
    @array = local_unnamed_addr global [4 x i32] zeroinitializer  @absent = extern_weak global i32
    @weak = weak global i32 0  @text = private unnamed_addr constant i8 0
    @end = external global [0 x i8]  @other_name = alias i8, ptr @text
"""


@pytest.mark.parametrize("kind", KINDS)
def test_corner(tmp_path, kind):
    text, bitcode = tmp_path / "corner.ll", tmp_path / "corner.bc"
    text.write_text(
        PRELUDE + "".join(f"define void @f{n}{rest}\n" for n, rest in enumerate(KINDS[kind]))
    )
    run("opt-22", text, "-o", bitcode)
    expected = opt_printout(text).decode().splitlines()
    for path in (text, bitcode):
        ours = b"".join(render_llvm(bf.analyze(function)) for function in bf.load(path))
        assert ours.decode().splitlines() == expected, path.name


def test_every_branch_of_a_state_machine_sets_its_flag():
    states = range(50)
    arrivals = ", ".join(f"[{n + 1}, %set{n}]" for n in states)
    tests = " ".join(
        f"test{n}: %c{n} = icmp eq i32 %state, {n} br i1 %c{n}, label %set{n}, label %test{n + 1} "
        f"set{n}: br label %head"
        for n in states
    )
    text = f"""define void @f() {{ start: br label %head
        head: %state = phi i32 [0, %start], {arrivals}
        br label %test0 {tests} test50: ret void }}"""
    analysis = bf.analyze(bf.load(text.encode())["f"])
    assert {analysis[f"test{n}"].reason for n in states[:-1]} == {bf.Reason.LOOP_FLAG}
