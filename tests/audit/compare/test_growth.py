"""`diff` and `blame` do work in proportion to a function, even where all of it changes."""

import sys

import pytest

import blockfreq as bf
from blockfreq.audit.compare import control
from support.transforms import expand


def branches(count, weights):
    steps = "".join(
        f"b{n}: %c{n} = icmp eq i32 %x, {n}\nbr i1 %c{n}, label %t{n}, label %b{n + 1}, {weights}\n"
        f"t{n}: call void @use(i32 {n})\nbr label %b{n + 1}\n"
        for n in range(count)
    )
    return f"br label %b0\n{steps}b{count}: ret void"


def ladder(count, weights):
    rare = weights.replace("9", "90000")
    steps = "".join(
        f"b{n}: %c{n} = icmp eq i32 %x, {n}\nbr i1 %c{n}, label %b{n + 1}, label %t{n}, {rare}\n"
        f"t{n}: call void @use(i32 {n})\nret void\n"
        for n in range(count)
    )
    return f"br label %b0\n{steps}b{count}: ret void"


def cases(count, weights):
    pair = weights[2:-1]
    listed = " ".join(f"i32 {n}, label %t{n}" for n in range(count))
    arms = "".join(f"t{n}: call void @use(i32 {n})\nbr label %end\n" for n in range(count))
    spread = ", ".join([pair] * (count // 2))
    return f"switch i32 %x, label %end [{listed}], W(1, {spread})\n{arms}end: ret void"


def loops(count, weights):
    steps = "".join(
        f"b{n}: %c{n} = call i1 @more(i32 {n})\n"
        f"br i1 %c{n}, label %b{n}, label %b{n + 1}, {weights}\n"
        for n in range(count)
    )
    return f"br label %b0\n{steps}b{count}: ret void"


def count_calls(job):
    """Calls stand in for time, which a loaded machine would make flaky."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        assert job()
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("shape", [branches, ladder, cases, loops])
def test_work_is_linear(shape, tmp_path, monkeypatch):
    monkeypatch.setattr(control, "MAX_CONTROLLING_BRANCHES", 4)  # so that small inputs reach it

    def work(count):
        paths = tmp_path / "0-start.ll", tmp_path / "1-SwapPass.ll"
        for path, weights in zip(paths, ("W(9, 2)", "W(9, 20)"), strict=True):
            body = shape(count, weights)
            path.write_text(expand(f"define void @f(i32 %x) N(1000000) {{\n{body}\n}}"))
        return count_calls(lambda: bf.diff(*paths)), count_calls(lambda: bf.blame(tmp_path))

    work(2)  # for the imports
    for small, large in zip(work(20), work(80), strict=True):
        assert large < 5 * small
