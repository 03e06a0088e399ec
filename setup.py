"""Compile the hot modules with mypyc. BLOCKFREQ_INTERPRETED=1 builds plain Python instead."""

import os
import re
import sys
from pathlib import Path

from setuptools import Extension, setup

# A module that uses native integers or vectors is hot: those types pay only when compiled.
NATIVE_IMPORT = re.compile(rb"^from (mypy_extensions|librt\.\w+) import ", re.MULTILINE)

# A module's top level runs once, yet is a third of the generated code.
TOP_LEVEL = re.compile(rb"^(?=char CPyDef_\w+_top_level__\(void\) \{)", re.MULTILINE)
DO_NOT_OPTIMISE = b"""\
#if defined(__clang__)
__attribute__((optnone))
#elif defined(__GNUC__)
__attribute__((optimize("O0")))
#endif
"""

C_FLAGS = [
    # Warnings about generated code help nobody, and GCC takes minutes to look for them.
    "-Wno-all",
    "-w",
    # Error paths make every small helper look too large to inline.
    "--param=max-inline-insns-auto=120",
]


def extensions() -> list[Extension]:
    if os.environ.get("BLOCKFREQ_INTERPRETED") == "1":
        return []
    from mypyc.build import mypycify

    sources = sorted(Path("src/blockfreq").rglob("*.py"))
    hot = [str(path) for path in sources if NATIVE_IMPORT.search(path.read_bytes())]
    # Optional libraries are absent from the build environment, and no hot module calls them.
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    modules = mypycify(options + hot, opt_level="3", debug_level="0", group_name="blockfreq.native")
    for module in modules:
        for path in map(Path, module.sources):
            path.write_bytes(TOP_LEVEL.sub(DO_NOT_OPTIMISE, path.read_bytes()))
        if sys.platform != "win32":
            module.extra_compile_args = [*module.extra_compile_args, *C_FLAGS]
    return modules


setup(ext_modules=extensions())
