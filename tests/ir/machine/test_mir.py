"""MIR and llc's dumps, against what llc-22 prints of the same."""

import codecs

import pytest

import blockfreq as bf
from blockfreq.report.llvm import render_llvm
from support.fuzzing import fuzz, mutate_text
from support.machine import SHAPES, llc_printout
from support.tools import needs, run

pytestmark = needs("clang++-22", "llc-22", "llvm-profdata-22")

BARE = """\
---
name: f
body: |
  bb.0:
    successors: %bb.1(1), %bb.2(3)
    JCC_1 %bb.2, 4, implicit undef $eflags
  bb.1:
    successors: %bb.1(0x60000000), %bb.2(0xffffffff)
    JCC_1 %bb.1, 4, implicit undef $eflags
  bb.2:
    RET64
...
"""


@pytest.fixture(scope="module")
def ir_for(tmp_path_factory):
    """Return the IR for a target, with the weights of a real run."""
    folder = tmp_path_factory.mktemp("mir")
    run("clang++-22", "-O2", "-fprofile-generate", SHAPES, "-o", folder / "counting")
    run(folder / "counting", env={"LLVM_PROFILE_FILE": str(folder / "run.profraw")})
    run("llvm-profdata-22", "merge", folder / "run.profraw", "-o", folder / "run.profdata")

    def compile_for(target):
        path = folder / f"{target}.bc"
        flags = [f"--target={target}-linux-gnu", f"-fprofile-use={folder / 'run.profdata'}"]
        flags += ["-O2", "-gline-tables-only", "-fno-discard-value-names", "-c", "-emit-llvm"]
        if not path.exists():
            run("clang++-22", *flags, SHAPES, "-o", path)
        return path

    return compile_for


def stop_after(ir, stage, *flags):
    path = ir.with_suffix(f".{stage}{''.join(flags)}.mir")
    run("llc-22", "-O2", f"-stop-after={stage}", *flags, ir, "-o", path)
    return path


@pytest.fixture(scope="module")
def placed(ir_for):
    return stop_after(ir_for("x86_64"), "block-placement")


def printout(source):
    return b"".join(render_llvm(bf.analyze(function)) for function in bf.load(source))


@pytest.mark.parametrize("stage", ["finalize-isel", "block-placement"])
@pytest.mark.parametrize("target", ["x86_64", "aarch64", "riscv64"])
def test_the_printout_is_llcs(ir_for, target, stage):
    path = stop_after(ir_for(target), stage)
    expected = llc_printout(path)
    assert b"landing-pad" in path.read_bytes() and b"irr_loop_header_weight" in expected
    assert printout(path) == expected


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_successors_that_are_left_out_are_guessed_as_by_llc(ir_for, target):
    path = stop_after(ir_for(target), "block-placement", "-simplify-mir")
    assert printout(path) == llc_printout(path)


@pytest.mark.parametrize("solver", ["llvm", "exact", "llvm2014"])
def test_numerators_are_normalised_for_every_solver(solver):
    analysis = bf.analyze(bf.load(BARE)["f"], solver=solver)
    assert [edge.probability for edge in analysis.edges] == [0.25, 0.75, 0.75, 0.25]
    assert [block.frequency for block in analysis] == pytest.approx([1, 1, 1], rel=1e-3)
    assert analysis.entry.reason is bf.Reason.MACHINE


def test_blocks_have_counts_and_source_lines(placed):
    analysis = bf.analyze(bf.load(placed)["catches"])
    assert analysis.entry_count == 160
    assert analysis["bb.2.lpad"].count == 16
    assert analysis.entry.location.line in range(16, 20)


def test_hot_follows_the_calls_of_machine_code(placed):
    spots = bf.hot(bf.load(placed))
    runs = {spot.function: spot.runs for spot in spots}
    assert "machine instructions executed" in repr(spots)
    assert (runs["dispatch"], runs["catches"]) == (80, 160)


def test_a_log_gives_each_functions_last_dump(ir_for, placed):
    flags = ["-O2", "-print-after=finalize-isel,block-placement", "-o", "/dev/null"]
    log = bf.load(run("llc-22", *flags, ir_for("x86_64")).stderr)
    for function in bf.load(placed):
        dumped, stopped = bf.analyze(log[function.name]), bf.analyze(function)
        assert [b.name for b in dumped] == [b.name for b in stopped]
        assert [b.frequency for b in dumped] == pytest.approx([b.frequency for b in stopped])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: codecs.BOM_UTF8 + text,
        lambda text: b"# RUN: llc %s\n\n" + text.rstrip(),
    ],
    ids=["CRLF", "BOM", "comments"],
)
def test_a_file_as_really_saved(placed, save):
    assert printout(save(placed.read_bytes())) == printout(placed)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("%bb.2(3)", "%bb.7(3)", 4, "never defined"),
        ("%bb.2(3)", "%bb.1(3)", 4, "twice"),
        ("%bb.2(3)", "%bb.2(three)", 5, "expected a successor"),
        ("  bb.2:", "  bb.1:", 10, "defined twice"),
        ("  bb.2:", "  bb.2", 10, "expected a header"),
        ("name: f", "title: f", 2, "no `name:`"),
        ("  bb.0:\n", "", 4, "expected a block"),
    ],
)
def test_damage_is_told_with_its_line(old, new, line, cause):
    with pytest.raises(bf.InputError, match=cause) as caught:
        printout(BARE.replace(old, new))
    assert caught.value.line == line


def test_a_file_that_is_cut_off_is_refused(placed):
    with pytest.raises(bf.InputError, match="cut off"):
        printout(placed.read_bytes()[:-300])


def test_what_needs_ir_says_so():
    with pytest.raises(bf.InputError, match="holds machine code"):
        bf.check(bf.load(BARE))


def use_all(data):
    module = bf.load(data)
    for function in module:
        render_llvm(bf.analyze(function))
    bf.hot(module, by="line")


def test_fuzz_mir(ir_for):
    text = stop_after(ir_for("x86_64"), "block-placement", "-simplify-mir").read_bytes()
    samples = [BARE.encode(), BARE.encode(), text, text[text.index(b"\n---\n") :]]
    taken, refused = fuzz(use_all, samples, 120, mutate_text)
    assert taken and refused


def test_fuzz_dumps(ir_for):
    flags = ["-O2", "-print-after=greedy", "-filter-print-funcs=irreducible,catches"]
    log = run("llc-22", *flags, "-o", "/dev/null", ir_for("x86_64")).stderr
    taken, refused = fuzz(use_all, [log], 150, mutate_text)
    assert taken and refused
