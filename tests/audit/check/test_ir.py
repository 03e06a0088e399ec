"""`check` on IR alone. Each fault has a sound twin, which must stay silent."""

import json

import pytest

import blockfreq as bf
from blockfreq.support.formatting import format_share
from support.tools import CASES, blockfreq

DECLARATIONS = """
declare i1 @q()
declare void @work()
declare void @die() noreturn
declare void @sigh() cold
declare i32 @personality(...)
declare i1 @llvm.expect.i1(i1, i1)
declare i64 @llvm.expect.i64(i64, i64)
"""


def weights(*numbers):
    return ', !prof !{!"branch_weights"' + "".join(f", i32 {n}" for n in numbers) + "}"


def values(total, *counts):
    pairs = "".join(f", i64 {target}, i64 {count}" for target, count in enumerate(counts))
    return f', !prof !{{!"VP", i32 0, i64 {total}{pairs}}}'


@pytest.fixture
def check(tmp_path):
    def codes_and_blocks(body, calls=1000):
        count = "" if calls is None else f'!prof !{{!"function_entry_count", i64 {calls}}}'
        head = f"define void @f(i1 %c, ptr %p) personality ptr @personality {count}"
        (tmp_path / "f.ll").write_text(f"{DECLARATIONS}{head} {{\n{body}\n}}\n")
        return [(found.code, found.block) for found in bf.check(bf.load(tmp_path / "f.ll"))]

    return codes_and_blocks


def diamond(branch, then=""):
    return f"""
    entry: br i1 %c, label %then, label %out{branch}
    then:  {then}
           br label %out
    out:   ret void"""


SILENT = [
    "full-unroll",
    "hint-flip",
    "hoisted-branch",
    "irreducible-states",
    "merged-store-overflow",
    "misexpect-noise",
    "stale-samples",
    "unnamed-blocks",
    "vector-rare-store",
]
FAULTY = {
    "hint-in-wrapper": [("hint-lost", "wrapped", "entry")],
    "server-loop": [("guessed-exit", "fatal_exit", "retry"), ("endless-loop", "no_exit", "work")],
    "wide-spread": [("clamped-frequency", "f", "entry")],
}


@pytest.mark.parametrize("case", [*SILENT, *FAULTY])
def test_the_cases(case):
    findings = bf.check(bf.load(CASES / f"{case}.ll"))
    assert [finding[:3] for finding in findings] == FAULTY.get(case, [])


@pytest.mark.parametrize(
    ("branch", "code"),
    [
        (weights(1, 3), None),
        (weights(0, 3), None),
        (', !prof !{!"unknown", !"pass"}', None),
        ("", "weights-missing"),
        (weights(0, 0), "weights-zero"),
        (weights(1), "weights-malformed"),
        (weights(1, 2, 3), "weights-malformed"),
        (', !prof !{!"branch_weight", i32 1, i32 2}', "weights-malformed"),
        (', !prof !{!"branch_weights", i32 1, !"2"}', "weights-malformed"),
        (', !prof !{!"branch_weights", i64 1, i64 5000000000}', "weights-malformed"),
        (", !prof !{}", "weights-malformed"),
    ],
)
def test_the_weights_of_a_branch(check, branch, code):
    assert check(diamond(branch)) == ([(code, "entry")] if code else [])


def test_weights_are_missed_only_where_a_profile_says_that_code_runs(check):
    nested = "br i1 %c, label %inner, label %out\ninner:"
    assert check(diamond(weights(1, 9), nested)) == [("weights-missing", "then")]
    assert check(diamond(weights(0, 9), nested)) == []
    assert check(diamond(""), calls=0) == check(diamond(""), calls=None) == []


@pytest.mark.parametrize(
    ("instruction", "code"),
    [
        ("call void @work()" + weights(250), None),
        ("call void @work()" + weights(240), None),
        ("call void @work()" + weights(1000), "call-count-mismatch"),
        ("call void @work()" + weights(0), "call-count-mismatch"),
        ("call void @work()" + weights(125, 125), "weights-malformed"),
        ("call void %p()" + values(250, 200, 30), None),
        ("call void %p()" + values(0, -1), None),
        ("call void %p()" + values(9000, 9000), "value-count-mismatch"),
        ("call void %p()" + values(250, 200, 200), "value-count-mismatch"),
        ("select i1 %c, i8 1, i8 2" + weights(5, 1), None),
        ("select i1 %c, i8 1, i8 2" + weights(5), "weights-malformed"),
        ("select i1 %c, i8 1, i8 2" + weights(0, 0), "weights-zero"),
    ],
)
def test_the_counts_in_a_block_that_runs_250_times(check, instruction, code):
    assert check(diamond(weights(1, 3), instruction)) == ([(code, "then")] if code else [])


def test_a_call_count_is_not_held_against_a_guess(check):
    unknown = ', !prof !{!"unknown", !"pass"}'
    assert check(diamond(unknown, "call void @work()" + weights(10))) == []
    too_many = diamond(unknown, "call void @work()" + weights(5000))
    assert check(too_many) == [("call-count-mismatch", "then")]


WAYS_OUT = {
    "unwind": "invoke void @work() to label %latch unwind label %bad\n"
    "bad: landingpad i8 cleanup\nret void",
    "noreturn": "br i1 %c, label %bad, label %latch\nbad: call void @die()\nunreachable",
    "cold": "br i1 %c, label %bad, label %latch\nbad: call void @sigh()\nret void",
}


def loop(body, latch, entry="br label %head"):
    return f"""
    entry: {entry}
    head:  br label %body
    body:  {body}
    latch: br i1 %c, label %head, label %out{latch}
    out:   ret void"""


@pytest.mark.parametrize("way", WAYS_OUT)
@pytest.mark.parametrize("entry", ["br label %head", "br i1 %c, label %head, label %latch"])
def test_a_guessed_way_out_limits_only_a_long_measured_loop(check, way, entry):
    def found(latch):
        return check(loop(WAYS_OUT[way], latch, entry), calls=None)

    assert found(weights(10**9, 1)) == [("guessed-exit", "body")]
    assert found(weights(20, 1)) == found("") == found(weights(2000, 1)) == []


def test_an_exception_that_is_caught_inside_the_loop_does_not_limit_it(check):
    caught = WAYS_OUT["unwind"].replace("ret void", "br label %latch")
    assert check(loop(caught, weights(10**9, 1))) == []


def test_a_loop_whose_exit_was_never_taken(check):
    assert check(loop("br label %latch", weights(500, 0))) == [("endless-loop", "head")]
    assert check(loop("br label %latch", weights(500, 1))) == []


def test_an_endless_cycle_with_two_entries_is_one_finding(check):
    body = "entry: br i1 %c, label %a, label %b\na: br label %b\nb: br label %a"
    assert check(body, calls=None) == [("endless-loop", "a")]


def test_a_loop_past_the_range_of_llvms_masses(check):
    steps = "".join(
        f"s{n}: br i1 %c, label %back, label %s{n + 1}{weights(2**30, 1)}\n" for n in range(3)
    )
    assert check(f"entry: br label %s0\n{steps}s3: ret void\nback: br label %s0") == [
        ("endless-loop", "s0")
    ]


def test_a_cold_block_is_clamped_beside_a_very_long_loop(check):
    def found(trips):
        return check(
            f"""
            entry: br i1 %c, label %seldom, label %outer{weights(1, 999)}
            seldom: br label %outer
            outer: br label %inner
            inner: br i1 %c, label %inner, label %latch{weights(trips - 1, 1)}
            latch: br i1 %c, label %outer, label %out{weights(trips - 1, 1)}
            out: ret void"""
        )

    assert found(2**25) == [("clamped-frequency", "seldom")]
    assert found(2**15) == []


@pytest.mark.parametrize(
    ("test", "is_lost"),
    [
        ("%t = icmp ne i64 %h, 0", False),
        ("%t = icmp sgt i64 %h, 0", True),
        ("%u = icmp ne i64 %h, 0\n%t = xor i1 %u, true", True),
        ("%u = icmp ne i64 %h, 0\n%t = and i1 %u, %c", True),
        (
            "%v = alloca i64\nstore i64 %h, ptr %v\n%u = load i64, ptr %v\n%t = icmp ne i64 %u, 0",
            True,
        ),
    ],
)
def test_hints_that_reach_no_branch(check, test, is_lost):
    hint = "entry: %x = zext i1 %c to i64\n%h = call i64 @llvm.expect.i64(i64 %x, i64 0)"
    body = f"{hint}\n{test}\nbr i1 %t, label %then, label %out\nthen: br label %out\nout: ret void"
    assert check(body, calls=None) == [("hint-lost", "entry")] * is_lost


def test_the_command_is_a_gate():
    def status_and_codes(*options):
        result = blockfreq(
            "check", CASES / "server-loop.ll", "--format=json", *options, check=False
        )
        return result.returncode, [found["code"] for found in json.loads(result.stdout)["findings"]]

    assert status_and_codes("--min-cost", "5000") == (1, ["guessed-exit"])
    assert status_and_codes("--ignore", "endless-loop", "-f", "no_exit") == (0, [])


def test_the_api_refuses_what_it_cannot_use():
    with pytest.raises(TypeError, match="expected a module"):
        bf.check("f.ll")
    with pytest.raises(bf.BlockfreqError, match="matches 'absent'"):
        bf.check(bf.load(CASES / "server-loop.ll"), functions="absent")


def test_each_lost_hint_of_a_block_is_a_finding(check):
    hints = [f"%h{n} = call i1 @llvm.expect.i1(i1 %c, i1 0)\nstore i1 %h{n}, ptr %p" for n in "12"]
    assert check("entry:\n" + "\n".join([*hints, "ret void"])) == [("hint-lost", "entry")] * 2


def test_values_may_pass_their_total_only_by_rounding(check):
    def found(*counts):
        return check(f"entry: call void %p(){values(20, *counts)}\nret void", calls=20)

    assert found(15, 6) == []
    assert found(15, 10) == [("value-count-mismatch", "entry")]


def test_a_measured_way_to_unreachable_is_overruled_unless_a_call_explains_it(check):
    def found(call):
        body = f"br i1 %c, label %bad, label %latch{weights(1, 99)}\nbad: {call}\nunreachable"
        return check(loop(body, weights(999, 1)))

    assert found("call void @work()") == [("guessed-exit", "body")]
    assert found("call void @die()") == []


def test_a_rare_way_does_not_read_as_never():
    shares = (0, 2**-20, 0.0005, 0.375, 1 - 2**-20, 1)
    expected = ["0%", "under 0.01%", "0.05%", "37.5%", "over 99.99%", "100%"]
    assert list(map(format_share, shares)) == expected


@pytest.mark.parametrize(
    ("hint", "said"),
    [("i1(i1 %c, i1 false)", "0.05%"), ("with.probability.i1(i1 %c, i1 true, double 0.25)", "25%")],
)
def test_a_lost_hint_gives_both_probabilities(hint, said):
    text = f"""{DECLARATIONS}
    declare i1 @llvm.expect.with.probability.i1(i1, i1, double)
    define i1 @seldom(i1 %c) {{ %h = call i1 @llvm.expect.{hint}
      ret i1 %h }}
    define void @f(i1 %x) {{ {diamond("").replace("entry:", "%c = call i1 @seldom(i1 %x)")} }}"""
    [finding] = bf.check(bf.load(text))
    assert f"gets 50%, where the hint says {said}." in finding.message


def test_arguments_of_the_wrong_kind_are_named():
    module = bf.load(CASES / "server-loop.ll")
    with pytest.raises(TypeError, match="name or a glob"):
        bf.check(module, functions=[module["no_exit"]])
    with pytest.raises(TypeError, match="load_profile"):
        bf.analyze(module["no_exit"], profile="run.profdata")
    with pytest.raises(ValueError, match="min_count"):
        bf.check(module, min_count=-1)
