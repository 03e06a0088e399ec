"""How likely is each branch, how often does each block run, and why?

    import blockfreq as bf

    for block in bf.analyze(bf.load("parser.ll")["next_token"]).hottest(5):
        print(block.name, block.frequency, block.location)

`__all__` is the public API. Names are imported on first use, since start-up time counts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from blockfreq.support.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from blockfreq.analysis.vector import VectorBlock as VectorBlock
    from blockfreq.analysis.vector import VectorLoop as VectorLoop
    from blockfreq.analysis.vector import vector_loops as vector_loops
    from blockfreq.analysis.views import Block as Block
    from blockfreq.analysis.views import Edge as Edge
    from blockfreq.analysis.views import Loop as Loop
    from blockfreq.api.analyze import Analysis as Analysis
    from blockfreq.api.analyze import analyze as analyze
    from blockfreq.api.analyze import analyze_files as analyze_files
    from blockfreq.api.analyze import analyze_one as analyze_one
    from blockfreq.api.annotate import annotate as annotate
    from blockfreq.api.audits import Score as Score
    from blockfreq.api.audits import check as check
    from blockfreq.api.audits import score as score
    from blockfreq.api.blame import blame as blame
    from blockfreq.api.captured import build as build
    from blockfreq.api.captured import clean as clean
    from blockfreq.api.captured import diff_workloads as diff_workloads
    from blockfreq.api.captured import load_build as load_build
    from blockfreq.api.captured import load_workload as load_workload
    from blockfreq.api.captured import run as run
    from blockfreq.api.diff import diff as diff
    from blockfreq.api.gate import gate as gate
    from blockfreq.api.hints import hints as hints
    from blockfreq.api.hot import HotSpots as HotSpots
    from blockfreq.api.hot import hot as hot
    from blockfreq.api.hot import to_callgrind as to_callgrind
    from blockfreq.api.jumps import TakenJumps as TakenJumps
    from blockfreq.api.jumps import jumps as jumps
    from blockfreq.api.load import load as load
    from blockfreq.api.load import load_all as load_all
    from blockfreq.api.load import load_profile as load_profile
    from blockfreq.api.patch import hint_patch as hint_patch
    from blockfreq.api.patch import try_patch as try_patch
    from blockfreq.api.record import record as record
    from blockfreq.api.view import serve as serve
    from blockfreq.api.view import to_html as to_html
    from blockfreq.audit.finding import Finding as Finding
    from blockfreq.audit.finding import Findings as Findings
    from blockfreq.audit.hints.records import Hint as Hint
    from blockfreq.audit.hints.records import Hints as Hints
    from blockfreq.audit.machine.jumps import TakenJump as TakenJump
    from blockfreq.audit.patch.records import Patch as Patch
    from blockfreq.audit.patch.records import Trial as Trial
    from blockfreq.audit.score import RuleScore as RuleScore
    from blockfreq.driver.batch import FileResult as FileResult
    from blockfreq.driver.captured.outcome import Outcome as Outcome
    from blockfreq.driver.page.server import PageServer as PageServer
    from blockfreq.graph.reason import Reason as Reason
    from blockfreq.ir.debug import Location as Location
    from blockfreq.ir.module import Function as Function
    from blockfreq.ir.module import Module as Module
    from blockfreq.numeric.amounts import BlockFrequency as BlockFrequency
    from blockfreq.numeric.amounts import BlockMass as BlockMass
    from blockfreq.numeric.branch_probability import BranchProbability as BranchProbability
    from blockfreq.numeric.scaled_number import ScaledNumber as ScaledNumber
    from blockfreq.numeric.weights import count_scale as count_scale
    from blockfreq.numeric.weights import downscale_weights as downscale_weights
    from blockfreq.numeric.weights import probability_remark as probability_remark
    from blockfreq.numeric.weights import scale_branch_weights as scale_branch_weights
    from blockfreq.numeric.weights import scale_count as scale_count
    from blockfreq.numeric.weights import scale_value_profile as scale_value_profile
    from blockfreq.profile.instrumented.profile import InstrumentedProfile as InstrumentedProfile
    from blockfreq.profile.measurement import Profile as Profile
    from blockfreq.profile.sample.profile import SampleProfile as SampleProfile
    from blockfreq.profile.sample.records import FunctionSamples as FunctionSamples
    from blockfreq.program.hot import Spot as Spot
    from blockfreq.report.dot import to_dot as to_dot
    from blockfreq.report.svg import to_svg as to_svg
    from blockfreq.support.errors import BlockfreqError as BlockfreqError
    from blockfreq.support.errors import InputError as InputError
    from blockfreq.support.errors import InvalidValueError as InvalidValueError
    from blockfreq.support.errors import MissingExtraError as MissingExtraError
    from blockfreq.support.errors import NotFoundError as NotFoundError
    from blockfreq.support.errors import ToolError as ToolError

# The module of each public name. A test holds this and the imports above in step.
_HOMES = {
    "Analysis": "api.analyze",
    "Block": "analysis.views",
    "BlockFrequency": "numeric.amounts",
    "BlockMass": "numeric.amounts",
    "BlockfreqError": "support.errors",
    "BranchProbability": "numeric.branch_probability",
    "Edge": "analysis.views",
    "FileResult": "driver.batch",
    "Finding": "audit.finding",
    "Findings": "audit.finding",
    "Function": "ir.module",
    "FunctionSamples": "profile.sample.records",
    "Hint": "audit.hints.records",
    "Hints": "audit.hints.records",
    "Patch": "audit.patch.records",
    "Trial": "audit.patch.records",
    "HotSpots": "api.hot",
    "InputError": "support.errors",
    "InstrumentedProfile": "profile.instrumented.profile",
    "InvalidValueError": "support.errors",
    "Location": "ir.debug",
    "Loop": "analysis.views",
    "MissingExtraError": "support.errors",
    "Module": "ir.module",
    "NotFoundError": "support.errors",
    "Outcome": "driver.captured.outcome",
    "PageServer": "driver.page.server",
    "Profile": "profile.measurement",
    "Reason": "graph.reason",
    "RuleScore": "audit.score",
    "SampleProfile": "profile.sample.profile",
    "ScaledNumber": "numeric.scaled_number",
    "Score": "api.audits",
    "Spot": "program.hot",
    "TakenJump": "audit.machine.jumps",
    "TakenJumps": "api.jumps",
    "ToolError": "support.errors",
    "VectorBlock": "analysis.vector",
    "VectorLoop": "analysis.vector",
    "analyze": "api.analyze",
    "analyze_files": "api.analyze",
    "analyze_one": "api.analyze",
    "annotate": "api.annotate",
    "blame": "api.blame",
    "build": "api.captured",
    "check": "api.audits",
    "clean": "api.captured",
    "count_scale": "numeric.weights",
    "diff": "api.diff",
    "diff_workloads": "api.captured",
    "downscale_weights": "numeric.weights",
    "gate": "api.gate",
    "hint_patch": "api.patch",
    "hints": "api.hints",
    "try_patch": "api.patch",
    "hot": "api.hot",
    "jumps": "api.jumps",
    "load": "api.load",
    "load_all": "api.load",
    "load_build": "api.captured",
    "load_profile": "api.load",
    "load_workload": "api.captured",
    "probability_remark": "numeric.weights",
    "record": "api.record",
    "run": "api.captured",
    "scale_branch_weights": "numeric.weights",
    "scale_count": "numeric.weights",
    "scale_value_profile": "numeric.weights",
    "score": "api.audits",
    "serve": "api.view",
    "to_callgrind": "api.hot",
    "to_dot": "report.dot",
    "to_html": "api.view",
    "to_svg": "report.svg",
    "vector_loops": "analysis.vector",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelled name
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'blockfreq' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"blockfreq.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
