"""Counters onto edges: random graphs and LLVM's own tests against opt-22, and staleness."""

import random
import re

import pytest

import blockfreq as bf
from support.counters import (
    counter_layout,
    measure_all,
    opt_annotation,
    opt_text,
    our_annotation,
    profile_metadata,
    profile_of,
    random_module,
    random_profile,
)
from support.fuzzing import SCALE
from support.tools import CASES, LLVM_TESTS, needs, needs_llvm_tests, run

PICK = (CASES / "hint-flip.ll").read_text()
PICK_HASH = 784007059655560962


def module_of(text, folder):
    (folder / "given.ll").write_text(text)
    return bf.load(folder / "given.ll")


@needs("opt-22")
@pytest.mark.parametrize("seed", range(SCALE))
@pytest.mark.parametrize(
    ("flags", "directives"),
    [
        ([], []),
        (["-pgo-instrument-entry"], [":entry_first"]),
        (["-pgo-instrument-loop-entries"], [":instrument_loop_entries"]),
    ],
)
def test_random_counters_on_random_graphs_give_the_weights_of_opt(
    flags, directives, seed, tmp_path
):
    rng = random.Random(f"{flags}{seed}")
    module = module_of(random_module(rng, 150), tmp_path)
    layout = counter_layout(module.path, *flags)
    profile = profile_of(random_profile(rng, layout, *directives), tmp_path)
    profile.save(tmp_path / "indexed")

    ours = our_annotation(bf.annotate(module, profile), tmp_path / "annotated.ll")

    assert len(layout) == 150
    assert ours == opt_annotation(module.path, tmp_path / "indexed")


@needs("opt-14", "opt-22", "llvm-profdata-14")
def test_counters_that_llvm_14_has_placed_are_read_as_it_reads_them(tmp_path):
    rng = random.Random(14)
    text = 'declare void @work()\n!llvm.ident = !{!0}\n!0 = !{!"Debian clang version 14.0.6"}\n'
    for number in range(40):
        text += f"define void @f{number}(i32 %x) {{\n"
        for block in range(8):
            cases = " ".join(
                f"i32 {k}, label %b{rng.randint(1, 8)}" for k in range(rng.randint(1, 4))
            )
            text += f"b{block}:\n switch i32 %x, label %b{block + 1} [{cases}]\n"
        text += "b8:\n ret void\n}\n"
    module = module_of(text, tmp_path)
    profile_of(random_profile(rng, counter_layout(module.path)), tmp_path)
    old, theirs = tmp_path / "old.profdata", tmp_path / "theirs.ll"
    run("llvm-profdata-14", "merge", tmp_path / "given.proftext", "-o", old)
    use = ["-passes=pgo-instr-use", f"-pgo-test-profile-file={old}"]
    run("opt-14", "-S", *use, module.path, "-o", theirs)
    bf.load_profile(old).save(old)

    ours = our_annotation(bf.annotate(module, bf.load_profile(old)), tmp_path / "annotated.ll")

    def weights(metadata):
        return {name: nodes[1:] for name, nodes in metadata.items()}

    assert weights(ours) == weights(profile_metadata(opt_text(theirs, "verify")))
    assert weights(ours) != weights(opt_annotation(module.path, old))


@needs_llvm_tests
@needs("opt-22")
@pytest.mark.filterwarnings("ignore::UserWarning")  # that nothing matches
def test_llvms_counter_based_tests_give_the_weights_of_opt(tmp_path):
    folder = LLVM_TESTS / "llvm20" / "PGOProfile"
    # Coverage, a front-end profile, samples, and a file that needs `split-file`.
    excepted = ("coverage", "diag_FE_profile", "suppl-profile", "thinlto_indirect_call_promotion")
    compared = 0
    for path in sorted(folder.rglob("*.ll")):
        text = path.read_text()
        if "pgo-instr-use" not in text or path.stem in excepted:
            continue
        for name in dict.fromkeys(re.findall(r"Inputs/[\w.-]+\.proftext", text)):
            profile = bf.load_profile(folder / name)
            profile.save(tmp_path / "indexed")
            ours = our_annotation(bf.annotate(bf.load(path), profile), tmp_path / "annotated.ll")
            assert ours == opt_annotation(path, tmp_path / "indexed"), (path.name, name)
            compared += 1
    assert compared >= 50


def test_hints_are_lowered_before_counters_are_placed():
    module = bf.load(CASES / "misexpect-noise.ll")
    good = measure_all(module, bf.load_profile(CASES / "misexpect-noise.proftext"))["good"]
    assert sorted(good.branch_weights[0]) == [1000, 999_000]


def test_true_counts_stay_beside_the_scaled_weights(tmp_path):
    profile = profile_of(f":ir\npick\n{PICK_HASH}\n2\n{2**55 + 1}\n{2**40}\n", tmp_path)
    pick = measure_all(module_of(PICK, tmp_path), profile)["pick"]
    counts = [2**40, 2**55 + 1 - 2**40]
    assert (pick.calls, pick.edge_counts[:2]) == (2**55 + 1, counts)
    assert pick.branch_weights[0] == [count // (counts[1] // (2**32 - 1) + 1) for count in counts]


@pytest.mark.parametrize(
    ("record", "match", "detail", "advice"),
    [
        ("pick 7 2 5 5", "stale", "another control-flow graph", "another stage"),
        (f"pick {PICK_HASH} 3 5 5 5", "stale", "has 3 counters, and this code has 2", "flags"),
        (f"pick {PICK_HASH} 2 {2**64 - 1} 0", "missing", "hot or warm", "blockfreq record"),
        (f"other {PICK_HASH} 2 5 5", "missing", "no record", "another program"),
    ],
)
def test_a_function_that_does_not_match_says_why(record, match, detail, advice, tmp_path):
    module = module_of(PICK, tmp_path)
    profile = profile_of("\n".join([":ir", *record.split()]), tmp_path)
    pick = measure_all(module, profile)["pick"]
    assert (pick.match, pick.branch_weights, pick.entry_count) == (match, {}, None)
    assert detail in pick.detail
    assert advice in profile.bind(module).explain_no_match()


@pytest.mark.parametrize(
    ("name", "match"),
    [("src/a.c;pick", "matched"), ("src/a.c:pick", "matched"), ("pick", "missing")],
)
def test_a_static_function_is_known_by_its_file(name, match, tmp_path):
    text = 'source_filename = "src/a.c"\n' + PICK.replace("define", "define internal")
    profile = profile_of(f":ir\n{name}\n{PICK_HASH}\n2\n9\n1\n", tmp_path)
    assert measure_all(module_of(text, tmp_path), profile)["pick"].match == match


def test_a_static_function_under_another_path_gets_advice(tmp_path):
    text = 'source_filename = "src/a.c"\n' + PICK.replace("define", "define internal")
    profile = profile_of(f":ir\n../a.c;pick\n{PICK_HASH}\n2\n9\n1\n", tmp_path)
    advice = profile.bind(module_of(text, tmp_path)).explain_no_match()
    assert "'../a.c', and this IR was compiled as 'src/a.c'" in advice


@pytest.mark.parametrize(
    ("directives", "cause"),
    [
        ("", "-fprofile-instr-generate.*Give the source"),
        (":ir\n:single_byte_coverage\n", "coverage.*-fprofile-generate"),
    ],
)
def test_profiles_that_hold_no_edge_counts_are_refused(directives, cause, tmp_path):
    profile = profile_of(f"{directives}pick\n1\n1\n1\n", tmp_path)
    with pytest.raises(bf.InputError, match=cause):
        profile.bind(module_of(PICK, tmp_path))
