"""The number classes against LLVM's own, which a small C++ program runs."""

import random
from pathlib import Path

import pytest

from blockfreq.numeric.amounts import BlockFrequency
from blockfreq.numeric.branch_probability import BranchProbability
from blockfreq.numeric.scaled_number import ScaledNumber
from support.tools import needs, run

pytestmark = needs("clang++-22", "llvm-config-22")
CASES = 800


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    flags = run("llvm-config-22", "--cxxflags", "--ldflags", "--libs", "support").stdout.split()
    headers = Path(run("llvm-config-22", "--includedir").stdout.decode().strip())
    if not (headers / "llvm" / "Support").is_dir():
        pytest.skip("needs LLVM 22's headers")
    program = tmp_path_factory.mktemp("oracle") / "oracle"
    source = Path(__file__).with_name("oracle.cpp")
    run("clang++-22", source, "-o", program, *(flag.decode() for flag in flags))
    return program


def word(rng, bits=64):
    """Return a value of any length, often at or beside a power of two."""
    size = rng.choice((bits, rng.randint(0, bits)))
    value = rng.choice((rng.getrandbits(size), rng.getrandbits(size), 2**size - rng.randint(0, 2)))
    return min(max(value, 0), 2**bits - 1)


def compare(oracle, operation, cases, ours):
    lines = "".join(f"{operation} {' '.join(map(str, case))}\n" for case in cases)
    answers = run(oracle, input=lines.encode()).stdout.decode().splitlines()
    for case, answer in zip(cases, answers, strict=True):
        assert " ".join(map(str, ours(*case))) == answer, case


def test_scaled_numbers(oracle):
    rng = random.Random(1)

    def exponent():
        if rng.random() < 0.01:
            return rng.choice((16383 - rng.randint(0, 70), -16382 + rng.randint(0, 70)))
        return rng.choice((0, -64, rng.randint(-140, 70), rng.randint(-70, 0)))

    def ours(a, b, c, d):
        x, y = ScaledNumber(a, b), ScaledNumber(c, d)
        for z in (x, x + y, x - y, x * y, x / y, x << d):
            yield from (z.to_string(0), z.to_string(5), z)
        yield from (int(x < y), int(x == y), int(x), x.scale(c))

    cases = [(word(rng), exponent(), word(rng), exponent()) for _ in range(CASES)]
    compare(oracle, "scaled", [*cases, (1, 64, 1, 0), (1, 64, 3, -1), (1, 65, 1, 0)], ours)


def test_ratios(oracle):
    rng = random.Random(2)
    pairs = [sorted((word(rng), word(rng) or 1)) for _ in range(CASES)]
    pairs += [(odd, 32) for odd in range(1, 32, 2)]  # percentages that end in an exact half
    cases = [(n, 0, d, 0) for n, d in pairs]
    compare(oracle, "ratio", cases, lambda n, _, d, __: [BranchProbability(n, d)])


def test_probability_arithmetic(oracle):
    rng = random.Random(3)

    def ours(a, b, c, d):
        p, q = BranchProbability.from_numerator(b), BranchProbability.from_numerator(d)
        yield from (p + q, p - q, p * q, min(p, q) / max(p, q), p * c, p / c, p.complement())
        yield from (p.scale(a), q.scale_by_inverse(a), BlockFrequency(a) / q)

    cases = [
        (word(rng), min(word(rng, 32), 2**31), word(rng, 32) or 1, word(rng, 31) + 1)
        for _ in range(CASES)
    ]
    compare(oracle, "probability", cases, ours)


def test_normalizing(oracle):
    rng = random.Random(4)

    def ours(*numerators):
        return BranchProbability.normalize(
            BranchProbability.unknown() if n < 0 else BranchProbability.from_numerator(n)
            for n in numerators
        )

    cases = [[rng.choice((-1, 0, word(rng, 31))) for _ in range(4)] for _ in range(CASES)]
    compare(oracle, "normalize", cases, ours)
