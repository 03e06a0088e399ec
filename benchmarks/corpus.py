"""The benchmark's inputs, built once into benchmarks/corpus. Needs LLVM 22, rustc, postgresql-15.

Blocks are named first: opt prints unnamed ones in quadratic time, which would flatter us.
"""

import os
import re
from pathlib import Path

from measure import run

HERE = Path(__file__).resolve().parent
FOLDER = Path(os.environ.get("BLOCKFREQ_CORPUS", HERE / "corpus"))
POSTGRES_FILES = Path("/usr/lib/postgresql/15/lib/bitcode/postgres")


def built(name, build):
    """Return the path of a file, after calling `build(path)` if it is not there yet."""
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = path.with_stem("draft")
        build(draft)
        draft.replace(path)
    return path


def postgres_files():
    files = sorted(POSTGRES_FILES.rglob("*.bc"))
    if not files:
        raise SystemExit(f"{POSTGRES_FILES} is missing; install Debian's postgresql-15")
    return files


def _name_blocks(path):
    run("opt-22", "-passes=instnamer", path, "-o", path)


def _link_postgres(path, step=1):
    run("llvm-link-22", *postgres_files()[::step], "-o", path)
    _name_blocks(path)


def _compile_cpp(path):
    run(
        "clang++-22",
        "-O2",
        "-g",
        "-w",
        "-c",
        "-emit-llvm",
        HERE / "workloads/library.cpp",
        "-o",
        path,
    )
    _name_blocks(path)


def _extract_rust(path):
    """Rust's standard library ships with bitcode and debug info."""
    folder = run("rustc", "--print=target-libdir", capture_output=True, text=True).stdout.strip()
    library = next(Path(folder).glob("libstd-*.rlib"))
    members = run("llvm-ar-22", "t", library, capture_output=True, text=True).stdout.split()
    with path.open("wb") as out:
        run("llvm-ar-22", "p", library, next(m for m in members if m.endswith(".o")), stdout=out)
    run("llvm-objcopy-22", f"--dump-section=.llvmbc={path}.ir", path, os.devnull)
    Path(f"{path}.ir").replace(path)
    _name_blocks(path)


def bitcode(name):
    builders = {
        "postgres": _link_postgres,
        "part": lambda path: _link_postgres(path, 20),
        "cpp": _compile_cpp,
        "rust": _extract_rust,
    }
    return built(f"{name}.bc", builders[name])


def text(name):
    return built(f"{name}.ll", lambda path: run("llvm-dis-22", bitcode(name), "-o", path))


def tenfold(name):
    """One module with ten copies of each function."""

    source = text(name)

    def build(path):
        with path.open("wb") as out:
            out.write(source.read_bytes())
            for copy in range(1, 10):
                in_body = False
                with source.open("rb") as lines:
                    for line in lines:
                        if line.startswith(b"define "):
                            in_body = True
                            line = re.sub(rb'@("?)', rb"@\1copy%d." % copy, line, count=1)
                        if in_body:
                            out.write(line)
                            in_body = line != b"}\n"

    return built(f"tenfold-{name}.ll", build)


def ten_lines():
    return HERE.parent / "tests" / "cases" / "unnamed-blocks.ll"
