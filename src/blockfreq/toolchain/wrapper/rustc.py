"""Standing in for rustc. The user's own crates get counters, and all else is built as usual."""

import os

from blockfreq.toolchain.arguments import rust_options
from blockfreq.toolchain.wrapper.session import Job, Session

# Cargo takes no notice of a wrapper. It keeps a build with other flags apart, though, and it builds
# again when a variable changes that a crate's dependency file names. Neither changes a symbol, so
# the counts still fit a plain build with `-Cprofile-use`.
CARGO_FLAG = "--cfg=blockfreq"
CARGO_VARIABLE = "BLOCKFREQ_BUILD"

_LINKED = {"bin": "{}", "cdylib": "lib{}.so", "dylib": "lib{}.so"}
_LIBRARIES = {"lib": "lib{}.rlib", "rlib": "lib{}.rlib"}
_GENERATOR = {"is_rust": True, "is_link": True, "is_generator": True}
# Code that an incremental build reuses would not be dumped.
_LEFT_OUT = (CARGO_FLAG, "-Cincremental", "-Cprofile-generate", "-Cprofile-use", "-Cinstrument-cov")


def wrap_rustc(session: Session, rustc: str, words: list[str]) -> int:
    """Do the work of a command for rustc, and return its exit status."""
    options = [word for word in rust_options(words, ".") if not word.startswith(_LEFT_OUT)]
    source = next((word for word in options if word == "-" or not word.startswith("-")), None)
    kinds = ["bin"] if "--test" in options else _values(options, "--crate-type=") or ["bin"]
    if not session.has_counters or source is None or not _is_own_code(options, kinds):
        return session.become([rustc, *words])

    name = _last(options, "--crate-name=") or os.path.splitext(os.path.basename(source))[0]
    crates = [word.split("=", 2)[-1] for word in options if word.startswith("--extern=")]
    stem, folder = name + _last(options, "-Cextra-filename="), _last(options, "--out-dir=")
    patterns = [*(_LINKED[k] for k in kinds if k in _LINKED), *map(_LIBRARIES.get, kinds)]
    outputs = [os.path.join(folder, pattern.format(stem)) for pattern in patterns if pattern]
    if name.startswith("build_script_") or "--extern=proc_macro" in options:
        # It gets no counters. The job tells which of the user's crates serve only the build.
        facts = {"outputs": [os.path.join(folder, stem)], "inputs": crates, **_GENERATOR}
        job = Job(session, command=[rustc, *words], is_cargo=_is_cargo(), **facts)
        return job.finish(job.run([rustc, *words]))

    is_link = any(kind in _LINKED for kind in kinds)
    level = "3" if "-O" in options else _last(options, "-Copt-level=")
    job = Job(
        session,
        command=[rustc, *options],
        source=source,
        outputs=[_last(options, "-o")] if _last(options, "-o") else outputs,
        inputs=crates,
        is_link=is_link,
        is_rust=True,
        is_cargo=_is_cargo(),
        is_optimized=level not in ("", "0"),
    )
    ours = session.counting_flags(rustc, job.folder)
    if "-g" not in options and _last(options, "-Cdebuginfo=") in ("", "0", "none"):
        ours.append("-Cdebuginfo=line-tables-only")
    if session.counts_hints:
        from blockfreq.toolchain.hint_counters import RUST_FLAGS

        ours += RUST_FLAGS
    if is_link:
        linker = _last(options, "-Clinker=") if _last(options, "--target=") else ""
        ours.append(f"-Clink-arg={session.write_runtime(job, [linker or 'cc'])}")
    status = job.run([rustc, *options, *ours])
    dependencies = os.path.join(folder, f"{stem}.d")
    if not status and _is_cargo() and os.path.isfile(dependencies):
        with open(dependencies, "a") as file:
            file.write(f"\n# env-dep:{CARGO_VARIABLE}={session.token}\n")
    return job.finish(status)


def _is_own_code(options: list[str], kinds: list[str]) -> bool:
    """Tell whether a command compiles a crate of the user's into code.

    Cargo caps the lints of every crate that is not the user's own.
    """
    if any(word.startswith(("--print", "--version", "-V", "-vV")) for word in options):
        return False
    if _is_cargo() and _last(options, "--cap-lints="):
        return False
    emitted = [kind.partition("=")[0] for kind in _values(options, "--emit=") or ["link"]]
    is_known = "--extern=proc_macro" in options or any(k in _LINKED | _LIBRARIES for k in kinds)
    return "link" in emitted and is_known


def _is_cargo() -> bool:
    return "CARGO_PKG_NAME" in os.environ


def _values(options: list[str], prefix: str) -> list[str]:
    lists = (word.removeprefix(prefix) for word in options if word.startswith(prefix))
    return [value for each in lists for value in each.split(",")]


def _last(options: list[str], prefix: str) -> str:
    return next(
        (word.removeprefix(prefix) for word in options[::-1] if word.startswith(prefix)), ""
    )
