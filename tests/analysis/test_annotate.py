"""`annotate` changes profile metadata and no other byte."""

import random
import re

import pytest

import blockfreq as bf
from support.counters import (
    counter_layout,
    measure_all,
    opt_text,
    our_annotation,
    profile_metadata,
    profile_of,
    random_module,
    random_profile,
)
from support.tools import CASES, blockfreq, needs, run

PLAIN = b"""\
declare void @work()
define void @pick(i1 %c) #0 { ; caf\xe9
entry:
  br i1 %c, label %then, label %out, !other !7 ; not !prof !7
then:
  call void @work()
  br label %out
out:
  ret void
}
attributes #0 = { nounwind }
!llvm.module.flags = !{!7}
!7 = !{i32 1, !"wchar_size", i32 4}
"""
PROFILE = CASES / "hint-flip.proftext"
COUNTERS = ":ir\npick\n784007059655560962\n2\n1000\n900\n"


def annotated(data, profile, folder):
    (folder / "in.ll").write_bytes(data)
    return bf.annotate(bf.load(folder / "in.ll"), profile).encode(errors="surrogateescape")


@needs("opt-22")
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"  ", b"\t") + b"; no final newline",
        lambda text: re.sub(rb"(;.*)?\n", b" ", text),
        lambda text: text.replace(b"#0 {", b"#0 ; brace {\n{"),
        lambda text: text.replace(b"#0 {", b"#0{").replace(b"!{!7}", b"!{ }"),
        lambda text: text.replace(b"!llvm.module.flags = !{!7}\n", b""),
    ],
)
def test_no_other_byte_changes_and_a_second_time_nothing_does(change, tmp_path):
    data, profile = change(PLAIN), profile_of(COUNTERS, tmp_path)

    result = annotated(data, profile, tmp_path)

    new = rb"!(?:[89]|\d\d)\b"
    restored = re.sub(
        rb",? !prof " + new + rb"|, " + new + rb"(?=})|(?<={)" + new, b"", result, count=3
    )
    assert restored.startswith(data)
    assert all(line[:1] == b"!" for line in restored[len(data) :].strip().splitlines())
    assert result.count(b"\r\n") == (result.count(b"\n") if b"\r" in data else 0)
    assert annotated(result, profile, tmp_path) == result
    text = result.decode(errors="surrogateescape").removeprefix("\ufeff")
    assert our_annotation(text, tmp_path / "out.ll")["pick"] == [
        '!"function_entry_count", i64 1000',
        '!"branch_weights", i32 900, i32 100',
    ]


@needs("opt-22")
def test_annotated_ir_takes_any_profile_as_the_original_does(tmp_path):
    """The first profile overwrites the hints that decide where the counters are."""
    rng = random.Random(5)
    original = tmp_path / "original.ll"
    original.write_text(random_module(rng, 60).replace("@f1(", '@"f 1,!"('))
    layout = counter_layout(original)
    first, second = (profile_of(random_profile(rng, layout), tmp_path) for _ in range(2))
    once = annotated(original.read_bytes(), first, tmp_path)

    def printed(data):
        (tmp_path / "out.ll").write_bytes(data)
        return profile_metadata(opt_text(tmp_path / "out.ll", "verify"), with_hints=True)

    def counts(path):
        return [found.edge_counts for found in measure_all(bf.load(path), first).values()]

    assert annotated(once, first, tmp_path) == once
    assert counts(tmp_path / "in.ll") == counts(original)
    direct = annotated(original.read_bytes(), second, tmp_path)
    assert printed(annotated(once, second, tmp_path)) == printed(direct) != printed(once)


@needs("opt-22")
@pytest.mark.parametrize("inference", ["profi", "classic"])
def test_a_sample_profile_is_written_as_opt_writes_it(inference, tmp_path):
    source, path = CASES / "stale-samples.ll", CASES / "stale-samples.fresh.prof"
    flags = [f"-sample-profile-file={path}", f"-sample-profile-use-profi={inference == 'profi'}"]
    profile = bf.load_profile(path)

    text = bf.annotate(bf.load(source), profile, inference=inference)

    ours = our_annotation(text, tmp_path / "out.ll")
    assert ours == profile_metadata(opt_text(source, "sample-profile", *flags))
    assert bf.annotate(bf.load(tmp_path / "out.ll"), profile, inference=inference) == text


def test_the_command_rewrites_a_file_in_place_and_sums_up(tmp_path):
    path = tmp_path / "a b é.ll"
    path.write_bytes(PLAIN.replace(b"\n", b"\r\n"))
    profile = profile_of(COUNTERS, tmp_path)
    expected = annotated(path.read_bytes(), profile, tmp_path)

    piped = blockfreq("annotate", "-", "--profile", profile.path, input=path.read_bytes())
    blockfreq("annotate", path, "--profile", profile.path, "-o", path)

    assert path.read_bytes() == piped.stdout == expected
    assert piped.stderr == b"blockfreq: profile: 1 matched, 0 stale, 0 missing\n"


def test_the_command_names_stale_functions_and_misfits(tmp_path):
    stale = blockfreq("annotate", CASES / "hint-flip.ll", "-p", "-", input=b":ir\npick\n1\n1\n5\n")
    misfit = blockfreq("annotate", CASES / "hint-flip.ll", "-p", PROFILE)
    assert b"pick is stale" in stale.stderr and b"another stage" in stale.stderr
    assert b"!prof" not in stale.stdout
    assert b"-800 at %entry" in misfit.stderr


@needs("opt-22")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["in.bc", "-p", PROFILE], "llvm-dis"),
        (["in.ll"], "--profile"),
        (["in.ll", "in.ll", "-p", PROFILE], "one module"),
        (["in.ll", "-p", "in.ll"], "not a profile"),
        (["in.ll", "-p", PROFILE, "-f", "absent"], "absent"),
    ],
)
def test_bad_input_leaves_the_output_as_it_was(words, message, tmp_path):
    (tmp_path / "in.ll").write_bytes(PLAIN)
    (tmp_path / "out.ll").write_text("precious")
    run("opt-22", "in.ll", "-o", "in.bc", cwd=tmp_path)

    process = blockfreq("annotate", *words, "-o", "out.ll", check=False, cwd=tmp_path)

    assert process.returncode == 2 and message in process.stderr.decode()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.bc", "in.ll", "out.ll"]
    assert (tmp_path / "out.ll").read_text() == "precious"


def test_no_command_writes_over_a_source_or_a_profile(tmp_path):
    files = {"a.ll": PLAIN, "a.c": b"int main;", "a.proftext": COUNTERS.encode()}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for words in (
        "annotate a.c -o ./a.c",
        "annotate a.ll -o a.proftext",
        "show a.ll -o a.ll",
        "diff a.c a.ll -o a.ll",
    ):
        result = blockfreq(*words.split(), "-p", "a.proftext", cwd=tmp_path, check=False)
        assert (result.returncode, b"is an input" in result.stderr) == (2, True)
    assert {name: (tmp_path / name).read_bytes() for name in files} == files


def test_standard_input_cannot_be_both_the_ir_and_the_profile():
    result = blockfreq("annotate", "-", "-p", "-", input=PLAIN, check=False)
    assert (result.returncode, b"only once" in result.stderr) == (2, True)


def test_samples_warn_when_they_leave_an_earlier_profiles_weights(tmp_path):
    fresh, out = CASES / "stale-samples.fresh.prof", tmp_path / "out.ll"
    other = tmp_path / "other.prof"
    other.write_text(re.sub(r"(?m)(?<=: )(\d+)", r"\g<1>0", fresh.read_text()))
    blockfreq("annotate", CASES / "stale-samples.ll", "-p", fresh, "-o", out)
    assert b"warning" not in blockfreq("annotate", out, "-p", fresh).stderr
    assert b"weights of an earlier profile" in blockfreq("annotate", out, "-p", other).stderr


def test_a_stale_function_brings_the_remedy_though_another_matches(tmp_path):
    (tmp_path / "a.ll").write_bytes(PLAIN + b"define void @old() { ret void }\n")
    (tmp_path / "a.proftext").write_text(COUNTERS + "old\n1\n1\n5\n")
    said = blockfreq("annotate", "a.ll", "-p", "a.proftext", cwd=tmp_path).stderr
    assert b"1 matched, 1 stale" in said
    assert b"`blockfreq record` again" in said


def test_python_callers_hear_that_nothing_matched(tmp_path):
    with pytest.warns(UserWarning, match="has none of these functions"):
        annotated(PLAIN, profile_of(COUNTERS.replace("pick", "other"), tmp_path), tmp_path)


def test_a_profile_among_the_inputs_is_named_as_one():
    result = blockfreq("annotate", CASES / "hint-flip.ll", "-p", PROFILE, PROFILE, check=False)
    assert (result.returncode, b"put --profile before each" in result.stderr) == (2, True)
