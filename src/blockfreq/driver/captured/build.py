"""`build`: capturing the user's own build."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence

from blockfreq.driver.captured import outputs
from blockfreq.driver.captured.index import Command
from blockfreq.driver.captured.outcome import (
    Outcome,
    describe_contents,
    stale_warnings,
    uncaptured_warnings,
    unoptimized_warnings,
)
from blockfreq.driver.captured.pruning import product_keys, without_superseded
from blockfreq.driver.captured.session import Session
from blockfreq.driver.captured.store import FOLDER_NAME, Store, nearest_store
from blockfreq.support.errors import InvalidValueError, ToolError
from blockfreq.support.files import StrPath
from blockfreq.toolchain.wrapper.dispatch import NO_CLANG, tool_of
from blockfreq.toolchain.wrapper.environment import find_clang
from blockfreq.toolchain.wrapper.jobs import JobRecord
from blockfreq.toolchain.wrapper.refusals import missing_libraries, refused_flags
from blockfreq.toolchain.wrapper.session import PROBED, TOOK_CLANG_FOR_GCC

_MAX_DIAGNOSED_FAILURES = 4  # the last ones, since earlier ones may be probes that had to fail
_CONFIGURED_FOR_CLANG = (
    "the build names GCC, and was configured for the clang that stood in for it. Configure it "
    "afresh before you build without blockfreq"
)
_CONFIGURED = "configured, with nothing to capture yet; go on with `blockfreq build -- make` or so"
_NOTHING_COMPILED = (
    "nothing was compiled, so nothing is captured yet. If the tree is already built, clean it "
    "first (as by `make clean` or `cargo clean`). A build must also pass its environment on to "
    "its compilers"
)


def capture_build(
    words: Sequence[str],
    folder: StrPath | None,
    compiler: str | None,
    dropped_flags: Sequence[str],
    counts_hints: bool = False,
) -> Outcome:
    """Run a build under the wrapper. The compiler and the dropped flags hold for later ones too."""
    if not words:
        raise InvalidValueError("name your build after `--`, as in `blockfreq build -- make`")
    clang = find_clang(compiler)
    is_rust = os.path.basename(words[0]) in ("cargo", "rustc") or os.path.exists("Cargo.toml")
    path = folder or nearest_store() or FOLDER_NAME
    if clang is None and not is_rust and not os.path.exists(path):
        raise ToolError(NO_CLANG)
    if not tool_of(words[0]) and shutil.which(words[0]) is None:
        # Before there is a store, since a stray one would take in every later build below it.
        raise ToolError(f"cannot run {words[0]}: there is no such program")
    store = Store.create(path)
    _configure(store, compiler and clang, dropped_flags, counts_hints)
    with Session(store, is_workload=False) as session:
        status = session.run(words)
        took_clang_for_gcc = (session.folder / TOOK_CLANG_FOR_GCC).exists()
        has_probed = (session.folder / PROBED).exists()
        with store.locked() as index:
            command = Command(list(words), store.relative("."))
            if not status:
                index.builds = [*(each for each in index.builds if each != command), command]
                store.save()

    current = without_superseded(store.index)
    compiled = [unit for unit in current.units if unit.session == session.number]
    products = product_keys(current)
    warnings = [
        *uncaptured_warnings(store, current),
        *unoptimized_warnings(store, [unit for unit in compiled if unit.key in products]),
        *stale_warnings(store, current),
        *refusal_warnings(session.failures if status else []),
        *([_CONFIGURED_FOR_CLANG] if took_clang_for_gcc else []),
    ]
    summary = f"{store.name} holds {describe_contents(current)}; {len(compiled):,} compiled now"
    if status:
        summary = f"the build failed with status {status}; {summary}"
    elif not current.units:
        summary = _CONFIGURED if has_probed else _NOTHING_COMPILED
    return Outcome(status, summary, warnings)


def refusal_warnings(failures: Sequence[JobRecord]) -> Iterator[str]:
    """Yield warnings that name the libraries that clang lacked, and the flags that it refused."""
    jobs = [job for job in failures if not job.is_rust][-_MAX_DIAGNOSED_FAILURES:]
    for library, package in dict.fromkeys(missing_libraries([job.command for job in jobs])):
        yield f"the build ran with clang, and needs its {library} (in Debian, install {package})"
    flags = list(dict.fromkeys(flag for job in jobs for flag in refused_flags(job.command)))
    if flags:
        options = shlex.join(f"--drop-flag={flag}" for flag in flags)
        yield (
            f"the build ran with clang, which does not take GCC's {', '.join(flags)}. If a "
            "configure step chose that, run the step again under `blockfreq build`. Otherwise "
            f"leave it out: blockfreq build {options} -- ..."
        )


def _configure(
    store: Store, compiler: str | None, dropped_flags: Sequence[str], counts_hints: bool
) -> None:
    """Store a build's settings. Another compiler, or other counters, make it start afresh."""
    with store.locked() as index:
        index.dropped_flags = list(dict.fromkeys([*index.dropped_flags, *dropped_flags]))
        if compiler not in (None, index.compiler):
            index.compiler = compiler
            start_afresh(store)
        if counts_hints != index.counts_hints:
            index.counts_hints = counts_hints
            start_afresh(store)
        store.save()


def start_afresh(store: Store) -> None:
    """Have the next build make everything again. The store must be locked."""
    store.index.token = os.urandom(8).hex()
    outputs.distrust(store.index, list(store.index.outputs))
