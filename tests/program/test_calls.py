"""A function's cost with its callees, against what a run's stacks would give."""

import pytest

import blockfreq as bf
from support.page import contents


def function(name, calls, work=0, callees=()):
    """A function of `work` + 1 instructions besides its calls, each of which runs once per call."""
    body = [f"  %v{n} = add i32 0, 0" for n in range(work)]
    body += [f"  call void @{callee}()" for callee in callees]
    count = f'!{{!"function_entry_count", i64 {calls}}}'
    return "\n".join([f"define void @{name}() !prof {count} {{", *body, "  ret void\n}\n"])


def rows(folder, *functions):
    (folder / "f.ll").write_text("".join(functions))
    data = contents(bf.to_html(bf.load(folder / "f.ll"), top=1))
    return {row["symbol"]: row for row in data["functions"]}


def test_a_cost_is_divided_by_calls(tmp_path):
    found = rows(
        tmp_path,
        function("main", 1, callees=["a", "b"]),
        function("a", 1, callees=["leaf"] * 3),
        function("b", 1, callees=["leaf"]),
        function("leaf", 4, work=9),
    )
    totals = {name: row["inclusive"] for name, row in found.items()}
    assert totals == {"main": 49, "a": 34, "b": 12, "leaf": 40}


def test_a_few_costly_calls_into_a_cycle_go_to_the_function_that_they_all_came_through(tmp_path):
    found = rows(
        tmp_path,
        function("main", 1, callees=["script", "close"]),
        function("script", 1, callees=["protect"]),
        function("close", 1, callees=["protect"] * 3),
        function("protect", 5, callees=["run"]),
        function("run", 5, work=200, callees=["maybe"]),
        'define void @maybe() !prof !{!"function_entry_count", i64 5} {\n'
        '  br i1 undef, label %x, label %y, !prof !{!"branch_weights", i32 1, i32 4}\n'
        "x:\n  call void @protect()\n  ret void\ny:\n  ret void\n}\n",
    )
    assert found["protect"]["undivided"] == {"dominator": found["main"]["id"]}
    assert (found["script"]["inclusive"], found["close"]["inclusive"]) == (2, 4)
    assert round(found["main"]["inclusive"]) == round(sum(row["cost"] for row in found.values()))


def test_callers_claim_no_more_calls_than_bounded_recursion_leaves(tmp_path):
    found = rows(
        tmp_path,
        "define void @main() {\n  call void @f()\n  ret void\n}\n",
        "define void @f() {\n  call void @f()\n  call void @f()\n  ret void\n}\n",
    )
    claimed = found["main"]["callees"][1] + found["f"]["callees"][1]
    assert found["f"]["flags"] == ["recursive"]
    assert claimed == pytest.approx(found["f"]["calls"], rel=1e-4)
