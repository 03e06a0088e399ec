"""Cut-off, damaged and too new bitcode is refused with its place, and never crashes."""

import re
import shutil

import pytest

from blockfreq import InputError, analyze
from blockfreq.ir.bitcode.reader import read_bitcode
from blockfreq.report.json import render_json
from support.bitcode import PROGRAMS, assemble, compile_to, our_printout, with_bits
from support.facts import module_facts
from support.fuzzing import fuzz
from support.random_ir import random_module
from support.tools import blockfreq, needs

pytestmark = needs("llvm-as-22", "clang-22")

FENCE = "define void @f() {\n  fence seq_cst\n  ret void\n}"


def test_a_cut_at_any_word_or_inside_one_is_refused():
    data = assemble(FENCE)
    for size in [*range(4, len(data), 4), *range(5, len(data), 37)]:
        with pytest.raises(InputError, match=r"^cut\.bc: at bit \d+: .*cut off"):
            read_bitcode(data[:size], "cut.bc")


def test_the_command_names_the_file_and_the_bit(tmp_path):
    path = tmp_path / "cut.bc"
    path.write_bytes(assemble(FENCE)[:500])
    process = blockfreq("show", path, check=False)
    assert (process.returncode, process.stdout) == (2, b"")
    assert re.fullmatch(rf"blockfreq: error: {path}: at bit \d+: .*\n", process.stderr.decode())


def fence_record():
    """Return the bitcode, and where the code of its `fence` starts: two chunks, then a count."""
    data = assemble(FENCE)
    scan = read_bitcode(data, "")[0]["f"].read_body().scan
    return data, scan.place[0], scan.place[0] + scan.record.width


def test_an_unknown_instruction_is_refused_with_its_producer():
    data, place, code = fence_record()
    newer = with_bits(data, code, 12, 3 << 6 | 32 | 3)  # 99
    with pytest.raises(InputError, match=rf"at bit {place}: instruction record 99 .*'LLVM22\."):
        our_printout(read_bitcode(newer, "newer.bc"))


def test_a_huge_declared_length_allocates_nothing():
    data, place, code = fence_record()
    with pytest.raises(InputError, match=rf"at bit {place}: .*past the end"):
        our_printout(read_bitcode(with_bits(data, code + 12, 48, 2**47 - 1), "huge.bc"))


def test_an_unknown_block_is_skipped_by_its_length():
    data = assemble(FENCE)
    header = (1 | 99 << 2 | 3 << 10).to_bytes(4, "little") + (2).to_bytes(4, "little")
    extended = data[:4] + header + b"\xff" * 8 + data[4:]
    assert our_printout(read_bitcode(extended, "")) == our_printout(read_bitcode(data, "")) != b""


def use_everything(data):
    for module in read_bitcode(data, "mutant.bc"):
        our_printout([module])
        for function in module:
            render_json(analyze(function))
        list(module_facts(module))


def test_fuzz(tmp_path):
    samples = [assemble(random_module(seed, functions=2, most_blocks=8)) for seed in range(2)]
    for compiler in filter(shutil.which, ("clang-22", "clang-14")):
        flags = ("-O2", "-g", "-w", "-emit-llvm")
        path = compile_to(tmp_path / "a.bc", PROGRAMS / "retired.c", *flags, compiler=compiler)
        samples.append(path.read_bytes())
    taken, refused = fuzz(use_everything, samples, rounds=200)
    assert min(taken, refused) > 20
