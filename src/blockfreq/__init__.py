"""How likely is each branch, how often does each block run, and why?

    import blockfreq as bf

    for block in bf.analyze(bf.load("parser.ll")["next_token"]).hottest(5):
        print(block.name, block.frequency, block.location)

`__all__` is the public API. Names are imported on first use, since start-up time counts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.0.0"

if TYPE_CHECKING:
    from blockfreq.analysis.analyze import analyze as analyze
    from blockfreq.analysis.annotate import annotate as annotate
    from blockfreq.analysis.views import Analysis as Analysis
    from blockfreq.analysis.views import Block as Block
    from blockfreq.analysis.views import Edge as Edge
    from blockfreq.analysis.views import Loop as Loop
    from blockfreq.errors import BlockfreqError as BlockfreqError
    from blockfreq.errors import InputError as InputError
    from blockfreq.graph.reason import Reason as Reason
    from blockfreq.ir.debug import Location as Location
    from blockfreq.ir.load import load as load
    from blockfreq.ir.module import Function as Function
    from blockfreq.ir.module import Module as Module
    from blockfreq.profile.load import load_profile as load_profile

# The module of each public name. A test holds this and the imports above in step.
_HOMES = {
    "Analysis": "analysis.views",
    "Block": "analysis.views",
    "BlockfreqError": "errors",
    "Edge": "analysis.views",
    "Function": "ir.module",
    "InputError": "errors",
    "Location": "ir.debug",
    "Loop": "analysis.views",
    "Module": "ir.module",
    "Reason": "graph.reason",
    "analyze": "analysis.analyze",
    "annotate": "analysis.annotate",
    "load": "ir.load",
    "load_profile": "profile.load",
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
