"""Running Graphviz on many graphs. It gets its own process, so that it can be timed out."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from subprocess import DEVNULL, PIPE, TimeoutExpired
from typing import Any, TypeAlias

from blockfreq.support.children import running
from blockfreq.support.errors import MissingExtraError
from blockfreq.support.limits import MAX_LAYOUT_SECONDS
from blockfreq.support.threads import map_in_threads

GraphvizJson: TypeAlias = dict[str, Any]  # a graph in Graphviz's JSON

_BATCH_CHARACTERS = 80_000  # about a second of work, against a twentieth for starting a process
_MAX_PROCESSES = 8


def find_graphviz() -> list[str]:
    """Return the command that lays out graphs. The wheel comes first, as the likelier to be new."""
    if find_spec("pygraphviz") is not None:
        return [sys.executable, "-P", os.path.join(os.path.dirname(__file__), "bundled_dot.py")]
    if dot := shutil.which("dot"):
        return [dot, "-Tjson0"]
    raise MissingExtraError(
        "drawing a graph needs Graphviz; put its `dot` on PATH, or in blockfreq's source folder, "
        "run: pip install '.[view]'"
    )


def place_graphs(graphs: Sequence[str]) -> list[GraphvizJson | None]:
    """Lay out graphs, each one line of DOT. None stands for one that Graphviz failed on."""
    processes = min(_MAX_PROCESSES, os.cpu_count() or 1)
    place = partial(_place_batch, find_graphviz())
    batches = map_in_threads(place, list(_batches(graphs)), processes)
    return [placed for batch in batches for placed in batch]


def _batches(graphs: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, graph in enumerate(graphs, 1):
        size += len(graph)
        if size >= _BATCH_CHARACTERS or end == len(graphs):
            yield graphs[start:end]
            start, size = end, 0


def _place_batch(command: list[str], graphs: Sequence[str]) -> list[GraphvizJson | None]:
    """Return each graph's layout, or None if it fails even when it has the whole time to itself."""
    placed: list[GraphvizJson | None] = []
    while len(placed) < len(graphs):
        placed += _run(command, graphs[len(placed) :]) or [None]
    return placed


def _run(command: list[str], graphs: Sequence[str]) -> list[GraphvizJson]:
    """Return the layouts that were finished before any crash or timeout."""
    text = "".join(f"{graph}\n" for graph in graphs).encode()
    try:
        with running(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
            output, _ = process.communicate(text, MAX_LAYOUT_SECONDS)
    except TimeoutExpired as expired:
        output = expired.stdout or b""
    placed: list[GraphvizJson] = []
    for document in re.split(rb"(?<=\n})", output)[:-1]:  # only a graph's own brace is not indented
        graph = json.loads(document)
        if "bb" not in graph:  # after an error, `dot` prints the graph without positions
            break
        placed.append(graph)
    return placed
