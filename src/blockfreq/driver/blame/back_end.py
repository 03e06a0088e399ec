"""Following a profile through the dumps of the back end."""

from __future__ import annotations

import re
from typing import Final

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import matching_patterns
from blockfreq.audit.compare.faults import Fault
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.compare.versions import Version
from blockfreq.audit.machine.passes import BackEndVerifier
from blockfreq.ir.machine.dumps import DumpModule

NO_IR: Final = (
    "the log has its machine code but not its IR; add -print-after-all -print-module-scope"
)

# What the rules look at. Most passes leave all of it as it was.
_GRAPH: Final = re.compile(rb"(?<!%)bb\.\d+|successors: .*")
_ARGUMENT: Final = re.compile(r".*\(([^()\s]+)\)")  # in "X86 cmov Conversion (x86-cmov-conversion)"


class MachineDumps:
    """Gives a verifier the faults in the machine code of each function that it has judged."""

    def __init__(self, verifier: PassVerifier) -> None:
        self._verifier = verifier
        self._functions: dict[str, BackEndVerifier] = {}
        self._graphs: dict[str, int] = {}  # by function: a hash of its last graph

    def add(self, ir: Version | None, name: str, text: bytes, path: str, title: str) -> None:
        """Judge one dump, given the last IR before it and the title of the pass that made it."""
        verifier = self._verifier
        if ir is None or (name not in self._functions and name not in ir.module):
            wanted = matching_patterns(name, verifier.patterns)
            verifier.patterns_matched |= wanted
            if wanted or not verifier.patterns:
                verifier.skip_reasons[name] = NO_IR
        if ir is None or verifier.skip_reasons.get(name) != "":
            return
        graph = hash(tuple(_GRAPH.findall(text)))
        if self._graphs.get(name) == graph:
            return
        self._graphs[name] = graph
        for function in DumpModule(text, path):
            if name not in self._functions:
                self._functions[name] = BackEndVerifier(ir.analysis(name), verifier.tolerance)
            analysis = analyze_function(function, Options(solver="exact"))
            findings = self._functions[name].compare(analysis, _pass_name(title))
            verifier.record(map(Fault, findings), 0, path)


def _pass_name(title: str) -> str:
    """Return the name that `llc -run-pass` takes, if the pass has one."""
    match = _ARGUMENT.fullmatch(title)
    return title.removesuffix(" ()") if match is None else match[1]
