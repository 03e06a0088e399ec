"""Making machine code, and asking LLVM's tools what it holds."""

import json
import platform

import pytest

from support.tools import ROOT, run

SHAPES = ROOT / "tests" / "programs" / "shapes.cpp"
MAP = ("-fbasic-block-address-map", "-mllvm", "-pgo-analysis-map=all")
PRINTERS = "-passes=print<machine-branch-prob>,print<machine-block-freq>"

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="expects x86-64's layout")


def build(source, output, *flags):
    """Compile with a block address map and lines."""
    driver = "clang-22" if str(source).endswith(".c") else "clang++-22"
    run(driver, "-O2", "-gline-tables-only", *MAP, *flags, source, "-o", output)
    return output


def llc_printout(path):
    return run("llc-22", PRINTERS, "-o", "/dev/null", path).stderr


def readobj_blocks(path):
    """Return for each function its name, its entry count, and what the map says of each block."""
    printed = run("llvm-readobj-22", "--bb-addr-map", "--elf-output-style=JSON", path).stdout
    # An object has a map for each section, and they all have the same key.
    (report,) = json.loads(printed, object_pairs_hook=_joining_lists)
    functions = []
    for function in (entry["Function"] for entry in report["BBAddrMap"]):
        places = [
            (f"BB{block['ID']}", part["Base Address"] + block["Offset"], block["Size"])
            for part in function["BB Ranges"]
            for block in part["BB Entries"]
        ]
        analyses = function["PGO analyses"]
        beliefs = [
            (block["Frequency"], [(f"BB{s['ID']}", s["Probability"]) for s in block["Successors"]])
            for block in analyses["PGO BB entries"]
        ]
        blocks = [(*place, *belief) for place, belief in zip(places, beliefs, strict=True)]
        functions.append((function["Name"], analyses["FuncEntryCount"], blocks))
    return functions


def _joining_lists(pairs):
    joined = {}
    for key, value in pairs:
        joined[key] = joined[key] + value if key in joined else value
    return joined


def our_blocks(analysis):
    """Return the blocks of a function as `readobj_blocks` does."""
    return [
        (
            *(block.name, block.address, block.size_in_bytes, block.integer_frequency),
            [(edge.target.name, edge.numerator) for edge in block.edges],
        )
        for block in analysis
    ]
