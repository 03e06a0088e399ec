import math
import pickle
import random
from fractions import Fraction

import pytest

from blockfreq import BlockFrequency, BlockMass, BranchProbability, InvalidValueError, ScaledNumber

HALF = BranchProbability(1, 2)


@pytest.mark.parametrize(
    ("numerator", "denominator", "text"),
    [
        (0, 1, "0x00000000 / 0x80000000 = 0.00%"),
        (100, 101, "0x7ebb907a / 0x80000000 = 99.01%"),
        (3, 6342, "0x000f801f / 0x80000000 = 0.05%"),
        (2**63, 2**64 - 1, "0x40000000 / 0x80000000 = 50.00%"),
    ],
)
def test_a_probability_prints_as_in_llvm(numerator, denominator, text):
    assert str(BranchProbability(numerator, denominator)) == text


def test_probabilities_mix_with_plain_numbers():
    assert HALF == 0.5
    assert 0.25 < HALF <= Fraction(1, 2) < BranchProbability.one()
    assert {HALF: "half"}[0.5] == "half"
    assert f"{HALF:.1%}" == "50.0%"
    assert 3.0 * HALF == 1.5
    assert sum([HALF, HALF, HALF]) == 1
    assert BranchProbability.from_float(0.2) == BranchProbability(1, 5)
    with pytest.raises(TypeError):
        1000 * HALF  # it would saturate at 1, where 500 was meant


def test_an_unknown_probability_takes_no_part_in_arithmetic():
    unknown = BranchProbability.unknown()
    assert (str(unknown), unknown == HALF, unknown == BranchProbability.unknown()) == (
        "?%",
        False,
        True,
    )
    for use in (float, HALF.__add__, HALF.__lt__, BranchProbability.complement):
        with pytest.raises(InvalidValueError, match="unknown"):
            use(unknown)


def test_amounts_saturate():
    assert BlockMass.full() + BlockMass(1) == BlockMass.full()
    assert BlockMass(1) - BlockMass(2) == BlockMass()
    assert str(HALF * BlockMass.full()) == "7fffffffffffffff"
    assert (BlockMass.full() * HALF).to_scaled() == ScaledNumber(1, -1)
    assert BlockFrequency(2**63) / HALF == BlockFrequency(2**64 - 1)
    assert BlockFrequency(4) >> 9 == BlockFrequency(1)
    assert str(BlockFrequency(12).relative_to(BlockFrequency(8))) == "1.5"
    assert BlockMass(1) != BlockFrequency(1)


def test_scaled_numbers_convert_to_the_nearest_float():
    rng = random.Random(1)
    for _ in range(500):
        number = ScaledNumber(rng.getrandbits(64), rng.randint(-200, 100))
        assert float(number) == float(number.digits * Fraction(2) ** number.exponent)
    assert float(ScaledNumber.largest()) == math.inf
    assert float(ScaledNumber.from_float(0.1)) == 0.1
    assert len({ScaledNumber(4), ScaledNumber(1, 2), ScaledNumber(16, -2)}) == 1


@pytest.mark.parametrize(
    "value",
    [HALF, BranchProbability.unknown(), BlockMass(7), BlockFrequency(7), ScaledNumber(3, -9)],
)
def test_values_survive_pickle_and_repr_and_do_not_change(value):
    assert pickle.loads(pickle.dumps(value)) == value == eval(repr(value))
    with pytest.raises(AttributeError):
        value.numerator = 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: BranchProbability(2, 1),
        lambda: BranchProbability(0, 0),
        lambda: BranchProbability(0.5, 1),
        lambda: BranchProbability.from_float(math.nan),
        lambda: HALF.scale(2**64),
        lambda: BlockMass(-1),
        lambda: ScaledNumber(1, 16384),
        lambda: ScaledNumber.from_float(-1.0),
    ],
)
def test_values_out_of_range_are_refused(make):
    with pytest.raises(InvalidValueError, match="must be"):
        make()


def test_comparing_with_plain_numbers():
    for half in (BranchProbability(1, 2), ScaledNumber(1, -1)):
        assert half == 0.5
        assert hash(half) == hash(0.5)
        assert 0 < half <= 0.5 <= half < 1
        nan = float("nan")
        assert not (half < nan or half <= nan or half > nan or half >= nan)
    assert ScaledNumber(2**64 - 1) != float(2**64)


def test_amounts_sum_and_format():
    total = sum([BlockFrequency(600), BlockFrequency(400)])
    assert (f"{total:,}", float(total)) == ("1,000", 1000.0)


def test_normalize_names_what_is_no_probability():
    with pytest.raises(InvalidValueError, match="from_float"):
        BranchProbability.normalize([0.5, 0.5])
