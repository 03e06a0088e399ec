"""Which record a function gets, what users are told, and signs of stale samples."""

import json
import random
import re

import pytest

import blockfreq as bf
from support.sampled import RandomProgram, convert, opt_weights, our_weights
from support.tools import CASES, blockfreq, needs

needs_opt = needs("opt-22", "llvm-profdata-22")

PICK = (CASES / "stale-samples.ll").read_text()
FRESH = (CASES / "stale-samples.fresh.prof").read_text()
STALE = (CASES / "stale-samples.stale.prof").read_text()
OPT_IN = '"use-sample-profile"'


@pytest.fixture
def files(tmp_path):
    def write(ir=PICK, profile=FRESH):
        (tmp_path / "m.ll").write_text(ir)
        (tmp_path / "p.prof").write_text(profile)
        return tmp_path / "m.ll", tmp_path / "p.prof"

    return write


@pytest.fixture
def analysis(files):
    def analyze(ir=PICK, profile=FRESH, name="f", **options):
        module, path = files(ir, profile)
        return bf.analyze(bf.load(module)[name], profile=bf.load_profile(path), **options)

    return analyze


def with_function(name, attributes=""):
    """Return PICK with one more function, whose only instruction has offset 1."""
    return (
        f"{PICK}define void @{name}() {attributes} !dbg !20 {{\n  ret void, !dbg !21\n}}\n"
        f'!20 = distinct !DISubprogram(name: "{name}", scope: !1, file: !1, line: 30, type: !4, '
        "spFlags: DISPFlagDefinition, unit: !0)\n!21 = !DILocation(line: 31, scope: !20)\n"
    )


def test_blocks_tell_sampled_counts_from_inferred_ones(files):
    module, profile = files(profile="f:30000:10000\n 3: 10000\n 4: 9000\n 7: 9800\n 5: 1200\n")
    shown = blockfreq("show", module, "--profile", profile, "--format=json")
    (function,) = json.loads(shown.stdout)["functions"]
    counts = [(block["sampled_count"], block["count"]) for block in function["blocks"]]
    assert counts[1:] == [(9000, 9000), (None, counts[0][1] - 9000), (9800, counts[0][1])]
    assert (function["samples_placed"], function["samples"]) == (28800, 30000)


@pytest.mark.parametrize("inference", ["profi", "classic", "llvm2015"])
def test_consistent_samples_are_kept_by_every_inference(analysis, inference):
    result = analysis(profile=FRESH.replace("30000:10000", "30000:9999"), inference=inference)
    assert [block.count for block in result.blocks] == [10000, 9900, 100, 10000]
    assert [edge.count for edge in result.entry.edges] == [9900, 100]


def test_profi_conserves_flow_where_no_block_loops_to_itself(tmp_path):
    path, profile = RandomProgram(9, functions=60, max_blocks=12).write(tmp_path)
    profile = bf.load_profile(profile)
    checked = 0
    for function in bf.load(path):
        result = bf.analyze(function, profile=profile)
        if not result.is_measured or any(e.source.id == e.target.id for e in result.edges):
            continue
        for block in result.blocks[1:]:
            inflow = sum(edge.count for edge in result.edges if edge.target.id == block.id)
            if block.edges:
                assert inflow == sum(edge.count for edge in block.edges)
                checked += inflow > 0
    assert checked > 40


def test_a_module_without_the_attribute_takes_the_profile(analysis):
    assert analysis(PICK.replace(OPT_IN, "nounwind"))["a"].count == 9900


def test_the_attribute_is_honoured_where_some_function_has_it(analysis):
    result = analysis(with_function("g"), "g:5:5\n 1: 5\n", "g")
    assert result.profile_match == "missing"
    assert "use-sample-profile" in result.measurement.detail


@needs_opt
@pytest.mark.parametrize("flags", [["--text"], ["--extbinary"], ["--extbinary", "--use-md5"]])
@pytest.mark.parametrize("recorded", ["g", "g.__uniq.7"])
def test_suffixes_fall_away_as_in_opt(files, recorded, flags, tmp_path):
    policy = '#0 "sample-profile-suffix-elision-policy"='
    entries = set()
    for name, attributes in [
        ("g.cold.1", "#0"),
        ("g.__uniq.7.llvm.12", policy + '"selected"'),
        ("g.part.0", policy + '"selected"'),
        ("g.cold.1", policy + '"selected"'),
        ("g.__uniq.7", policy + '"none"'),
    ]:
        module, text = files(with_function(name, attributes), f"{recorded}:5:5\n 1: 5\n")
        profile = convert(text, tmp_path / "converted", *flags)
        expected = opt_weights(module, profile, "classic", tmp_path / "opt.ll")
        assert our_weights(module, profile, "classic") == expected, name
        entries.add(expected[name][0])
    assert entries == {6, 2**64 - 1}


def test_the_plain_name_wins_over_a_suffixed_one(analysis):
    ir = with_function("f.1", "#0")
    assert analysis(ir).profile_match == "matched"
    assert analysis(ir, name="f.1").profile_match == "missing"


@needs_opt
def test_listed_functions_without_samples_are_cold(files, tmp_path):
    (tmp_path / "symbols").write_text("g\nrare\n")
    for name, entry_count in [("g", 0), ("unlisted", 2**64 - 1)]:
        module, text = files(with_function(name, "#0"))
        listing = f"--prof-sym-list={tmp_path / 'symbols'}"
        profile = convert(text, tmp_path / "listed", "--extbinary", listing)
        expected = opt_weights(module, profile, "profi", tmp_path / "opt.ll")
        assert our_weights(module, profile, "profi") == expected
        assert expected[name][0] == entry_count


@needs_opt
def test_the_largest_counts_saturate_as_in_opt(files, tmp_path):
    most = 2**64 - 1
    module, profile = files(profile=f"f:9:{most - 1}\n 3: {most}\n 4: {2**63}\n 6: 5\n 7: {most}\n")
    expected = opt_weights(module, profile, "classic", tmp_path / "opt.ll")
    assert our_weights(module, profile, "classic") == expected
    assert our_weights(module, profile, "profi")["f"][1][1][0] == 2**32 - 1


def test_samples_of_a_call_that_is_not_inlined_go_to_the_callee(files):
    ir = with_function("usual", "#0").replace("declare void @usual()\n", "")
    module, path = files(ir, "f:99:50\n 3: 50\n 4: usual:40\n  1: 40\nusual:2:2\n 1: 2\n")
    module, profile = bf.load(module), bf.load_profile(path)
    assert bf.analyze(module["usual"], profile=profile).entry.count == 42
    assert bf.analyze(module["f"], profile=profile).measurement.samples_total == 50
    assert profile["usual"].head == 2


@needs_opt
@pytest.mark.parametrize("flags", [["--text"], ["--extbinary", "--use-md5"]])
def test_an_indirect_call_gets_its_targets_by_name(files, flags, tmp_path):
    ir = PICK.replace("call void @usual()", "call void %p()").replace("%x)", "%x, ptr %p)")
    module, text = files(ir, "f:99:9\n 4: 30 rare:10 f:20\n 4: usual:70\n  1: 70\n")
    profile = bf.load_profile(convert(text, tmp_path / "converted", *flags))
    targets = bf.analyze(bf.load(module)["f"], profile=profile).measurement.call_targets
    assert targets == {2: [("usual", 70), ("f", 20), ("rare", 10)]}


@pytest.mark.parametrize(
    ("ir", "profile", "message"),
    [
        (re.sub(r",? !dbg !\d+", "", PICK), FRESH, "m.ll: has no debug.*-gline-tables-only"),
        (PICK, FRESH + " !CFGChecksum: 563022570642068\n", "m.ll: has no pseudo-probes"),
        (PICK, "adcg*704", "p.prof: is a gcov profile"),
        (PICK, FRESH + " 8: lots\n", "p.prof:6: expected"),
    ],
    ids=["no lines", "probes", "gcov", "malformed"],
)
def test_what_cannot_apply_exits_with_a_message(files, ir, profile, message):
    module, path = files(ir, profile)
    process = blockfreq("show", module, "--profile", path, check=False)
    assert (process.returncode, process.stdout) == (2, b"")
    assert re.search(message, process.stderr.decode())


@needs_opt
def test_a_binary_profile_of_probes_needs_them_in_the_ir_too(files, tmp_path):
    module, text = files(profile=FRESH + " !CFGChecksum: 7\n")
    profile = bf.load_profile(convert(text, tmp_path / "probes", "--extbinary"))
    with pytest.raises(bf.InputError, match="pseudo-probe"):
        bf.analyze(bf.load(module)["f"], profile=profile)


def test_a_profile_of_another_program_says_so(files):
    module, profile = files(profile="other:1:1\n 1: 1\n")
    assert b"names none of" in blockfreq("show", module, "--profile", profile, check=False).stderr


def test_a_stale_profile_gives_llvms_numbers_and_the_signs(analysis):
    result = analysis(profile=STALE)
    assert result["a"].frequency < 0.001
    assert [
        (d.message, d.count, str(d.location), d.block) for d in result.measurement.staleness
    ] == [
        ("20,100 samples lie on lines without code (15, 18, 19)", 20100, "pick.c:15", None),
        (
            "the profile has 9,900 calls of usual on line 16, which calls rare; "
            "usual is called on line 14",
            9900,
            "pick.c:16",
            2,
        ),
        (
            "the profile has 100 calls of rare on line 18, which has no code; "
            "rare is called on line 16",
            100,
            "pick.c:18",
            None,
        ),
    ]


def shifted(lines, start=0):
    def move(match):
        return f" {int(match[1]) + lines * (int(match[1]) >= start)}"

    return re.sub(r"(?m)^ (\d+)", move, FRESH)


def without_targets(profile):
    return re.sub(r" [a-z]+:\d+", "", profile)


DRIFTED = {
    "lines added": shifted(-2),
    "one line removed": without_targets(shifted(1)),
    "far away": without_targets(shifted(500)),
    "removed near the end": without_targets(shifted(1, start=7)),
    "branches swapped": "f:9:9\n 3: 100\n 4: 1 rare:1\n 6: 99 usual:99\n 7: 100\n",
    "callee replaced": FRESH.replace("usual", "older"),
    "inlined callee moved": "f:9:9\n 3: 100\n 6: usual:99\n  1: 99\n 7: 100\n",
    "hot loop inlined elsewhere": "f:9:1\n 3: 1\n 6: usual:900\n  1: 1\n  2: 899\n 7: 1\n",
    "call removed": FRESH.replace(" 7: 10000", " 7: 10000 log_it:10000"),
}
MERELY_NOISY = {
    "fresh": FRESH,
    "prologue": FRESH + " 0: 10000\n",
    "brace on its own line": FRESH + " 1: 10000\n",
    "line 0": FRESH + f" {65536 - 10}: 10000 usual:500\n",
    "stray samples": FRESH + " 5: 40\n 8: 3\n 6: 1 usual:1\n",
    "line of another function": FRESH + " 242: 10000\n",
    "other discriminators": FRESH.replace(" 4:", " 4.3:"),
    "library routine": FRESH.replace(" 7: 10000", " 7: 10000 memcpy:10000 __udivti3:9000"),
    "suffix": FRESH.replace("usual", "usual.specialized.1"),
    "inlined in the binary": FRESH.replace("9900 usual:9900", "usual:9900\n  77: 9900"),
}


@pytest.mark.parametrize("name", DRIFTED)
def test_drift_is_seen(analysis, name):
    assert analysis(profile=DRIFTED[name]).measurement.staleness


@pytest.mark.parametrize("name", MERELY_NOISY)
def test_noise_is_not_drift(analysis, name):
    assert analysis(profile=MERELY_NOISY[name]).measurement.staleness == []


INLINED = PICK.replace("call void @usual(), !dbg !6", "fence seq_cst, !dbg !31") + (
    '!30 = distinct !DISubprogram(name: "push", scope: !1, file: !1, line: 2, type: !4, '
    "spFlags: DISPFlagDefinition, unit: !0)\n"
    "!31 = !DILocation(line: 3, scope: !30, inlinedAt: !6)\n"
)


@needs_opt
def test_a_recursive_function_takes_in_its_own_copies_as_in_opt(files, tmp_path):
    """The copy brings a record of `push`, which opt by then has given up looking for."""
    ir = INLINED.replace("fence seq_cst", "call void @usual()").replace("@rare(),", "@f(i32 0),")
    copies = " 6: f:9\n  3: 5\n  4: push:9\n   1: 70\n  6: f:9\n   3: 2\n"
    module, profile = files(ir, f"f:99:9\n 3: 10\n{copies}")
    expected = opt_weights(module, profile, "classic", tmp_path / "opt.ll")
    assert our_weights(module, profile, "classic") == expected
    assert expected["f"][0] == 9 + 5 + 1


def test_a_mangled_name_is_not_held_against_bare_line_tables(analysis):
    profile = "f:9:9\n 3: 100\n 4: _Z4pushv:99\n  1: 99\n"
    assert analysis(INLINED, profile).measurement.staleness == []
    assert analysis(INLINED, profile.replace("_Z4pushv", "pop")).measurement.staleness


@needs_opt
@pytest.mark.parametrize(("offset", "signs"), [(4, 0), (7, 1)])
def test_md5_names_of_inlined_functions_are_recognised(files, offset, signs, tmp_path):
    module, text = files(INLINED, f"f:9:9\n 3: 100 memcpy:100\n {offset}: push:99\n  1: 99\n")
    profile = bf.load_profile(convert(text, tmp_path / "md5", "--extbinary", "--use-md5"))
    drift = bf.analyze(bf.load(module)["f"], profile=profile).measurement.staleness
    assert ["inlined push on line 17" in sign.message for sign in drift] == [True] * signs


def test_samples_that_all_miss_leave_the_guess(analysis):
    result = analysis(profile=DRIFTED["far away"])
    assert (result.profile_match, result.is_measured) == ("stale", False)


def test_random_noise_and_lost_lines_are_not_drift(analysis):
    rng = random.Random(0)
    for _ in range(20):
        head, *lines = FRESH.splitlines(keepends=True)
        kept = "".join(line for line in lines if rng.random() < 0.7)
        noisy = re.sub(r"\d+00", lambda m: str(int(int(m[0]) * rng.uniform(0, 2))), kept)
        assert analysis(profile=head + noisy).measurement.staleness == []


def test_samples_beat_existing_weights_but_annotate_keeps_them_as_llvm_does(analysis, files):
    hinted = PICK.replace("label %b, ", 'label %b, !prof !{!"branch_weights", i32 1, i32 9}, ')
    usual = analysis(hinted).entry.edges[0]
    assert (usual.probability, usual.reason) == (pytest.approx(0.99, abs=1e-3), "profile")
    module, profile = files(hinted)
    written = bf.annotate(bf.load(module), bf.load_profile(profile))
    assert bf.analyze(bf.load(written)["f"]).entry.edges[0].probability == pytest.approx(0.1)
