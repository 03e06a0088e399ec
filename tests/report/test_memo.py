"""A memo gives what its function would."""

import math
import random

from blockfreq.report.memo import Memo


def test_values_that_share_a_slot_keep_their_own_spelling():
    rng, memo = random.Random(0), Memo(repr)
    values = [0.0, 1.0, math.nextafter(1.0, 2), -2.5, 5e-324, 1e308, math.inf, math.nan]
    values += [math.ldexp(rng.random(), rng.randint(-1000, 1000)) for _ in range(5000)]
    assert [memo.of(value) for value in values * 2] == [repr(value) for value in values * 2]
