"""Making bitcode with real tools, and printing it as opt-22 would."""

from blockfreq import analyze
from blockfreq.report.llvm import render_llvm
from support.tools import ROOT, run

PROGRAMS = ROOT / "tests" / "programs"


def assemble(text):
    return run("llvm-as-22", "-o", "-", input=text.encode()).stdout


def compile_to(output, source, *flags, compiler="clang-22"):
    run(compiler, "-c", *flags, source, "-o", output)
    return output


def our_printout(modules):
    return b"".join(render_llvm(analyze(function)) for module in modules for function in module)


def with_bits(data, position, width, value):
    """Return bitcode with one field overwritten."""
    whole = int.from_bytes(data, "little") & ~((2**width - 1) << position) | value << position
    return whole.to_bytes(len(data), "little")
