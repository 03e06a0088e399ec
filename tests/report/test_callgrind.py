"""`hot --format callgrind`, as `callgrind_annotate` reads it."""

import re
import shutil

import pytest

import blockfreq as bf
from support.tools import CASES, blockfreq, needs, run

pytestmark = needs("clang-22", "callgrind_annotate")


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    source = shutil.copy(CASES / "page" / "many.c", tmp_path_factory.mktemp("many"))
    profile = bf.record(source)
    return bf.load(source, profile=profile), profile


def annotate(folder, text, *flags):
    """Return the printout, which must have no warning."""
    (folder / "callgrind.out").write_text(text)
    process = run("callgrind_annotate", "--threshold=100", *flags, folder / "callgrind.out")
    assert process.stderr == b""
    assert b"WARNING" not in process.stdout
    return process.stdout.decode()


def costs_in(printout):
    table = printout.partition("file:function")[2].partition("\n\n")[0]
    rows = re.findall(r"(?m)^ *([\d,]+) .*?:(.+)$", table)
    return {name: int(cost.replace(",", "")) for cost, name in rows if cost != "0"}


@pytest.mark.parametrize("is_measured", [True, False])
def test_own_costs_are_the_instructions_of_hot(tmp_path, many, is_measured):
    module, profile = many[0], many[1] if is_measured else None
    costs = costs_in(annotate(tmp_path, bf.to_callgrind(module, profile=profile)))
    spots = bf.hot(module, profile=profile)
    assert costs == {spot.function: round(spot.instructions) for spot in spots if spot.instructions}


def test_lines_calls_and_jumps(tmp_path, many):
    text = bf.to_callgrind(many[0], profile=many[1])
    printout = annotate(tmp_path, text, "--inclusive=yes")
    assert costs_in(printout)["main"] == bf.hot(many[0], profile=many[1]).instructions
    assert re.search(r"put\(i\);\n *68,568 .*:put \(17,142x\)", printout)
    assert "jcnd=17142/20000 11\n10 0\n" in text  # `i % 7` holds in six of seven runs


def test_inlined_headers_and_namesakes_neither_split_nor_merge_a_function(tmp_path):
    (tmp_path / "a.h").write_text(
        "volatile int sink;\nstatic inline void bump(int n) { while (n--) sink++; }\n"
        "static __attribute__((noinline)) void step(int n) { if (n) sink = n; }\n"
    )
    for name in ("main", "other"):
        body = "bump(n); step(n); step(2 * n);" + " other(n);" * (name == "main")
        (tmp_path / f"{name}.c").write_text(
            f'#include "a.h"\nint other(int);\nint {name}(int n{", char **v" * (name == "main")}) '
            f"{{ {body} return 0; }}\n"
        )
    sources = [tmp_path / "main.c", tmp_path / "other.c"]
    text = blockfreq("hot", *sources, "--format=callgrind").stdout.decode()
    costs = costs_in(annotate(tmp_path, text))
    assert sorted(costs) == ["main", "other", "step", "step #2"]
    assert list(costs.values()) == [round(s.instructions) for s in bf.hot(bf.load_all(*sources))]


def test_ir_without_lines(tmp_path):
    module = bf.load(CASES / "unnamed-blocks.ll")
    [spot] = bf.hot(module)
    assert costs_in(annotate(tmp_path, bf.to_callgrind(module))) == {
        spot.function: round(spot.instructions)
    }
    process = blockfreq("hot", module.path, "--format=callgrind", "--by=line", check=False)
    assert process.returncode == 2
    assert b"leave out --by and --top" in process.stderr
