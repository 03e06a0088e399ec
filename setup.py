"""Compile the hot modules with mypyc. BLOCKFREQ_INTERPRETED=1 builds plain Python instead."""

import os
import re
import sys
from pathlib import Path

from setuptools import Extension, setup

# A module that uses native integers or vectors is hot: those types pay only when compiled.
NATIVE_IMPORT = re.compile(rb"^from (mypy_extensions|librt\.\w+) import ", re.MULTILINE)


def extensions() -> list[Extension]:
    if os.environ.get("BLOCKFREQ_INTERPRETED") == "1":
        return []
    from mypyc.build import mypycify

    sources = sorted(Path("src/blockfreq").rglob("*.py"))
    hot = [str(path) for path in sources if NATIVE_IMPORT.search(path.read_bytes())]
    # Optional libraries are absent from the build environment, and no hot module calls them.
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    modules = mypycify(options + hot, opt_level="2", debug_level="0", group_name="blockfreq.native")
    if sys.platform == "linux":
        for module in modules:
            # Without it, position-independent code may not inline one function into another.
            module.extra_compile_args = [*module.extra_compile_args, "-fno-semantic-interposition"]
    return modules


setup(ext_modules=extensions())
