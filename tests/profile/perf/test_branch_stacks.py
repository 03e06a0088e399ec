"""Branch stacks, which come from single-stepping, so that no hardware is needed."""

import json
import os
import platform

import pytest

import blockfreq as bf
from support.tools import CASES, ROOT, needs, run

pytestmark = [
    needs("clang-22", "llvm-profgen-22"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the sampler is for x86-64"),
]

SOURCE = CASES / "spin.c"
FLAGS = ["-O1", "-fdebug-info-for-profiling"]


@pytest.mark.parametrize("flags", [[], ["-fpseudo-probe-for-profiling"]], ids=["lines", "probes"])
def test_branch_stacks_count_executions(flags, command, tmp_path):
    sampler, program, script = tmp_path / "sampler.so", tmp_path / "spin", tmp_path / "stacks"
    run("clang-22", "-shared", "-fPIC", ROOT / "tests/programs/branch_stacks.c", "-o", sampler)
    run("clang-22", *FLAGS, "-gline-tables-only", *flags, SOURCE, "-o", program)
    run(program, "200", env=os.environ | {"LD_PRELOAD": str(sampler), "BRANCH_STACKS": str(script)})
    profile = bf.load_profile(script)
    assert not profile.measures_time
    light = bf.analyze(bf.load(SOURCE, flags=FLAGS, profile=profile)["light"], profile=profile)
    (test,) = [b for b in light if len(b.edges) == 2 and b.edges[0].location.line == 19]
    assert max(edge.probability for edge in test.edges) == pytest.approx(0.75, abs=0.1)
    result = command("hints", SOURCE, "-p", script, "--format=json", "--", *FLAGS)
    assert [hint["verdict"] for hint in json.loads(result.out)["hints"]] == ["wrong"]
