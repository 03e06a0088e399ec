"""The readers, against llvm-profdata-22 and against files as people save them."""

import json
import zlib

import pytest

from blockfreq import load_profile
from blockfreq.profile.sample.reader import is_sample_profile, read_sample_profile
from blockfreq.support.errors import InputError, NotFoundError
from blockfreq.support.limits import MAX_DECOMPRESSED_BYTES, MAX_INLINE_DEPTH
from support.sampled import FORMATS, RandomProgram, convert, read
from support.tools import CASES, LLVM_TESTS, needs, needs_llvm_tests, run

needs_profdata = needs("llvm-profdata-22")

NESTED = b"""\
main:1840:2
 4: 534
 5.1: 1075 draw:900 std::vector<int, A>::at:175
 7: clip:231
  1: 200
  2: min:31
   0: 31
 9: 2
draw:900:900
 1: 900
"""
CONTEXTS = b"""\
[main:3 @ parse]:300:10
 1: 10
 2: 290 lex:290
[main:4.2 @ check:1 @ parse]:40:5
 1: 5
 3: 35
[main]:7:1
 3: 7 parse:7
"""


def tree(record):
    """Return a record as plain values."""
    return (
        record.total,
        record.head,
        [tuple(line) for line in record.lines],
        [(*call[:2], call.callee.name, tree(call.callee)) for call in record.inlined],
    )


def trees(profile):
    return {record.name: tree(record) for record in profile}


def llvm_tree(record):
    def site(entry):
        return entry["line"], entry.get("discriminator", 0)

    lines = [
        (*site(line), line["samples"], {c["function"]: c["samples"] for c in line.get("calls", [])})
        for line in record.get("body", [])
    ]
    inlined = [
        (*site(call), call["samples"][0]["name"], llvm_tree(call["samples"][0]))
        for call in record.get("callsites", [])
    ]
    return record["total"], record.get("head", 0), lines, sorted(inlined)


def llvm_records(path):
    """Return (name, tree) for each function or context, or None if LLVM refuses the file."""
    shown = run("llvm-profdata-22", "show", "--sample", "--show-format=json", path, check=False)
    if shown.returncode:
        return None
    return sorted(((r["name"], llvm_tree(r)) for r in json.loads(shown.stdout)), key=sort_key)


def our_records(profile):
    records = profile.contexts.values() or profile
    return sorted(((record.name, tree(record)) for record in records), key=sort_key)


def sort_key(pair):
    name, (total, head, lines, _) = pair
    return name, total, head, [line[:3] for line in lines]


def uleb(*numbers):
    data = bytearray()
    for number in numbers:
        while number > 0x7F:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def extensible(*sections):
    """Return a file of these (type, flags, content) sections."""
    head = uleb(0x5350524F46343204, 103) + len(sections).to_bytes(8, "little")
    start = len(head) + 32 * len(sections)
    for kind, flags, content in sections:
        head += b"".join(n.to_bytes(8, "little") for n in (kind, flags, start, len(content)))
        start += len(content)
    return head + b"".join(content for _, _, content in sections)


PLAIN_HEAD = uleb(0x5350524F463432FF, 103, 0, 0, 0, 0, 0, 0, 1) + b"f\0"


def test_records_are_exposed_by_name_and_in_source_order():
    profile = read_sample_profile(NESTED, "p")
    main = profile["main"]
    assert [record.name for record in profile] == ["main", "draw"]
    assert (len(profile), "draw" in profile, "clip" in profile) == (2, True, False)
    assert (main.total, main.head) == (1840, 2)
    assert main.lines[1] == (5, 1, 1075, {"draw": 900, "std::vector<int, A>::at": 175})
    assert [(call.offset, call.callee.name) for call in main.inlined] == [(7, "clip")]
    assert main.inlined[0].callee.inlined[0].callee.lines == [(0, 0, 31, {})]
    with pytest.raises(NotFoundError, match="no samples of a function named 'clip'"):
        profile["clip"]


@needs_profdata
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_llvms_records(name, tmp_path):
    _, text = RandomProgram(1, functions=20, max_blocks=8).write(tmp_path)
    path = convert(text, tmp_path / "converted", *FORMATS[name])
    profile = read(path)
    assert our_records(profile) == llvm_records(path)
    assert profile["f3"].total == read(text)["f3"].total
    assert profile.summary_metadata() == read(text).summary_metadata()


@needs_profdata
@pytest.mark.parametrize("name", ["text", "extbinary", "md5"])
def test_contexts_are_flattened_as_llvm_does(name, tmp_path):
    (tmp_path / "cs").write_bytes(CONTEXTS)
    path = convert(tmp_path / "cs", tmp_path / "converted", *FORMATS[name])
    flat = convert(path, tmp_path / "flat", "--extbinary", "--convert-sample-profile-layout=flat")
    profile = read(path)
    assert sorted(trees(profile).items()) == llvm_records(flat)
    assert (profile["parse"].total, profile["parse"].head) == (340, 15)
    assert name == "md5" or profile.contexts["[main:4.2 @ check:1 @ parse]"].total == 40


@needs_profdata
def test_vtable_counts_are_passed_over(tmp_path):
    (tmp_path / "p").write_bytes(NESTED.replace(b" 9: 2\n", b" 9: 2\n 5.1: vtables _ZTV1A:7\n"))
    path = convert(
        tmp_path / "p", tmp_path / "b", "--extbinary", "-extbinary-write-vtable-type-prof"
    )
    assert b"_ZTV1A" in path.read_bytes()
    assert (
        trees(read(path)) == trees(read(tmp_path / "p")) == trees(read_sample_profile(NESTED, ""))
    )


@needs_profdata
@needs_llvm_tests
def test_llvms_own_profiles_give_its_records():
    compared = 0
    for path in sorted(LLVM_TESTS.glob("llvm20/*/Inputs/*")):
        data = path.read_bytes() if path.is_file() else b""
        if not is_sample_profile(data) or data.startswith(b"adcg"):
            continue
        expected = llvm_records(path)
        if expected is None:
            with pytest.raises(InputError):
                read(path)
        else:
            assert our_records(read(path)) == expected, path.name
            compared += 1
    assert compared > 120


@needs_llvm_tests
def test_the_binary_form_of_2015_gives_what_its_text_does():
    folder = LLVM_TESTS / "llvm2015" / "SampleProfile" / "Inputs"
    text = read(folder / "fnptr.prof")
    assert trees(read(folder / "fnptr.binprof")) == trees(text)
    assert text["main"].lines[-1] == (9, 0, 2064, {"_Z3bari": 1471, "_Z3fooi": 631})


@needs_profdata
@pytest.mark.parametrize("second_format", ["text", "md5"])
def test_merging_adds_up_as_llvm_does(second_format, tmp_path):
    first, second = tmp_path / "a", tmp_path / "b"
    first.write_text(RandomProgram(2, functions=6, max_blocks=5).profile)
    second.write_text(RandomProgram(3, functions=9, max_blocks=5).profile)
    both = convert(first, tmp_path / "both", second, *FORMATS[second_format])
    other = convert(second, tmp_path / "other", *FORMATS[second_format])
    assert our_records(load_profile(first, other)) == llvm_records(both)
    ours = read(first)
    assert ours.merge(read(other)).summary_metadata() == read(both).summary_metadata()
    assert trees(ours) == trees(read(first))


def test_repeats_add_up_and_saturate():
    most = 2**64 - 1
    profile = read_sample_profile(b"f:1:2\n 1: 3 g:4\nf:%d:2\n 1: %d g:4\n" % (most, most), "p")
    assert tree(profile["f"]) == (most, 4, [(1, 0, most, {"g": 8})], [])


def with_tabs(data):
    lines = [(len(line) - len(line.lstrip()), line.lstrip()) for line in data.splitlines()]
    return b"".join(b"\t" * n + line.replace(b": ", b":\t") + b"\n" for n, line in lines)


SAVED_AS = {
    "crlf": NESTED.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + NESTED,
    "tabs": with_tabs(NESTED),
    "no final newline": NESTED.rstrip(),
    "trailing blanks": NESTED.replace(b"\n", b" \t\n"),
    "blank lines": b"\n \r\n" + NESTED.replace(b"\n", b"\n\n  \n"),
    "comments": b"# caf\xe9\n" + NESTED.replace(b"\n", b"\n# 1: 2\n   # \xff\n"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_files_as_people_save_them_read_as_the_clean_one(name, tmp_path):
    path = tmp_path / "mes échantillons.profraw"
    path.write_bytes(SAVED_AS[name])
    assert trees(load_profile(path)) == trees(read_sample_profile(NESTED, "p"))


def test_a_flat_profile_needs_no_indentation():
    clean = (CASES / "stale-samples.fresh.prof").read_bytes()
    flush = read_sample_profile(clean.replace(b"\n ", b"\n"), "p")
    assert trees(flush) == trees(read_sample_profile(clean, "p"))


def test_names_keep_bytes_that_are_not_utf8():
    profile = read_sample_profile(b"caf\xe9:5:1\n 1: 5 \xff:5\n", "p")
    assert profile["caf\udce9"].lines[0].calls == {"\udcff": 5}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (b"f:1:x\n 1: 1\n", 1, "name:total:head"),
        (b" 1: 1\n", 1, "name:total:head"),
        (b"f:1:1\n\n# note\n 1: many\n", 4, "found '1: many'"),
        (b"f:1:1\r\n 1: 1\r\n 2: -1\r\n", 3, "samples"),
        (b"f:1:1\n 1.: 1\n", 2, "discriminator"),
        (b"f:1:1\n 1:\n", 2, "samples"),
        (b"f:1:1\n 1: 5x\n", 2, "samples"),
        (b"f:1:1\n 1: 5 g\n", 2, "callee:calls"),
        (b"f:1:1\n 1: 5 g:1 :2\n", 2, "callee:calls"),
        ("f:1:1\n 1: 5 g:\u0663\n".encode(), 2, "callee:calls"),
        (b"f:1:1\n 65536: 1\n", 2, "at most 65535"),
        (b"f:1:1\n 1.4294967296: 1\n", 2, "32 bits"),
        (b"f:1:1\n 1: 18446744073709551616\n", 2, "64 bits"),
        pytest.param(b"f:1:1\n 1: " + b"9" * 5000, 2, "64 bits", id="long"),
        (b"f:1:1\n !Colour: 1\n", 2, "CFGChecksum"),
        (b"f:1:1\n1: g:1\n1: 1\n", 2, "not indented"),
        (b"f:1:1\n 1: g:1\n\t1: 1\n", 3, "tabs and spaces"),
    ],
)
def test_a_malformed_line_is_named_by_its_number(text, line, cause):
    assert is_sample_profile(text)
    with pytest.raises(InputError, match=cause) as caught:
        read_sample_profile(text, "p.prof")
    assert str(caught.value).startswith(f"p.prof:{line}: ")


@pytest.mark.parametrize("name", ["hint-flip.proftext", "hint-flip.ll", "hint-flip.c"])
def test_other_files_are_not_taken_for_sample_profiles(name):
    assert not is_sample_profile((CASES / name).read_bytes())


def nested_text(depth):
    return b"f:1:1\n" + b"".join(b" " * n + b"1: f:1\n" for n in range(1, depth + 1))


def nested_binary(depth):
    return PLAIN_HEAD + uleb(1, 0, 1, 0, *[1, 1, 0, 0, 1, 0] * depth, 0)


@pytest.mark.parametrize("nested", [nested_text, nested_binary])
def test_inlining_may_be_as_deep_as_the_limit(nested):
    deepest = read_sample_profile(nested(MAX_INLINE_DEPTH), "p")
    assert deepest.merge(deepest)["f"].estimate_head() == 1
    with pytest.raises(InputError, match=f"more than {MAX_INLINE_DEPTH} deep"):
        read_sample_profile(nested(MAX_INLINE_DEPTH + 1), "p")


PACKED = zlib.compress(b"\0" * 1000)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"adcg*704\0\0\0\0", "gcov"),
        (uleb(0x5350524F46343202, 103), "compact format"),
        (uleb(0x5350524F463432FF, 105), "version 105"),
        (extensible((3, 1 << 32, bytes(8))), "too new"),
        (PLAIN_HEAD + uleb(1, 0, 1, 2**60), "cut off"),
        (PLAIN_HEAD + uleb(1, 7), "name 7 of 1"),
        (PLAIN_HEAD + uleb(1, 0, 1, 1, 65536, 0, 1, 0, 0), "line offset"),
        (extensible()[:-8] + b"\xff" * 8, "cut off"),
        (extensible((2, 1, uleb(MAX_DECOMPRESSED_BYTES + 1, 1, 0))), "expands to more"),
        (extensible((2, 1, uleb(10, len(PACKED)) + PACKED)), "10 bytes it declares"),
        (extensible((2, 0, uleb(0, 0))), "longer than its content"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_binary_files_that_cannot_be_read_say_why(data, cause):
    assert is_sample_profile(data)
    with pytest.raises(InputError, match=cause):
        read_sample_profile(data, "p")


def test_md5_names_of_varying_length_are_read():
    main = 15822663052811949562  # as `llvm-profdata show` prints it
    data = extensible((2, 1 << 32, uleb(1, main)), (32, 0, uleb(3, 0, 9, 1, 2, 0, 9, 0, 0)))
    assert tree(read_sample_profile(data, "p")["main"]) == (9, 3, [(2, 0, 9, {})], [])


@pytest.mark.parametrize("margin", [b"", b"    "])
@pytest.mark.parametrize("step", [b" ", b"  ", b"    "])
def test_wider_indentation_keeps_each_line_in_its_own_function(margin, step):
    lines = [(line.lstrip(), len(line) - len(line.lstrip())) for line in NESTED.splitlines(True)]
    text = b" # a comment\n" + b"".join(margin + step * depth + line for line, depth in lines)
    profile = read_sample_profile(text, "wide")
    assert [line.offset for line in profile["main"].lines] == [4, 5, 9]
    assert trees(profile) == trees(read_sample_profile(NESTED, "plain"))
