"""What proves that counters belong to other edges, and what an honest run can explain."""

import random
import re
from collections import Counter

import pytest

import blockfreq as bf
from support.counters import (
    counter_layout,
    definitions,
    measure_all,
    opt_text,
    profile_of,
    random_module,
)
from support.fuzzing import SCALE
from support.tools import CASES, needs

pytestmark = needs("opt-22")

MAIN = "define i32 @main() {\n ret i32 0\n}\n"
THREADS = "declare i32 @pthread_create(ptr, ptr, ptr, ptr)\n"
UNLIKELY = '!prof !{!"branch_weights", i32 1, i32 2000}'


@pytest.fixture
def misfits(tmp_path):
    """Return the misfits of @f, given how often the blocks that opt puts counters in have run."""

    def find(body, runs, rest=""):
        path = tmp_path / "f.ll"
        path.write_text(f"define void @f(i1 %c) {{\n{body}\n}}\n{rest}declare void @work()\n")
        counters = {}
        for block in definitions(opt_text(path, "pgo-instr-gen"))["f"].split("\n\n"):
            label = re.search(r"(?m)^([\w.]+):", block)[1]
            for step, index in re.findall(r"increment(\.step)?\(.*i32 \d+, i32 (\d+)", block):
                counters[int(index)] = runs["select" if step else label]
        _, hashed, size = counter_layout(path)[0]
        lines = [":ir", "f", hashed, size, *(counters[index] for index in range(size))]
        module = bf.load(path)
        found = measure_all(module, profile_of("\n".join(map(str, lines)), tmp_path))["f"].misfits
        return [(module["f"].read_body().label(block), count) for block, count in found]

    return find


def triangle(first=""):
    return f"""entry: {first}
        br i1 %c, label %then, label %out, {UNLIKELY}
    then: call void @work()
        br label %out
    out: ret void"""


def test_the_flipped_hint_leaves_minus_800():
    profile = bf.load_profile(CASES / "hint-flip.proftext")
    pick = measure_all(bf.load(CASES / "hint-flip.ll"), profile)["pick"]
    assert (pick.misfits, pick.entry_count, pick.branch_weights) == (
        [(0, -800)],
        633,
        {0: [900, 0]},
    )


@pytest.mark.parametrize(
    ("first", "entry", "then", "rest", "expected"),
    [
        ("", 100, 100, "", []),
        ("", 100, 101, "", []),
        ("", 100, 130, "", [("entry", -30)]),
        ("call void @work()", 100, 130, "", [("entry", -30)]),
        ("%again = call i32 @setjmp()", 100, 130, "declare i32 @setjmp() returns_twice\n", []),
        ("", 1_000_000, 1_300_000, MAIN, [("entry", -300_000)]),
        ("", 1_000_000, 1_300_000, "", []),  # a library's callers may be threads
        ("", 1_000_000, 9_000_000, "", [("entry", -8_000_000)]),
        ("", 1_000_000, 9_000_000, MAIN + THREADS, []),
    ],
)
def test_more_leaves_a_block_than_enters_it(first, entry, then, rest, expected, misfits):
    assert misfits(triangle(first), {"entry": entry, "then": then}, rest) == expected


@pytest.mark.parametrize(
    ("then", "rest", "expected"),
    [
        (150, MAIN, []),
        (900, MAIN, [("entry", -800)]),
        (900, MAIN + "declare void @longjmp() noreturn\n", []),
        (900, "", []),
    ],
)
def test_less_comes_out_of_a_call_than_goes_in(then, rest, expected, misfits):
    body = f"""entry: br i1 %c, label %then, label %out, {UNLIKELY}
    then: call void @work()
        br label %out
    out: br i1 %c, label %one, label %other
    one: ret void
    other: ret void"""
    assert misfits(body, {"then": then, "one": 60, "other": 40}, rest) == expected


def test_a_loop_cannot_run_in_a_function_that_was_never_entered(misfits):
    body = """entry: br i1 %c, label %loop, label %out
    loop: br i1 %c, label %latch, label %done
    latch: br label %loop
    done: br label %out
    out: ret void"""
    runs = {"entry": 0, "out": 0, "done": 0, "latch": 5, "entry.out_crit_edge": 0}
    assert misfits(body, runs) == [("latch", -5)]


def test_a_select_cannot_be_true_more_often_than_it_runs(misfits):
    body = "entry: %x = select i1 %c, i8 1, i8 2\n ret void"
    assert misfits(body, {"entry": 10, "select": 10}) == []
    assert misfits(body, {"entry": 10, "select": 25}) == [("entry", -15)]


def walk(body, rng, may_leave):
    """Return the instructions that one random call runs, or none if it goes on for too long."""
    block, trace = 0, []
    while len(trace) < 500:
        for index in body.instructions(block):
            trace.append(index)
            if may_leave and "@work" in body.text(index) and rng.random() < 0.4:
                return trace
        if not body.cfg.out_degree(block):
            return trace
        block = body.cfg.target[rng.choice(body.cfg.out_edges(block))]
    return []


def simulate(function, rng, may_leave):
    """Run a function that opt has instrumented. Return its counters, and its blocks' runs."""
    body = function.read_body()
    runs = Counter(index for _ in range(30) for index in walk(body, rng, may_leave))
    counters = {}
    for index in range(len(body.opcode)):
        if found := re.search(r"increment(\.step)?\(.*i32 \d+, i32 (\d+)", body.text(index)):
            counters[int(found[2])] = rng.randint(0, runs[index]) if found[1] else runs[index]
    blocks = {body.label(b): runs[body.first_instruction[b]] for b in range(body.cfg.block_count)}
    return [count for _, count in sorted(counters.items())], blocks


@pytest.mark.parametrize("seed", range(SCALE))
@pytest.mark.parametrize("may_leave", [False, True])
def test_honest_runs_never_misfit_and_whole_ones_are_counted_exactly(may_leave, seed, tmp_path):
    rng = random.Random(seed)
    plain, counting = tmp_path / "plain.ll", tmp_path / "counting.ll"
    plain.write_text(random_module(rng, 80).replace("noreturn", "") + MAIN)
    counting.write_text(opt_text(plain, "function(lower-expect),pgo-instr-gen", "-disable-vp"))
    runs = {function.name: simulate(function, rng, may_leave) for function in bf.load(counting)}
    lines = [":ir"]
    for (name, hashed, size), (counters, _) in zip(
        counter_layout(plain), runs.values(), strict=True
    ):
        lines += map(str, [name, hashed, size, *counters])

    measurements = measure_all(bf.load(plain), profile_of("\n".join(lines), tmp_path))

    for name, text in definitions(plain.read_text()).items():
        assert measurements[name].misfits == [], text
        if not may_leave and "indirectbr" not in text and text.count("label %pad") < 2:
            true_runs = [runs[name][1][label] for label in re.findall(r"(?m)^(\w+):", text)]
            assert name == "main" or measurements[name].block_counts == true_runs, text
