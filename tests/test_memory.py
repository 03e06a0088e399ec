"""Freeing deep data must not corrupt the heap. Only the compiled build could, and the debug
allocator aborts if it does."""

import sys

from support.tools import CASES, ROOT, needs, run

# Python defers what it frees from 50 levels down, so some depth brings each object to that edge.
DROP_AT_EACH_DEPTH = """
import gc, sys
import blockfreq as bf

def make():
    module, profile = bf.load(sys.argv[1]), bf.load_profile(sys.argv[2])
    analyses = [bf.analyze(f, profile=profile) for f in module]
    return module, profile, analyses, [block.location for block in analyses[0].blocks]

for depth in range(30, 62):
    held = make()
    for _ in range(depth):
        held = [held]
    del held
    gc.collect()
"""


def run_checked(script, *arguments):
    run(sys.executable, "-X", "dev", "-c", script, *arguments)


def test_a_deeply_inlined_profile_can_be_dropped(tmp_path):
    path = tmp_path / "deep.prof"
    path.write_text("f:9:1\n" + "".join(f"{' ' * depth}1: f:9\n" for depth in range(1, 200)))
    run_checked("import sys, blockfreq; blockfreq.load_profile(sys.argv[1])", path)


def test_text_and_its_analyses_can_be_dropped_from_deep_inside_lists():
    run_checked(DROP_AT_EACH_DEPTH, CASES / "stale-samples.ll", CASES / "stale-samples.fresh.prof")


@needs("llvm-as-22")
def test_bitcode_and_its_analyses_can_be_dropped_from_deep_inside_lists(tmp_path):
    run("llvm-as-22", CASES / "hint-flip.ll", "-o", tmp_path / "a.bc")
    run_checked(DROP_AT_EACH_DEPTH, tmp_path / "a.bc", CASES / "hint-flip.proftext")


def test_every_compiled_class_has_a_collector_header():
    """mypyc's deallocators link deferred objects through it, even in a class that has none."""
    sources = (ROOT / "src").rglob("*.py")
    assert not [path for path in sources if b"acyclic=" in path.read_bytes()]
