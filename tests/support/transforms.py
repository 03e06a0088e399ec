"""Small profiled functions with true weights, and a pipeline that transforms each."""

import re
from typing import NamedTuple

from support.tools import run

_PRELUDE = """\
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
@g = global i32 0
@h = global i32 0
declare void @a()
declare void @b()
declare void @c()
declare void @use(i32)
declare i1 @more(i32)
declare i32 @pure(i32) memory(none) willreturn nounwind
"""
_LOOP_OPTIONS = """\
!0 = distinct !{!0, !{!"llvm.loop.unroll.full"}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.count", i32 4}}
!2 = distinct !{!2, !{!"llvm.loop.vectorize.enable", i1 true},
  !{!"llvm.loop.vectorize.width", i32 4}, !{!"llvm.loop.interleave.count", i32 1}}
"""
UNROLL_FULLY, UNROLL_BY_4, VECTORIZE = (f"!llvm.loop !{number}" for number in range(3))


class Case(NamedTuple):
    passes: str
    ir: str  # with `W(9, 1)` for branch weights, and `N(1000)` for an entry count
    flags: str = ""
    culprit: str = ""  # the pass at fault, if one is
    runs: tuple[float, float] = (0, 0)  # of the costliest effect, before and after it


def expand(ir):
    def weights(match):
        return '!prof !{!"branch_weights", i32 ' + match[1].replace(",", ", i32 ") + "}"

    ir = re.sub(r"N\((\d+)\)", r'!prof !{!"function_entry_count", i64 \1}', ir)
    return _PRELUDE + re.sub(r"W\(([\d, ]+)\)", weights, ir) + "\n" + _LOOP_OPTIONS


def write_module(path, ir, style="named"):
    """`style` is "named", "unnamed" for numbered blocks, or "debug" for a line per instruction."""
    passes = {"named": "verify", "unnamed": "verify", "debug": "debugify"}[style]
    flags = ["-discard-value-names"] if style == "unnamed" else []
    bitcode = run("opt-22", f"-passes={passes}", input=expand(ir).encode()).stdout
    run("opt-22", "-S", *flags, "-o", path, input=bitcode)
    return path


def counted_loop(body, trips, options="", arguments="ptr noalias %p, ptr noalias %q, i64 %n"):
    """A loop over `%i` that is left at `%n`, or at a constant if `trips` is a string."""
    bound = trips if isinstance(trips, str) else "%n"
    return f"""
    define void @f({arguments}) N(1000) {{
    entry: br label %loop
    loop: %i = phi i64 [0, %entry], [%next, %latch]
      %k = trunc i64 %i to i32
      {body}
      br label %latch
    latch: %next = add nuw nsw i64 %i, 1
      %done = icmp eq i64 %next, {bound}
      br i1 %done, label %out, label %loop, W(1000, {1000 * (int(trips) - 1)})
        {options and ", " + options}
    out: call void @c()
      ret void }}"""


def twin_tests(test, left, right, rest, result="void"):
    """Both arms of a 1:9 branch end in `test`, whose weights are `left` and `right`."""
    return f"""
    define {result} @f(i1 %warm, i32 %k, ptr %p) N(1000) {{
    entry: br i1 %warm, label %left, label %right, W(100, 900)
    left: {test.replace("%x", "%x1")}, W({left})
    right: {test.replace("%x", "%x2")}, W({right})
    {rest} }}"""


def two_stores(first, second, scale=1):
    return f"""
    define void @f(ptr %p, i32 %x, i32 %y) N(1000) {{
    entry: %s = icmp sgt i32 %x, 3
      store i32 0, ptr @h
      br i1 %s, label %one, label %mid, W({first * scale}, {(100 - first) * scale})
    one: store i32 %x, ptr %p
      br label %mid
    mid: %t = icmp eq i32 %y, 0
      br i1 %t, label %two, label %out, W({second * scale}, {(100 - second) * scale})
    two: store i32 %y, ptr %p
      br label %out
    out: call void @c()
      ret void }}"""


def bounded_loop(bound, stay, effect="call void @use(i32 %i)"):
    return f"""
    define void @f() N(1000) {{
    entry: br label %loop
    loop: %i = phi i32 [0, %entry], [%next, %loop]
      {effect}
      %flag = load volatile i1, ptr @h
      %next = add i32 %i, 1
      %in = icmp ult i32 %next, {bound}
      %go = and i1 %in, %flag
      br i1 %go, label %loop, label %out, W({stay}, 1000), {UNROLL_FULLY}
    out: ret void }}"""


_HOIST = "function(simplifycfg<hoist-common-insts>)"
_UNROLL = "function(loop-unroll<no-peeling;upperbound>)"
_TEST = "%x = icmp ugt i32 %k, 40\n br i1 %x, label %yes, label %no"
_SWITCH = "switch i32 %k, label %no [i32 1, label %yes i32 5, label %other]"
_CALLS = "yes: call void @a()\n ret void\n no: call void @b()\n ret void\n"
_OTHER = "other: call void @c()\n ret void"
_RETURNS = "yes: ret i32 7\n no: ret i32 9"
_ARGUMENTS = "yes: call void @use(i32 1)\n ret void\n no: call void @use(i32 2)\n ret void"
_STORES = "yes: store volatile i32 1, ptr @g\n ret void\n no: call void @b()\n ret void"
_LOAD = "%from = getelementptr inbounds i32, ptr %p, i64 %i\n %v = load i32, ptr %from\n"
_STORE = "%to = getelementptr inbounds i32, ptr %q, i64 %i\n store i32 %v, ptr %to\n"
_RARE_STORE = f"""{_LOAD} %big = icmp ugt i32 %v, 5000
    br i1 %big, label %keep, label %latch, W(WEIGHTS)
    keep: {_STORE}"""
_RARE_CALL = """%odd = call i1 @more(i32 %k)
    br i1 %odd, label %then, label %latch, W(1, 4)
    then: call void @use(i32 %k)"""
_RARE_DIVISION = f"""{_LOAD} %safe = icmp ne i32 %v, 0
    br i1 %safe, label %divide, label %join, W(1, 99)
    divide: %part = sdiv i32 %k, %v
    br label %join
    join: %u = phi i32 [%part, %divide], [0, %loop]
    {_STORE.replace("%v", "%u")}"""
_SELECTS = """
    define void @f(i1 %warm, i1 %t, i32 %x, i32 %y) N(1000) {
    entry: br i1 %warm, label %left, label %right, W(100, 900)
    left: %u = select i1 %t, i32 %x, i32 %y, W(10, 90)
      call void @a()
      br label %join
    right: %v = select i1 %t, i32 %x, i32 %y, W(890, 10)
      call void @b()
      br label %join
    join: %w = phi i32 [%u, %left], [%v, %right]
      call void @use(i32 %w)
      ret void }"""
_HELPER = """
    define i32 @helper(i32 %v) noinline N(1000) {
    entry: %t = icmp eq i32 %v, 0
      br i1 %t, label %zero, label %out, W(10, 90)
    zero: call void @c()
      br label %out
    out: ret i32 %v }"""
_HELPED_TEST = "%x.v = call i32 @helper(i32 %k)\n" + _TEST.replace("%k", "%x.v")

FAULTY = {
    "hoisted-with-a-call": Case(
        _HOIST,
        twin_tests(_HELPED_TEST, "10, 90", "890, 10", _CALLS) + _HELPER,
        culprit="SimplifyCFGPass",
        runs=(0.9, 0.1),
    ),
    "hoisted-calls": Case(
        _HOIST, twin_tests(_TEST, "10, 90", "890, 10", _CALLS), "", "SimplifyCFGPass", (0.9, 0.1)
    ),
    "hoisted-arguments": Case(
        _HOIST, twin_tests(_TEST, "0, 100", "800, 100", _ARGUMENTS), "", "SimplifyCFGPass", (0.8, 0)
    ),
    "hoisted-returns": Case(
        _HOIST,
        twin_tests(_TEST, "10, 90", "890, 10", _RETURNS, "i32"),
        culprit="SimplifyCFGPass",
        runs=(0.9, 0.1),
    ),
    "hoisted-stores": Case(
        _HOIST, twin_tests(_TEST, "50, 50", "850, 50", _STORES), "", "SimplifyCFGPass", (0.9, 0.5)
    ),
    "hoisted-switch": Case(
        _HOIST,
        twin_tests(_SWITCH, "80, 10, 10", "10, 790, 100", _CALLS + _OTHER),
        culprit="SimplifyCFGPass",
        runs=(0.09, 0.8),
    ),
    "merged-stores-overflow": Case(
        "function(simplifycfg)", two_stores(75, 60, 4000), "", "SimplifyCFGPass", (1.35, 0.421)
    ),
    "bounded-by-two": Case(_UNROLL, bounded_loop(2, 800), "", "LoopUnrollPass", (1.8, 1.444)),
    "bounded-by-eight": Case(_UNROLL, bounded_loop(8, 6000), "", "LoopUnrollPass", (7, 4.96)),
    "bounded-store": Case(
        _UNROLL, bounded_loop(4, 2000, "store i32 %i, ptr @g"), "", "LoopUnrollPass", (3, 2.407)
    ),
    "unrolled-by-4": Case(
        "function(loop-unroll)",
        counted_loop(_RARE_CALL, "400", UNROLL_BY_4),
        culprit="LoopUnrollPass",
        runs=(400, 1600),
    ),
    "vector-rare-store": Case(
        "function(loop-vectorize)",
        counted_loop(_RARE_STORE.replace("WEIGHTS", "1, 99"), 4000, VECTORIZE),
        culprit="LoopVectorizePass",
        runs=(40, 1985),
    ),
    "vector-rare-division": Case(
        "function(loop-vectorize)",
        counted_loop(_RARE_DIVISION, "1000", VECTORIZE),
        culprit="LoopVectorizePass",
        runs=(10, 500),
    ),
    "hoisted-selects": Case(_HOIST, _SELECTS, "", "SimplifyCFGPass", (0.9, 0.5)),
    "vector-usual-store": Case(
        "function(loop-vectorize)",
        counted_loop(_RARE_STORE.replace("WEIGHTS", "9, 1"), "1000", VECTORIZE),
        culprit="LoopVectorizePass",
        runs=(900, 500),
    ),
}

_CALLEE = """
    define internal i32 @callee(i32 %x, ptr %p) N(1300) {
    entry: %t = icmp sgt i32 %x, 0
      br i1 %t, label %yes, label %no, W(1000, 300)
    yes: call void @a()
      store i32 %x, ptr %p
      ret i32 1
    no: call void @use(i32 %x)
      ret i32 0 }
    define i32 @f(i32 %x, i32 %y) N(1000) {
    entry: %first = call i32 @callee(i32 FIRST, ptr @g)
      call void @a()
      %t = icmp eq i32 %y, 7
      br i1 %t, label %again, label %out, W(300, 700)
    again: %second = call i32 @callee(i32 %y, ptr @h)
      store i32 %x, ptr @g
      ret i32 %second
    out: ret i32 %first }"""
_DIAMOND = """
    define i32 @f(i32 %x, i32 %y) N(1000) {
    entry: %t = icmp sgt i32 %x, 0
      br i1 %t, label %yes, label %no, W(900, 100)
    yes: YES
      br label %out
    no: NO
      br label %out
    out: %r = phi i32 [4, %yes], [%y, %no]
      ret i32 %r }"""
_WHILE = """
    define void @f(i32 %n) N(1000) {
    entry: br label %head
    head: %i = phi i32 [0, %entry], [%next, %body]
      %t = icmp slt i32 %i, %n
      br i1 %t, label %body, label %out, W(STAY, 1000)
    body: call void @use(i32 %i)
      %next = add i32 %i, 1
      br label %head
    out: call void @c()
      ret void }"""
_THREADED = """
    define void @f(i32 %x, i32 %y) N(1000) {
    entry: %t = icmp sgt i32 %x, 0
      br i1 %t, label %yes, label %no, W(300, 700)
    yes: call void @a()
      br label %join
    no: call void @b()
      br label %join
    join: %v = phi i32 [1, %yes], [%y, %no]
      call void @use(i32 %v)
      %u = icmp eq i32 %v, 1
      br i1 %u, label %one, label %out, W(400, 600)
    one: call void @c()
      br label %out
    out: ret void }"""
_PROVED = """
    define void @f(i32 %x) N(1000) {
    entry: %s = icmp sgt i32 %x, 0
      br i1 %s, label %test, label %out, W(500, 500)
    test: %t = TEST
      br i1 %t, label %yes, label %no, W(WEIGHTS)
    yes: call void @a()
      br label %out
    no: call void @b()
      br label %out
    out: ret void }"""
_CASES = """
    define i32 @f(i32 %x) N(1000) {
    entry: switch i32 %x, label %out
      [i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %a], W(100, 500, 250, 100, 50)
    a: br label %out
    b: br label %out
    c: br label %out
    out: %r = phi i32 [9, %entry], [17, %a], [4, %b], [23, %c]
      ret i32 %r }"""
_CHAIN = """
    define void @f(i32 %x, i32 %y) N(1000) {
    entry: %s = icmp eq i32 %x, 1
      br i1 %s, label %yes, label %next, W(200, 800)
    next: %t = icmp eq i32 SECOND, 5
      br i1 %t, label %yes, label %no, W(100, 700)
    yes: call void @a()
      ret void
    no: call void @b()
      ret void }"""
_RECURSIVE = """
    define void @f(i32 %n) N(1000) {
    entry: call void @use(i32 %n)
      %t = icmp eq i32 %n, 0
      br i1 %t, label %out, label %again, W(100, 900)
    again: %m = sub i32 %n, 1
      call void @f(i32 %m), W(900)
      ret void
    out: ret void }"""
_PAIRS = f"""{_LOAD} %twice = shl nsw i64 %i, 1
    %even = getelementptr inbounds i32, ptr %q, i64 %twice
    store i32 %v, ptr %even
    %odd = getelementptr inbounds i32, ptr %even, i64 1
    store i32 %k, ptr %odd"""
_LAST = f"{_LOAD} store i32 %v, ptr %q"
_USE = "call void @use(i32 %k)"


def _diamond(yes="", no=""):
    return _DIAMOND.replace("YES", yes).replace("NO", no)


def _proved(test, weights):
    return _PROVED.replace("TEST", test).replace("WEIGHTS", weights)


SOUND = {
    "hoisted-alike": Case(_HOIST, twin_tests(_TEST, "90, 10", "810, 90", _CALLS)),
    "merged-stores": Case("function(simplifycfg)", two_stores(75, 60)),
    "merged-rare-stores": Case("function(simplifycfg)", two_stores(2, 3)),
    "inlined": Case("inline", _CALLEE.replace("FIRST", "%x")),
    "unrolled-fully": Case(_UNROLL, counted_loop(_RARE_CALL, "6", UNROLL_FULLY)),
    "unrolled-with-remainder": Case(
        "function(loop-unroll<runtime>)", counted_loop(_USE, 1003, UNROLL_BY_4)
    ),
    "peeled": Case(
        "function(loop-unroll)", counted_loop(_RARE_CALL, 3), "-unroll-force-peel-count=2"
    ),
    "rotated": Case("function(loop(loop-rotate))", _WHILE.replace("STAY", "20000")),
    "rotated-short": Case("function(loop(loop-rotate))", _WHILE.replace("STAY", "300")),
    "threaded": Case("function(jump-threading)", _THREADED),
    "vectorised": Case("function(loop-vectorize)", counted_loop(_LOAD + _STORE, 1001, VECTORIZE)),
    "vectorised-pairs": Case("function(loop-vectorize)", counted_loop(_PAIRS, 1000, VECTORIZE)),
    "vectorised-last": Case("function(loop-vectorize)", counted_loop(_LAST, "1024", VECTORIZE)),
    "vectorised-masked": Case(
        "function(loop-vectorize)",
        counted_loop(_RARE_STORE.replace("WEIGHTS", "1, 99"), "1024", VECTORIZE),
        "-mattr=+avx2",
    ),
    "vectorised-scalable": Case(
        "function(loop-vectorize)", counted_loop(_LOAD + _STORE, 1000), "-mtriple=riscv64 -mattr=+v"
    ),
    "vectorised-for-sve": Case(
        "function(loop-vectorize)",
        counted_loop(_LOAD + _STORE, 1000),
        "-mtriple=aarch64 -mcpu=a64fx",
    ),
    "stores-packed": Case(
        "function(slp-vectorizer)",
        counted_loop(
            "%a = getelementptr [2 x double], ptr %p, i64 %i\n"
            "%b = getelementptr i8, ptr %a, i64 8\n"
            "%r = getelementptr i8, ptr %q, i64 8\n %x = load double, ptr %q\n"
            "%y = load double, ptr %r\n store double %x, ptr %a\n store double %y, ptr %b",
            50,
        ),
    ),
    "edges-split": Case("function(break-crit-edges)", _CHAIN.replace("SECOND", "%y")),
    "branches-folded": Case("function(simplifycfg)", _CHAIN.replace("SECOND", "%y")),
    "switch-made": Case("function(simplifycfg)", _CHAIN.replace("SECOND", "%x")),
    "dead-branch": Case("function(sccp,simplifycfg)", _proved("icmp eq i32 1, 2", "0, 500")),
    "tails-merged": Case(
        "function(simplifycfg<sink-common-insts>)",
        _diamond("store i32 1, ptr @g\ncall void @a()", "store i32 2, ptr @g\ncall void @a()"),
    ),
    "calls-merged": Case(
        "function(simplifycfg<sink-common-insts>)",
        _diamond("call i32 @helper(i32 1)", "call i32 @helper(i32 2)") + _HELPER,
    ),
    "select-made": Case("function(simplifycfg)", _diamond()),
    "table-made": Case("function(simplifycfg<switch-to-lookup>)", _CASES),
    "test-inverted": Case(
        "function(instcombine<no-verify-fixpoint>)", _proved("icmp ne i32 %x, 9", "450, 50")
    ),
    "work-hoisted": Case(
        "function(loop-mssa(licm))",
        counted_loop("%v = call i32 @pure(i32 3)\n store i32 %v, ptr %q", 50),
    ),
    "tail-call": Case("function(tailcallelim)", _RECURSIVE),
}

# The old weights say what the pass proves false. `diff` tells of that, but it is no pass's fault.
CORRECTED = {
    "inlined-with-constant": Case("inline", _CALLEE.replace("FIRST", "0")),
    # An inlined loop has the weights of its callee's average, which is 20 trips.
    "trips-proved": Case(
        _UNROLL, counted_loop(_RARE_CALL, "6", UNROLL_FULLY).replace("5000)", "19000)")
    ),
    "implied-test": Case(
        "function(correlated-propagation,simplifycfg)", _proved("icmp sgt i32 %x, -5", "100, 400")
    ),
}
