"""Programs and objects with a block address map, against llvm-readobj-22."""

import io

import pytest
from elftools.elf.elffile import ELFFile

import blockfreq as bf
from blockfreq.ir.machine.code import Instruction
from blockfreq.ir.machine.mapped import MappedModule
from support.fuzzing import fuzz, mutate_bytes
from support.machine import MAP, SHAPES, build, our_blocks, readobj_blocks
from support.tools import ROOT, blockfreq, needs, run

pytestmark = needs("clang++-22", "llvm-readobj-22", "llvm-objdump-22", "llvm-symbolizer-22")

FLAGS = "-fbasic-block-address-map -mllvm -pgo-analysis-map=all"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SHAPES, tmp_path_factory.mktemp("map") / "shapes")


def assert_as_readobj(path):
    theirs, module = readobj_blocks(path), bf.load(path)
    assert len(theirs) == len(module) == 6
    for (name, calls, blocks), function in zip(theirs, module, strict=True):
        assert our_blocks(bf.analyze(function)) == blocks
        assert (function.entry_count or 0) == calls
        assert function.name == (f"{blocks[0][1]:#x}" if name == "<?>" else name)


def test_a_program(program):
    assert_as_readobj(program)


def test_a_stripped_program(program, tmp_path):
    run("strip", program, "-o", tmp_path / "stripped")
    assert_as_readobj(tmp_path / "stripped")


@pytest.mark.parametrize(
    "flags",
    [
        "-fbasic-block-sections=all",
        "-c -ffunction-sections -mllvm -emit-bb-hash",
        "-c --target=aarch64-linux-gnu",
    ],
)
def test_other_builds(flags, tmp_path):
    assert_as_readobj(build(SHAPES, tmp_path / "built", *flags.split()))


def test_blocks_have_their_source_lines(program, monkeypatch):
    monkeypatch.chdir(ROOT)
    places = {str(block.location) for block in bf.analyze(bf.load(program)["dispatch"])}
    assert {f"tests/programs/shapes.cpp:{line}" for line in (28, 29, 31, 32, 33, 34)} <= places


def test_bitcode_comes_first_unless_machine_code_is_asked_for(tmp_path):
    both = build(SHAPES, tmp_path / "both.o", "-c", "-flto", "-ffat-lto-objects")
    assert bf.analyze(bf.load(both)["main"]).entry.address is None
    assert bf.analyze(bf.load(both, machine=True)["main"]).entry.address is not None
    assert b" BB0 " in blockfreq("show", tmp_path, "--machine", "-f", "main").stdout


def test_a_source_is_compiled_to_machine_code(program):
    compiled, linked = bf.load(SHAPES, machine=True), bf.load(program)
    for function in linked:
        blocks = (our_blocks(bf.analyze(each)) for each in (function, compiled[function.name]))
        ours, theirs = ([block[3:] for block in each] for each in blocks)
        assert ours == theirs


@pytest.mark.parametrize("flags", [(), MAP[:1]], ids=["no map", "no probabilities"])
def test_a_program_without_a_map_gets_the_flags(flags, tmp_path):
    run("clang-22", *flags, "-xc", "-", "-o", tmp_path / "plain", input=b"int main() {}")
    with pytest.raises(bf.InputError, match=FLAGS):
        bf.load(tmp_path / "plain")


def map_extent(data):
    section = ELFFile(io.BytesIO(data)).get_section_by_name(".llvm_bb_addr_map")
    return section["sh_offset"], section["sh_offset"] + section["sh_size"]


def test_a_newer_map_is_refused_with_its_place(program):
    data = bytearray(program.read_bytes())
    start, _ = map_extent(data)
    data[start] = 6
    with pytest.raises(bf.InputError, match="version 6, which is newer") as caught:
        bf.load(data)
    assert caught.value.position == f"byte {start}"


class FourByteDecoder:
    """Stands in for LLVM's tools, which would take longer than all the rest."""

    def __init__(self, image):
        pass

    def disassemble(self, addresses):
        return [Instruction(address, "nop", None, "") for address in addresses[:4000:4]]

    def symbolize(self, addresses):
        return {}


def test_fuzz(program, tmp_path):
    def mutate(data, rng):
        start, end = map_extent(data) if rng.random() < 0.6 else (0, len(data))
        return data[:start] + mutate_bytes(data[start:end], rng).ljust(end - start) + data[end:]

    def use(data):
        for function in MappedModule(data, "mutant", FourByteDecoder):
            bf.analyze(function).hottest()

    samples = [program.read_bytes(), build(SHAPES, tmp_path / "a.o", "-c").read_bytes()]
    taken, refused = fuzz(use, samples, 150, mutate)
    assert taken and refused
