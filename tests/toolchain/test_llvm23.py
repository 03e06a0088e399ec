"""LLVM 23 and later: files that it wrote, the real clang 23, and a compiler that differs.

The samples in cases/llvm23 were written by LLVM 23.1.3. `bitmaps.profdata` and
`uniformity.profdata` are `states.profdata` with three more bytes of that kind in each record.
"""

import math
import random
import re
import struct
import sys
from pathlib import Path

import pytest

import blockfreq as bf
from blockfreq.ir.body import Attachment
from blockfreq.ir.origin import Origin
from support.counters import (
    counter_layout,
    definitions,
    measure_all,
    opt_text,
    profile_of,
    random_module,
)
from support.facts import module_facts
from support.sources import calls
from support.tools import CASES, ROOT, needs, run

SAMPLES = CASES / "llvm23"
PROGRAMS = ROOT / "tests" / "programs"
CALLS = {"even": 300, "odd": 250, "walk": 100, "main": 1}
# scripts/test puts it here, and not on PATH, where it would be every test's newest clang.
CLANG_23 = Path(sys.prefix, "llvm23", "bin", "clang")

needs_clang_23 = pytest.mark.skipif(
    not CLANG_23.exists(), reason="needs clang 23, which scripts/test installs with micromamba"
)


def test_text_reads_as_its_bitcode_does():
    text, bitcode = (bf.load(SAMPLES / f"literals.{suffix}") for suffix in ("ll", "bc"))
    assert list(module_facts(text)) == list(module_facts(bitcode))


def test_floats_have_the_values_of_their_own_types():
    body = bf.load(SAMPLES / "literals.ll")["literals"].read_body()
    narrow, wide, special = ([value.real for value in body.decode(i).operands] for i in range(3))
    singles = struct.unpack("2f", struct.pack("2f", 0.1, 0.123456789))
    assert narrow == [1 + 2**-10, 2**-24, 1 + 2**-7, *singles, 2**-149, 0]
    double = float.fromhex("0x1.F9ADD3746F65Fp-4")
    assert wide == [double, double, 3.125, double]
    assert special[:2] == [math.inf, -math.inf]
    assert all(map(math.isnan, special[2:4]))


@pytest.mark.parametrize(
    "name", ["states.profraw", "states.profdata", "bitmaps.profdata", "uniformity.profdata"]
)
def test_its_profiles_give_the_counts_of_the_run(name):
    module, profile = bf.load(SAMPLES / "states.ll"), bf.load_profile(SAMPLES / name)
    assert calls([module], profile) == CALLS
    assert list(measure_all(module, profile)["walk"].call_targets.values()) == [[("odd", 250)]]


def test_its_sample_profile_is_the_text_that_it_was_made_from():
    binary, text = (
        bf.load_profile(p) for p in (SAMPLES / "inlined-call.afdo", CASES / "inlined-call.prof")
    )
    assert binary.raw_counts() == text.raw_counts() != {}


def branch_weights(function):
    body = function.read_body()
    nodes = (body.metadata(index, Attachment.PROF) for index in range(len(body.opcode)))
    return function.entry_count, [node for node in nodes if node and node[0] == "branch_weights"]


@needs_clang_23
@pytest.mark.parametrize(("name", "flags"), [("tally.c", []), ("escapes.cpp", ["-std=c++20"])])
def test_a_recording_with_clang_23_gives_the_weights_of_its_own_profile_use(name, flags, tmp_path):
    source, saved = PROGRAMS / name, tmp_path / "run.profdata"
    flags = [*flags, *(["-include", "iostream"] if name.endswith(".cpp") else [])]
    profile = bf.record(source, flags=flags, compiler=str(CLANG_23), output=saved)
    module = bf.load(source, flags=flags, compiler=str(CLANG_23))
    ours = bf.load(bf.annotate(module, profile))
    dump = ["-mllvm", "-print-after=pgo-instr-use", "-mllvm", f"-ir-dump-directory={tmp_path}"]
    use = ["-O2", "-w", f"-fprofile-use={saved}", "-emit-llvm", "-c", "-o", tmp_path / "unused"]
    run(CLANG_23, *flags, *use, *dump, "-mllvm", "-disable-vp", source)
    theirs = bf.load(*tmp_path.glob("*.ll"))

    assert calls([module], profile)["main"] == 1
    assert {f.name: branch_weights(f) for f in ours} == {f.name: branch_weights(f) for f in theirs}


@pytest.mark.parametrize("ident", ["clang version 24.0.0git", "rustc version 1.103.0"])
def test_the_ir_of_an_unknown_compiler_is_not_taken_on_trust(ident):
    text = (SAMPLES / "states.ll").read_text().replace("clang version 23.1.3", ident)
    found = measure_all(bf.load(text), bf.load_profile(SAMPLES / "states.profraw"))
    assert (found["walk"].match, found["even"].calls) == ("stale", 300)
    assert f"{ident} is newer than LLVM 23" in found["walk"].detail


def counted_blocks(text):
    """Return by function the labels and counters of opt's output, in order."""
    marks = r"(?m)^(\S+):|increment\(.*, i32 (\d+)\)"
    return {name: re.findall(marks, body) for name, body in definitions(text).items()}


def refused(path, instrumented):
    """Return the functions whose counters do not stand, in `instrumented`, where we expect them."""
    lines = [f"{name}\n{hashed}\n{n}\n" + "1\n" * n for name, hashed, n in counter_layout(path)]
    module = bf.load(path)
    module.origin = Origin(str(path), None, instrumented=instrumented.encode())
    found = measure_all(module, profile_of(":ir\n" + "".join(lines), path.parent))
    return {name for name in found if found[name].match != "matched"}


@needs_clang_23
@needs("opt-22")
def test_clang_23_puts_counters_where_22_does_in_random_graphs(tmp_path):
    """A third of them are irreducible. At -O0 clang changes no graph, but lowers no hint either."""
    path = tmp_path / "random.ll"
    path.write_text(random_module(random.Random(23), 100))
    path.write_text(opt_text(path, "function(lower-expect)"))
    dump = ["-mllvm", "-print-after=pgo-instr-gen,ctx-instr-gen"]
    flags = ["-O0", "-w", "-fprofile-generate", "-fno-discard-value-names", "-S", "-emit-llvm"]
    assert refused(path, run(CLANG_23, *flags, *dump, "-o", "-", path).stderr.decode()) == set()


@needs("opt-22")
def test_exactly_the_functions_whose_counters_moved_are_refused(tmp_path):
    path = tmp_path / "random.ll"
    path.write_text(random_module(random.Random(24), 80))
    passes = "function(lower-expect),pgo-instr-gen"
    usual, moved = opt_text(path, passes), opt_text(path, passes, "-pgo-instrument-loop-entries")
    before, after = counted_blocks(usual), counted_blocks(moved)
    differing = {name for name in before if before[name] != after[name]}
    assert refused(path, usual) == set()
    assert refused(path, moved) == differing
    assert 10 < len(differing) < 70


@needs("clang-22")
def test_a_newer_clang_is_checked_and_never_misread(tmp_path):
    """It is clang 22 with another placement, whose mark we take off the profile."""
    clang, saved = tmp_path / "clang", tmp_path / "run.profdata"
    clang.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exec echo clang version 24.0.0\n'
        'exec clang-22 -mllvm -pgo-instrument-entry "$@"\n'
    )
    clang.chmod(0o755)
    module = bf.load(SAMPLES / "states.c", compiler=str(clang))
    truth = measure_all(module, bf.record(SAMPLES / "states.c", compiler=str(clang), output=saved))
    data = bytearray(saved.read_bytes())
    data[15] &= ~0x04  # bit 58 of the version
    saved.write_bytes(data)

    found = measure_all(module, bf.load_profile(saved))

    assert {name: measured.calls for name, measured in truth.items()} == CALLS
    assert (found["main"].match, found["main"].block_counts) == ("stale", None)
    assert "on other edges" in found["main"].detail
    assert found["odd"].instruction_weights == truth["odd"].instruction_weights != {}
