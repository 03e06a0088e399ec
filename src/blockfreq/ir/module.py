"""Modules and functions: an index of a file, whose bodies are read on first use."""

from __future__ import annotations

from _thread import RLock
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Final, TypeVar

from mypy_extensions import i64, mypyc_attr

from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body, Metadata
from blockfreq.ir.debug import Subprogram
from blockfreq.ir.demangle import demangle, is_source_name
from blockfreq.ir.instructions import Trait
from blockfreq.ir.origin import Origin
from blockfreq.support.errors import InvalidValueError, NotFoundError

T = TypeVar("T")

LOCAL_LINKAGES: Final = ("internal", "private")

_MAX_CANDIDATES: Final = 5  # of overloads, in a message

# LLVM gives intrinsics their attributes itself, whatever the file says.
_INTRINSIC_TRAITS: Final = {
    "llvm.trap": Trait.COLD | Trait.NORETURN,
    "llvm.ubsantrap": Trait.COLD | Trait.NORETURN,
    "llvm.aarch64.break": Trait.COLD | Trait.NORETURN,
    "llvm.aarch64.hlt": Trait.COLD | Trait.NORETURN,
    "llvm.amdgcn.endpgm": Trait.COLD | Trait.NORETURN,
    "llvm.eh.sjlj.longjmp": Trait.NORETURN,
    "llvm.nvvm.exit": Trait.NORETURN,
    "llvm.s390.tabort": Trait.NORETURN,
    "llvm.wasm.rethrow": Trait.NORETURN,
    "llvm.wasm.throw": Trait.NORETURN,
}


def string_attribute(key: str) -> str:
    """Return the name for an attribute in quotes: `"cold"` is only a string, unlike `cold`."""
    return f'"{key}"' if key in ("cold", "noreturn") else key


def callee_traits(name: str, attributes: dict[str, str]) -> i64:
    """Return the `Trait` bits that a function gives to every call of it."""
    traits: i64 = _INTRINSIC_TRAITS.get(name, 0)
    if "cold" in attributes:
        traits |= Trait.COLD
    if "noreturn" in attributes or name.startswith("llvm.amdgcn.cs.chain"):  # types follow that
        traits |= Trait.NORETURN
    return traits


@mypyc_attr(allow_interpreted_subclasses=True)
class Function:
    """A function that a module defines or declares, or a graph of the user's own."""

    def __init__(
        self,
        module: Module | None,
        name: str,
        linkage: str = "external",
        attributes: dict[str, str] | None = None,
        is_declaration: bool = False,
    ) -> None:
        self.module = module
        self.name = name  # unescaped; a function without a name has its number, as in `@0`
        self.is_unnamed = False
        self.linkage = linkage  # as text spells it: "internal", "linkonce_odr"
        # Keywords such as `cold` map to "". Functions may share one dict.
        self.attributes = {} if attributes is None else attributes
        self.is_declaration = is_declaration

    @staticmethod
    def from_edges(
        edges: Iterable[tuple[Hashable, Hashable] | tuple[Hashable, Hashable, float | None]],
        entry: Hashable | None = None,
        name: str = "graph",
    ) -> Function:
        """Return a function whose graph has these (source, target[, weight]) edges.

        Labels are any hashable values. The entry is the first edge's source unless it is named.
        """
        from blockfreq.ir.own_graph import function_from_edges

        return function_from_edges(edges, entry, name)

    @staticmethod
    def from_networkx(
        graph: Any, entry: Hashable | None = None, weight: str = "weight"
    ) -> Function:
        """Return a function with the nodes and edges of a directed networkx graph.

        `weight` names an attribute of the edges. Unless `entry` is given, it is the graph's own
        attribute "entry", or else its first node.
        """
        from blockfreq.ir.own_graph import function_from_networkx

        return function_from_networkx(graph, entry, weight)

    @property
    def demangled(self) -> str:
        """Its name as C++ or Rust spells it. Any other name is as it stands."""
        return demangle(self.name)

    @property
    def is_local(self) -> bool:
        """Whether other modules cannot see it."""
        return self.linkage in LOCAL_LINKAGES

    @property
    def entry_count(self) -> int | None:
        """How often it was called, if `!prof` says so. Synthetic counts are ignored."""
        prof = self.read_metadata("prof")
        if prof is None or len(prof) < 2 or prof[0] != "function_entry_count":
            return None
        count = prof[1]
        return count & 0xFFFF_FFFF_FFFF_FFFF if isinstance(count, int) and count != -1 else None

    def read_graph(self) -> BlockGraph:
        """Scan the function. Nothing keeps the result, so a job holds one at a time."""
        return self.read_body()

    def read_body(self) -> Body:
        """Return the graph with its LLVM instructions, or raise if the function has none."""
        raise InvalidValueError(f"this needs LLVM IR, and {self.demangled} is only a graph")

    def read_metadata(self, kind: str) -> Metadata | None:
        """Return an attachment of the function itself, such as "prof" or "PGOFuncName"."""
        return None

    def read_subprogram(self) -> Subprogram | None:
        return None

    def __repr__(self) -> str:
        return f"<Function {self.demangled!r}>"


@mypyc_attr(allow_interpreted_subclasses=True)
class Module:
    """The functions that one IR file defines, in file order and by name."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.source_filename = path
        self.triple = ""
        self.origin: Origin | None = None  # if we compiled it from source
        self.functions: list[Function] = []  # the definitions
        self.symbols: dict[str, Function] = {}  # declarations too, in file order
        self.aliases: dict[str, str] = {}  # the global behind each alias, where it is plain
        self.warnings: list[str] = []  # a sentence for each part of the file that was left out
        self._bindings: Any = None  # by profile and then by loader
        self._bindings_lock = RLock()

    def add(self, function: Function) -> None:
        self.symbols[function.name] = function
        if not function.is_declaration:
            self.functions.append(function)

    def binding(self, profile: object, loader: str, bind: Callable[[], T]) -> T:
        """Return what `bind` makes of a profile. It is made once, and lives while both do."""
        with self._bindings_lock:
            if self._bindings is None:
                from weakref import WeakKeyDictionary

                self._bindings = WeakKeyDictionary()
            by_loader: dict[str, T] = self._bindings.setdefault(profile, {})
            if loader not in by_loader:
                by_loader[loader] = bind()
            return by_loader[loader]

    def read_named_metadata(self, name: str) -> list[Metadata]:
        """Return the tuples of a list such as "llvm.module.flags"."""
        return []

    def __iter__(self) -> Iterator[Function]:
        return iter(self.functions)

    def __len__(self) -> int:
        return len(self.functions)

    def __contains__(self, name: object) -> bool:
        """Tell whether a symbol is defined here."""
        function = self.symbols.get(name) if isinstance(name, str) else None
        return function is not None and not function.is_declaration

    def __getitem__(self, name: str) -> Function:
        """Find a function by its symbol, or by a C++ or Rust name that fits only one."""
        function = self.symbols.get(name)
        if function is not None and not function.is_declaration:
            return function
        found = [f for f in self.functions if function is None and is_source_name(f.name, name)]
        if len(found) == 1:
            return found[0]
        if not found:
            raise NotFoundError(f"{self.path} does not define a function named {name!r}")
        candidates = "; ".join([f"{f.demangled} is {f.name}" for f in found[:_MAX_CANDIDATES]])
        raise NotFoundError(f"{name!r} names {len(found)} functions in {self.path}: {candidates}")

    def __repr__(self) -> str:
        count = len(self.functions)
        return f"<Module {self.path!r}: {count} {'function' if count == 1 else 'functions'}>"
