"""Reading, merging and saving the three formats, with llvm-profdata-22 as the oracle."""

import hashlib
import re
import struct
import zlib

import pytest

import blockfreq as bf
from blockfreq.profile.instrumented.profile import read_instrumented_profile
from support.counters import profile_of
from support.fuzzing import fuzz, mutate_bytes, mutate_text
from support.tools import CASES, LLVM_TESTS, blockfreq, needs, needs_llvm_tests, run

IR_LEVEL = 1 << 56
TEXT = """\
# A comment
:ir
a.c;helper
0x10
1
7

pick
# Func Hash:
784007059655560962
2
1000
100
# Num Value Kinds:
2
0
1
2
a.c;helper:5
** External Symbol **:2
1
1
1
16:9
"""


def md5(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


EXPECTED = [
    ("a.c;helper", 16, [7], {}),
    ("pick", 784007059655560962, [1000, 100], {0: [{md5("a.c;helper"): 5, 0: 2}], 1: [{16: 9}]}),
]


def raw_profile(version=10, order="<", pointer="Q", packed=True, flags=IR_LEVEL, plain_size=15):
    """Return `EXPECTED` as a runtime writes it, field by field as InstrProfData.inc has them."""

    def pack(codes, *values):
        data = struct.pack(order + codes.replace("P", pointer), *values)
        return data + bytes(-len(data) % 8)

    def record(name, hashed, counters_at, address, size, sites):
        if version == 8:
            return pack("QQPPPIHH", md5(name), hashed, counters_at, address, 0, size, sites, sites)
        if version == 11:
            fields = (md5(name), hashed, counters_at, 0, 0, address, 0, size, sites, sites, 64, 0)
            return pack("QQPPPPPIHH2xHI", *fields)
        tail = "HHI" if version == 9 else "HH4xI"
        fields = (md5(name), hashed, counters_at, 0, address, 0, size, sites, sites, 0)
        return pack("QQPPPPI" + tail, *fields)

    records = record("a.c;helper", 16, 4096, 0x7000, 1, 0)
    records += record("pick", EXPECTED[1][1], 4096 + 8 - len(records), 0x8000, 2, 1)
    names = zlib.compress(b"a.c;helper\1pick") if packed else b"a.c;helper\1pick"
    size_bytes = [plain_size >> shift & 127 | 128 for shift in range(0, 42, 7)]
    names = bytes([*size_bytes, 0, len(names) * packed]) + names
    values = pack("IIB", 0, 1, 2) + pack("4Q", 0x7000, 5, 0x9999, 2)
    values += pack("IIB", 1, 1, 1) + pack("2Q", 16, 9)
    header = [0xFF6C70726F667281 if pointer == "Q" else 0xFF6C70726F665281, version | flags]
    header += [0, 2, 0, 3, 0, *[0, 0] * (version > 8), *[1, 8, 0] * (version > 10)]
    header += [len(names), 4096, *[0] * (version > 8), 0]
    header += [0, 0, 2] if version > 9 else [1]
    return b"".join(
        [
            pack(f"{len(header)}Q", *header) + records + pack("3Q", 7, 1000, 100),
            pack("2Q", 5, 0) * (version > 10),  # a uniform counter and its padding
            pack(f"{len(names)}s", names) + pack("II", len(values) + 8, 2) + values,
        ]
    )


def load(data, folder, name="no telling extension é.txt"):
    (folder / name).write_bytes(data)
    return bf.load_profile(folder / name)


def indexed_profile(folder):
    load(TEXT.encode(), folder).save(folder / "saved")
    return (folder / "saved").read_bytes()


def shown_counters(path):
    """Return what llvm-profdata makes of a profile, or None if it refuses it."""
    process = run("llvm-profdata-22", "merge", "--text", path, check=False)
    records = re.findall(
        r"(?m)^(.*)\n# Func Hash:\n(\d+)\n.*\n\d+\n# Counter Values:\n((?:\d+\n)+)",
        process.stdout.decode(),
    )
    found = [
        (name, int(hashed), list(map(int, counts.split()))) for name, hashed, counts in records
    ]
    return None if process.returncode else sorted(found)


@pytest.mark.parametrize("version", [8, 9, 10, 11])
@pytest.mark.parametrize(("order", "pointer"), ["<Q", ">Q", "<I", ">I"])
def test_raw_profiles_of_every_version_and_target(version, order, pointer, tmp_path):
    data = raw_profile(version, order, pointer, packed=order == "<")
    assert load(data, tmp_path).functions == EXPECTED


@pytest.mark.parametrize(
    ("version", "tool"),
    [
        pytest.param(v, t, marks=needs(t))
        for v, t in ((8, "llvm-profdata-14"), (10, "llvm-profdata-22"))
    ],
)
@pytest.mark.parametrize(("order", "pointer"), ["<Q", ">I"])
def test_llvm_reads_those_raw_profiles_alike(version, tool, order, pointer, tmp_path):
    if version == 8:
        order = "<"  # LLVM 14 forgets to swap the bytes of call targets
    ours = load(raw_profile(version, order, pointer), tmp_path, "raw")
    run(tool, "merge", tmp_path / "raw", "-o", tmp_path / "theirs")
    ours.save(tmp_path / "saved")
    run(tool, "merge", tmp_path / "saved", "-o", tmp_path / "again")
    for path in ("theirs", "saved", "again"):
        theirs = bf.load_profile(tmp_path / path)
        assert (theirs.functions, theirs.summary) == (EXPECTED, ours.summary)


def test_profiles_of_shared_libraries_in_one_raw_file_add_up(tmp_path):
    functions = load(raw_profile() + bytes(16) + raw_profile(), tmp_path).functions
    assert [record.counters for record in functions] == [[14], [2000, 200]]
    assert functions[1].value_sites[1] == [{16: 18}]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"\n\n\t" + text.replace(b"\n", b" \n\n\t"),
        lambda text: text.rstrip(),
        lambda text: text.replace(b"A comment", b"\xe9\xff").replace(b":ir", b":IR"),
    ],
)
def test_text_as_editors_save_it(change, tmp_path):
    assert load(change(TEXT.encode()), tmp_path).functions == EXPECTED


def test_names_that_are_not_utf8_survive_saving(tmp_path):
    load(b":ir\ncaf\xe9\n1\n1\n5\n", tmp_path).save(tmp_path / "saved")
    assert bf.load_profile(tmp_path / "saved").functions[0].name == "caf\udce9"


@needs("llvm-profdata-22")
def test_merging_saturates_as_llvm_profdata_does(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    paths[0].write_text(f"{TEXT}big\n1\n2\n{2**63}\n{2**64 - 5}\nwarm\n1\n1\n{2**64 - 2}\n")
    paths[1].write_text(f":ir\nbig\n1\n2\n{2**63}\n1\nbig\n2\n1\n3\nwarm\n1\n1\n{2**64 - 1}\n")
    paths[2].write_bytes(raw_profile())
    run("llvm-profdata-22", "merge", *paths, "-o", tmp_path / "theirs")

    ours, theirs = bf.load_profile(*paths), bf.load_profile(tmp_path / "theirs")

    assert ours.functions[1].counters == [2**64 - 3, 2**64 - 4]
    assert (ours.functions, ours.summary) == (theirs.functions, theirs.summary)


def test_records_that_cannot_be_added_are_reported(tmp_path):
    profile = profile_of(":ir\nf\n1\n1\n5\nf\n1\n2\n5\n6\n", tmp_path)
    message = blockfreq("show", CASES / "hint-flip.ll", "-p", profile.path).stderr
    assert profile.functions == [("f", 1, [5], {})]
    assert b"two records of 'f' have one hash" in message


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("f\n1\n1\n5\n", "-fprofile-instr-generate"),
        (":ir\n:entry_first\nf\n1\n1\n5\n", "-pgo-instrument-entry"),
        ("f:10:0\n 1: 10\n", "holds samples"),
    ],
)
def test_profiles_of_unlike_kinds_do_not_merge(other, cause, tmp_path):
    with pytest.raises(bf.InputError, match=cause):
        bf.load_profile(CASES / "hint-flip.proftext", profile_of(other, tmp_path).path)


@needs_llvm_tests
@needs("llvm-profdata-22")
def test_llvms_own_profiles_give_the_counters_of_llvm_profdata():
    compared = 0
    for path in sorted(LLVM_TESTS.glob("llvm20/*/Inputs/*prof*")):
        if path.suffix != ".ll" and (expected := shown_counters(path)):
            assert [record[:3] for record in bf.load_profile(path).functions] == expected, path.name
            compared += 1
    assert compared >= 100


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b":ir\n", "no functions"),
        (b"define void @f() {\n", "not a profile"),
        (TEXT.encode("utf-16"), "UTF-16"),
        (b":ir\n\nf\n1\n3\n5\n", r":6: the profile is cut off: a counter"),
        (b":ir\nf\n1\n1\n#\n-5\n", r":6: expected a counter .* '-5'"),
        (b":ir\nf\n1\n1\n18446744073709551616\n", "below 2"),
        (b":ir\nf\n1\n99999999999999\n1\n", "cut off"),
        (b":irr\nf\n1\n1\n1\n", ":1: expected a directive"),
        (raw_profile(version=12), "version 12 is too new"),
        (raw_profile(version=7), "version 7 is too old"),
        (raw_profile(flags=IR_LEVEL | 1 << 59), "--debug-info"),
        (raw_profile(plain_size=2**40), "limit"),
        (raw_profile(plain_size=14), "does not hold the 14 bytes"),
        (raw_profile() + b"trailing", "other data follows"),
        (b"\xfflprofi\x81" + struct.pack("<9Q", 15, *[0] * 8), "version 15 is too new"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_profiles_are_refused_with_their_cause(data, message, tmp_path):
    with pytest.raises(bf.InputError, match=message):
        load(data, tmp_path)


def test_a_binary_profile_that_is_cut_off_anywhere_is_refused(tmp_path):
    for data in (raw_profile(), indexed_profile(tmp_path)):
        for length in range(8, len(data)):
            with pytest.raises(bf.InputError, match=r"at byte \d+: the profile is cut off"):
                read_instrumented_profile(data[:length], "cut")


@pytest.mark.parametrize("form", ["raw", "indexed", "text"])
@pytest.mark.filterwarnings("ignore::UserWarning")  # that nothing matches
def test_fuzzed_profiles_give_a_result_or_our_own_error(form, tmp_path):
    samples = {
        "raw": [raw_profile(), raw_profile(8, ">", "I", packed=False), raw_profile(9) * 2],
        "indexed": [indexed_profile(tmp_path)],
        "text": [TEXT.encode()],
    }
    module = bf.load(CASES / "hint-flip.ll")

    def use(data):
        profile = load(data, tmp_path)
        bf.annotate(module, profile)
        if profile.kind == "instrumented":
            bf.load_profile(profile.path, profile.path).save(tmp_path / "saved")

    taken, refused = fuzz(use, samples[form], 300, mutate_text if form == "text" else mutate_bytes)
    assert taken > 10 and refused > 10


@needs("clang-22", "llvm-profdata-22")
def test_many_runs_add_up_as_in_llvm_profdata(tmp_path):
    source, program = tmp_path / "a.c", tmp_path / "a"
    source.write_text(
        "int a(void) { return 1; } int b(void) { return 2; } int (*f[])(void) = {a, b};\n"
        "int main(int n, char **v) { while (n--) f[n % 3 == 0](); }"
    )
    run("clang-22", "-fprofile-generate", source, "-o", program)
    for count in range(6):  # each is loaded at another address
        run(program, *"x" * count, env={"LLVM_PROFILE_FILE": f"{tmp_path}/raw/{count}.profraw"})
    (tmp_path / "raw" / "3b.profraw").write_bytes(raw_profile())
    run("llvm-profdata-22", "merge", tmp_path / "raw", "-o", tmp_path / "merged")
    total = bf.load_profile(tmp_path / "raw")
    assert total.functions == bf.load_profile(tmp_path / "merged").functions
    assert total.path.endswith("0.profraw and 6 more")


@pytest.mark.parametrize("order", "<>")
def test_a_sum_of_raw_counters_saturates_and_spares_its_neighbour(order, tmp_path):
    small, large = (struct.pack(f"{order}Q", count) for count in (1000, 2**63))
    (tmp_path / "a").write_bytes(raw_profile(order=order).replace(small, large))
    helper, pick = bf.load_profile(*[tmp_path / "a"] * 3).functions
    assert (helper.counters, pick.counters) == ([21], [2**64 - 3, 300])
