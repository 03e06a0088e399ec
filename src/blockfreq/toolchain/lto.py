"""Preparing modules as the linker does before it runs a link-time pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from blockfreq.toolchain.opt import Opt
from blockfreq.toolchain.process import run_tool


def has_imports(text: bytes) -> bool:
    """Tell whether a module, as text, defines functions on behalf of others."""
    return b"\ndefine available_externally " in text


def import_functions(opt: Opt, modules: Sequence[bytes]) -> list[bytes]:
    """Return each module with the functions that ThinLTO would import into it from the others."""
    paths = _write_bitcode(opt, modules, "-module-summary", "-passes=name-anon-globals")
    tool, index, result = (
        opt.find_sibling("llvm-lto"),
        opt.folder / "index",
        opt.folder / "imported",
    )
    run_tool([tool, "-thinlto-action=thinlink", "-o", str(index), *paths], doing="to plan imports")
    imported = []
    for path in paths:
        command = [tool, "-thinlto-action=import", f"-thinlto-index={index}", path]
        run_tool([*command, "-o", str(result)], doing="to import functions")
        imported.append(Path(result).read_bytes())
    return imported


def link_modules(opt: Opt, modules: Sequence[bytes]) -> bytes:
    """Return the one module that full LTO would work on."""
    command = [opt.find_sibling("llvm-link"), *_write_bitcode(opt, modules)]
    return run_tool(command, doing="to join the modules").stdout


def _write_bitcode(opt: Opt, modules: Sequence[bytes], *flags: str) -> list[str]:
    paths = [str(opt.folder / f"{number}.bc") for number in range(len(modules))]
    for path, ir in zip(paths, modules, strict=True):
        run_tool([opt.program, *flags, "-o", path], input=ir, doing="to write bitcode")
    return paths
