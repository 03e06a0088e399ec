"""Compile the hot modules with mypyc. BLOCKFREQ_INTERPRETED=1 builds plain Python instead."""

import ast
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A module that uses native integers or vectors is hot: those types pay only when compiled.
NATIVE_IMPORT = re.compile(rb"^from (mypy_extensions|librt\.\w+) import ", re.MULTILINE)

# What runs once, on import, is a quarter of the generated code.
RUNS_ONCE = re.compile(
    r"^(?=(char CPyDef_\w+_top_level__|PyObject \*CPyInit_\w+)\(void\)\s\{)", re.MULTILINE
)
DO_NOT_OPTIMISE = """\
#if defined(__clang__)
__attribute__((optnone))
#elif defined(__GNUC__)
__attribute__((optimize("O0")))
#endif
"""

# The C that leads up to the docstring of a function, of a class and of a property.
SIGNATURE = r'PyDoc_STR\((?:"(?:[^"\\]|\\.)*"|NULL)(?=\))'
DOCSTRING_SLOTS = (
    r'\(PyCFunction\)CPyPy_(?P<name>\w+),\s[^"\n]*' + SIGNATURE,
    r'PyTypeObject CPyType_(?P<name>\w+)_template_ = \{[^"]*"\w+"[^"]*' + SIGNATURE,
    r"\(getter\)(?P<name>\w+),\s+NULL, NULL(?=, NULL\})",
)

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
    # pip runs this file three times, and mypyc takes most of a minute.
    if not {"egg_info", "dist_info", "sdist"}.isdisjoint(sys.argv):
        return []
    from mypyc.build import mypycify

    sources = sorted(Path("src/blockfreq").rglob("*.py"))
    hot = [path for path in sources if NATIVE_IMPORT.search(path.read_bytes())]
    # Optional libraries are absent from the build environment, and no hot module calls them.
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    arguments = [*options, *map(str, hot)]
    modules = mypycify(arguments, opt_level="3", debug_level="0", group_name="blockfreq.native")
    docstrings = dict(pair for path in hot for pair in read_docstrings(path))
    for path in map(Path, modules[0].sources):  # the others only load this one
        code = with_docstrings(path.read_text("utf-8"), docstrings)
        path.write_text(RUNS_ONCE.sub(DO_NOT_OPTIMISE, code), "utf-8")
    return modules


def read_docstrings(path: Path) -> Iterator[tuple[str, str]]:
    """Yield a module's docstrings, by each name that their owners may have in C.

    mypyc leads such a name with as much of the module's path as tells it from the others.
    """
    owners = {}
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            owners[node.name] = node
            for member in node.body:
                if isinstance(member, ast.FunctionDef):
                    owners[f"{node.name}___{member.name}"] = member
                    owners[f"{node.name}_get_{member.name}"] = member
    parts = path.with_suffix("").parts
    for name, node in owners.items():
        if text := ast.get_docstring(node):
            yield from (("___".join([*parts[first:], name]), text) for first in range(len(parts)))


def with_docstrings(code: str, docstrings: dict[str, str]) -> str:
    """Put back the docstrings, which mypyc drops, so that `help` shows them."""

    def fill(slot: re.Match[str]) -> str:
        if slot["name"] not in docstrings:
            return slot[0]
        escaped = "".join(f"\\{byte:03o}" for byte in docstrings[slot["name"]].encode())
        return f'{slot[0].removesuffix("NULL")} "{escaped}"'  # C joins it to the signature

    for pattern in DOCSTRING_SLOTS:
        code = re.sub(pattern, fill, code)
    return code


class BuildOnAllCores(build_ext):
    def build_extensions(self) -> None:
        self.parallel = self.parallel or True
        if self.extensions and self.compiler.compiler_type == "unix":
            for module in self.extensions:
                module.extra_compile_args = [*module.extra_compile_args, *C_FLAGS]
            if self._can_share_one_file():
                library = self.extensions[0]
                library.extra_compile_args.append("-flto=auto")
                library.extra_link_args = library.extra_compile_args
        super().build_extensions()

    def _can_share_one_file(self) -> bool:
        """Tell whether link-time optimisation works and uses all cores, as only GCC's does."""
        probe = b"#if defined(__clang__)\n#error\n#endif\nint main(void) { return 0; }\n"
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        output = Path(self.build_temp, "probe")
        command = [*self.compiler.compiler_so, "-flto=auto", "-x", "c", "-", "-o", output]
        return subprocess.run(command, input=probe, capture_output=True).returncode == 0


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildOnAllCores})
