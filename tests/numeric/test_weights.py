import re

import pytest

import blockfreq as bf
from support.tools import needs, run

U32 = 2**32 - 1
U64 = 2**64 - 1


@pytest.mark.parametrize(
    ("largest", "scale"),
    [
        (0, 1),
        (U32 - 1, 1),
        (U32, 2),
        (2**32, 2),
        (2 * U32, 3),
        (U64 - 1, 2**32 + 1),
        (U64, 2**32 + 2),
    ],
)
def test_the_scale_brings_a_count_strictly_below_the_limit(largest, scale):
    assert bf.count_scale(largest) == scale
    assert bf.scale_count(largest, scale) < U32


def test_downscaling():
    assert bf.downscale_weights([]) == []
    assert bf.downscale_weights([0, 0]) == [0, 0]
    assert bf.downscale_weights([U32 - 1, 1]) == [U32 - 1, 1]
    assert bf.downscale_weights(iter([U32, 1])) == [2**31 - 1, 0]
    assert bf.downscale_weights([U64, 2**63]) == [2**32 - 2, 2**31 - 1]
    assert bf.downscale_weights([10, 5], max_count=2**34) == [2, 1]


def test_scaling_by_a_ratio_saturates():
    assert bf.scale_branch_weights([10, 0, U32], 3, 2) == [15, 0, U32]
    assert bf.scale_branch_weights([U32], U64 - 1, U64) == [U32 - 1]
    assert bf.scale_value_profile(2**63, [(77, 2**63), (88, 5)], 5, 2) == (
        U64,
        [(77, U64), (88, 12)],
    )
    assert bf.scale_value_profile(10, [(77, U64)], 1, 2) == (5, [(77, U64)])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bf.count_scale(2**64), "largest count"),
        (lambda: bf.scale_count(2**32, 1), "does not fit"),
        (lambda: bf.scale_count(1, 0), "the scale"),
        (lambda: bf.downscale_weights([-1]), "a count"),
        (lambda: bf.downscale_weights([1.5]), "an integer"),
        (lambda: bf.downscale_weights([9], max_count=8), "max_count"),
        (lambda: bf.scale_branch_weights([1], 1, 0), "denominator"),
        (lambda: bf.probability_remark("c", [0, 0]), "no probability"),
        (lambda: bf.probability_remark("c", [1]), "2 counts"),
    ],
)
def test_bad_values_are_named(call, words):
    with pytest.raises(bf.InvalidValueError, match=words):
        call()


BRANCH = """
define void @f(i32 %x) {
  %c = icmp sgt i32 %x, 0
  br i1 %c, label %yes, label %no
yes:
  ret void
no:
  ret void
}
"""


@needs("opt-22", "llvm-profdata-22")
@pytest.mark.parametrize("counts", [(1, 2), (U32 - 1, U32 - 2), (U32, 1), (2**63, 2**62 + 12345)])
def test_weights_and_remark_match_opt(counts, tmp_path):
    source, text, profile = (tmp_path / name for name in ("f.ll", "f.proftext", "f.profdata"))
    source.write_text(BRANCH)
    counting = run("opt-22", "-S", "-passes=pgo-instr-gen", source).stdout.decode()
    function_hash = re.search(r"increment\(ptr @__profn_f, i64 (\d+)", counting)[1]
    text.write_text(f":ir\nf\n{function_hash}\n2\n{counts[0]}\n{counts[1]}\n")
    run("llvm-profdata-22", "merge", text, "-o", profile)
    remarks = ("-pgo-emit-branch-prob", "-pass-remarks=pgo-instrumentation")
    used = run(
        "opt-22",
        "-S",
        "-passes=pgo-instr-use",
        f"-pgo-test-profile-file={profile}",
        *remarks,
        source,
    )
    weights = re.search(r'"branch_weights", i32 (\S+), i32 (\S+)}', used.stdout.decode()).groups()
    assert [int(weight) % 2**32 for weight in weights] == bf.downscale_weights(counts)
    assert bf.probability_remark("sgt_i32_Zero", counts) in used.stderr.decode()
