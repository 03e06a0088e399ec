"""Estimates for whole programs, against sums done by hand and in exact fractions."""

import math
import random
from fractions import Fraction
from hashlib import md5

import pytest
from librt.vecs import vec
from mypy_extensions import i64

import blockfreq as bf
from blockfreq.graph.adjacency import Adjacency
from blockfreq.program.recursion import solve_calls
from support.tools import CASES


def define(name, *calls, linkage="", prof=""):
    """A call is a callee's name, or (name, n) for one in a loop of n trips, or 1/n of the time."""
    lines = [f"define {linkage} void @{name}(i1 %c, ptr %p) {prof} {{", "br label %b0"]
    for step, call in enumerate(calls):
        callee, times = (call, 1) if isinstance(call, str) else call
        text = f"call void {callee if callee[0] == '%' else '@' + callee}(i1 %c, ptr %p)"
        here, then = f"label %b{step}", f"label %b{step + 1}"
        if times >= 1:
            weights = f'!prof !{{!"branch_weights", i32 {times - 1}, i32 1}}'
            lines += [f"b{step}:", text, f"br i1 %c, {here}, {then}, {weights}"]
        else:
            weights = f'!prof !{{!"branch_weights", i32 1, i32 {round(1 / times) - 1}}}'
            lines += [f"b{step}:", f"br i1 %c, label %s{step}, {then}, {weights}"]
            lines += [f"s{step}:", text, f"br {then}"]
    return "\n".join([*lines, f"b{len(calls)}:", "ret void", "}\n"])


def declare(*names):
    return "".join(f"declare void @{name}(i1, ptr)\n" for name in names)


def rank(*texts, **options):
    return bf.hot([bf.load(text) for text in texts], solver="exact", **options)


def calls(*texts, **options):
    """Functions of one name are listed hottest first."""
    found = {}
    for spot in rank(*texts, **options):
        found.setdefault(spot.function, []).append(round(spot.runs, 6))
    return {name: runs if len(runs) > 1 else runs[0] for name, runs in found.items()}


def test_calls_multiply_across_modules_and_instructions_decide_the_rank():
    spots = rank(
        define("main", ("outer", 10), ("leaf", 0.25)) + declare("outer", "leaf"),
        define("outer", ("leaf", 4)) + define("leaf") + define("unused", ("leaf", 100)),
    )
    assert [(s.function, s.runs, s.instructions) for s in spots] == [
        ("outer", pytest.approx(10), pytest.approx(10 * (2 + 4 * 2))),
        ("leaf", pytest.approx(40.25), pytest.approx(40.25 * 2)),
        ("main", 1, pytest.approx(2 + 10 * 2 + 1 + 0.25 * 2)),
        ("unused", 0, 0),
    ]
    assert spots.instructions == pytest.approx(204)
    assert spots[0].share == pytest.approx(100 / 204)
    assert spots.roots == ["main"] and all(spot.is_estimate for spot in spots)


def test_a_static_function_hides_an_exported_one_only_in_its_own_module():
    assert calls(
        define("main", ("helper", 2), "other")
        + define("helper", linkage="internal")
        + declare("other"),
        define("other", ("helper", 7)) + declare("helper"),
        define("helper"),
    ) == {"main": 1, "other": 1, "helper": [7, 2]}


@pytest.mark.parametrize("linkage", ["weak", "linkonce_odr", "available_externally"])
def test_a_strong_definition_replaces_the_others(linkage):
    assert calls(
        define("main", ("f", 3)) + define("f", "lost", linkage=linkage) + define("lost"),
        define("f", "won") + define("won"),
    ) == {"main": 1, "f": 3, "won": 3, "lost": 0}


def test_copies_of_an_inline_function_are_one_function():
    inline = define("f", linkage="linkonce_odr")
    first = define("main", ("f", 3), "g") + declare("g") + inline
    assert calls(first, define("g", ("f", 4)) + inline) == {"main": 1, "g": 1, "f": 7}


def test_aliases_lead_to_their_function_from_any_module():
    aliases = "@a = alias void (i1, ptr), ptr @b\n@b = alias void (i1, ptr), ptr @f\n"
    assert calls(
        define("main", ("a", 5)) + declare("a"), aliases + define("f", linkage="internal")
    ) == {"main": 1, "f": 5}


def test_an_alias_can_be_a_root_and_gives_way_to_a_strong_definition():
    library = "@a = weak alias void (i1, ptr), ptr @f\n" + define("f") + define("main", ("a", 5))
    assert calls(library, roots="a") == {"f": 1, "main": 0}
    assert calls(library, define("a")) == {"main": 1, "a": 5, "f": 0}


def test_what_only_a_dropped_copy_calls_never_runs():
    weak = define("f", "helper", linkage="weak") + define("helper", linkage="internal")
    assert calls(define("main", "f") + weak, define("f")) == {"main": 1, "f": 1, "helper": 0}


def test_two_programs_get_a_warning():
    spots = rank(define("main"), define("main"))
    assert [spot.runs for spot in spots] == [1, 1]
    assert "several modules define main" in spots.warnings[0]


def test_roots():
    library = define("open", ("step", 3)) + define("close", "step")
    library += define("step", linkage="internal")
    assert calls(library) == {"open": 1, "close": 1, "step": 4}
    assert calls(library, roots="cl*") == {"open": 0, "close": 1, "step": 1}
    with pytest.raises(bf.BlockfreqError, match="the root 'mian' is no function"):
        rank(library, roots=["open", "mian"])


def test_choosing_functions_keeps_their_callers_and_the_total():
    text = define("main", ("leaf", 9)) + define("leaf")
    [spot] = rank(text, functions="leaf")
    assert (spot.runs, spot.share) == (pytest.approx(9), pytest.approx(18 / 38))


def test_unknown_indirect_calls_go_to_the_functions_that_nothing_names():
    text = define("main", ("%p", 10), "named") + define("named") + define("a") + define("b")
    assert calls(text) == {"main": 1, "named": 1, "a": 5, "b": 5}


def test_a_pointer_leads_to_a_static_function_sooner_than_to_an_exported_one():
    text = define("main", ("%p", 33)) + define("api") + define("handler", linkage="internal")
    assert calls(text, roots="main") == {"main": 1, "api": 1, "handler": 32}


def test_a_callback_that_only_a_library_calls_is_called_once():
    callback = define("compare", ("leaf", 2), linkage="internal")
    assert calls(define("main") + callback + define("leaf")) == {"main": 1, "compare": 1, "leaf": 2}


def test_what_main_hands_to_a_runtime_is_called_once():
    main = define("main", "start").replace("@start(i1 %c, ptr %p)", "@start(i1 %c, ptr @real)")
    text = main + declare("start") + define("real") + define("unused")
    assert calls(text) == {"main": 1, "real": 1, "unused": 0}


def test_indirect_calls_follow_a_value_profile():
    def key(name):
        return int.from_bytes(md5(name.encode()).digest()[:8], "little", signed=True)

    profile = f'!{{!"VP", i32 0, i64 100, i64 {key("a")}, i64 70, i64 {key("x.c;b")}, i64 30}}'
    main = define("main", ("%p", 10)).replace("ptr %p)\nbr i1", f"ptr %p), !prof {profile}\nbr i1")
    other = 'source_filename = "x.c"\n' + define("b", linkage="internal")
    assert calls(main + define("a") + define("c"), other) == {"main": 1, "a": 7, "b": 3, "c": 0}


def test_entry_counts_are_kept_and_feed_the_functions_without_one():
    def counted(count):
        return f'!prof !{{!"function_entry_count", i64 {count}}}'

    spots = rank(
        define("main", ("known", 2), prof=counted(1))
        + define("known", ("unknown", 3), prof=counted(500))
        + define("unknown", "known")
        + define("unsampled", prof=counted(-1))
    )
    assert {s.function: (round(s.runs), s.is_estimate) for s in spots} == {
        "main": (1, False),
        "known": (500, False),
        "unknown": (1500, True),
        "unsampled": (0, True),
    }


def test_a_root_whose_calls_were_counted_gets_a_warning():
    spots = rank(define("f", prof='!prof !{!"function_entry_count", i64 7}'), roots="f")
    assert spots[0].runs == 7 and "no effect" in spots.warnings[0]


def test_recursion_that_ends_is_solved_exactly():
    rng = random.Random(8)
    for _ in range(20):
        size = rng.randint(1, 6)
        callees = [
            [(rng.randrange(size), Fraction(1, rng.randint(4, 9))) for _ in range(3)]
            for _ in range(size)
        ]
        text = "".join(define(f"f{n}", *((f"f{c}", p) for c, p in callees[n])) for n in range(size))
        got = {spot.function: spot for spot in rank(text, roots="f0")}
        for number in range(size):
            inflow = (number == 0) + sum(
                got[f"f{caller}"].runs * gain
                for caller in range(size)
                for callee, gain in callees[caller]
                if callee == number
            )
            assert got[f"f{number}"].runs == pytest.approx(inflow, rel=1e-12)
            assert got[f"f{number}"].flags == ()


def test_recursion_that_diverges_is_flagged_and_bounded():
    text = define("main", "walk") + define("walk", ("walk", 2), "leaf", "again")
    text += define("leaf", ("leaf", 0.5)) + define("again", "again")
    spots = {spot.function: spot for spot in rank(text)}
    assert {name: spot.flags for name, spot in spots.items()} == {
        "main": (),
        "walk": ("recursive",),
        "leaf": (),
        "again": ("recursive",),
    }
    assert [spots[name].runs for name in ("walk", "leaf", "again")] == pytest.approx([32, 64, 1024])


@pytest.mark.parametrize(("times", "total"), [(0.25, 4), (2.0, 32)])
def test_tangles_too_large_to_eliminate(times, total):
    """Each function calls three in its tangle and one after it, so sums are geometric series."""
    rng = random.Random(8)
    size = 500
    targets = [
        start + callee
        for start in (0, size)
        for n in range(size)
        for callee in ((n + 1) % size, rng.randrange(size), rng.randrange(size), size)
    ]
    graph = Adjacency(vec[i64]([*range(0, 8 * size + 1, 4), 8 * size]), vec[i64](targets))
    gains = vec[float]([times, times, times, 1.0] * 2 * size)
    flow, is_bounded = solve_calls(graph, gains, vec[float]([1.0] + [0.0] * 2 * size))
    assert [sum(flow[:size]), sum(flow[size:-1]), flow[-1]] == pytest.approx(
        [total, total**2, total**2]
    )
    assert is_bounded == [times > 1] * 2 * size + [False]


def test_a_long_chain_of_loops_stays_finite():
    chain = "".join(define(f"f{n}", (f"f{n + 1}", 1000)) for n in range(110)) + define("f110")
    spots = rank(chain, roots="f0")
    assert math.isfinite(spots.instructions) and "capped" in spots[0].flags


@pytest.mark.parametrize("solver", ["llvm", "exact"])
@pytest.mark.parametrize("name", ["no_exit", "fatal_exit"])
def test_a_loop_with_no_likely_exit_is_capped(solver, name):
    module = bf.load(CASES / "server-loop.ll")
    [loop] = bf.hot(module, by="loop", functions=name, solver=solver)
    assert (loop.runs, loop.trips) == pytest.approx((4096, 4096))
    assert loop.flags == ("capped",)


def test_recorded_weights_are_never_capped():
    assert calls(define("main", ("f", 10**6)) + define("f")) == {"main": 1, "f": 10**6}


NEST = """
define void @main(i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %x = add i32 1, 2
  br i1 %c, label %inner, label %latch, !prof !{!"branch_weights", i32 3, i32 1}
latch:
  br i1 %c, label %outer, label %exit, !prof !{!"branch_weights", i32 9, i32 1}
exit:
  ret void
}
"""


def test_loops_hold_their_inner_loops():
    assert [
        (s.block, pytest.approx((s.runs, s.trips, s.instructions, s.own_instructions)))
        for s in rank(NEST, by="loop")
    ] == [("outer", (10, 10, 100, 20)), ("inner", (40, 4, 80, 80))]


def test_blocks_add_up_to_the_program_and_top_keeps_the_first():
    texts = NEST.replace("@main", "@nest"), define("main", ("nest", 3)) + declare("nest")
    blocks = rank(*texts, by="block")
    assert sum(spot.share for spot in blocks) == pytest.approx(1)
    assert (blocks[0].block, blocks[0].runs) == ("inner", pytest.approx(120))
    assert list(rank(*texts, by="block", top=3)) == blocks[:3]
    assert list(rank(*texts, by="block", top=0)) == list(blocks)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"by": "file"}, "cannot rank by"), ({"top": -1}, "top must be"), ({"by": "line"}, "-g")],
)
def test_bad_requests(options, message):
    with pytest.raises(bf.InvalidValueError, match=message):
        rank(NEST, **options)


def test_a_path_is_no_module():
    with pytest.raises(TypeError, match="load_all"):
        bf.hot("program.ll")
