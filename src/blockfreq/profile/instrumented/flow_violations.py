"""Why correctly placed counters may still violate flow conservation, by a module's symbols."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Final

from blockfreq.ir.module import Module

# Counters are bumped without a lock, so threads lose any share of the increments. A program that
# resets its counters does as much.
_RACING: Final = (
    r"^(pthread_|thrd_|mtx_|__kmpc_|GOMP_|dispatch_|CreateThread|_beginthread)"
    r"|_M_start_thread|6Thread3new|^__llvm_profile_reset_counters"
)
# These end the process before it writes a profile.
_FATAL: Final = ("abort", "__assert_fail", "__assert_rtn", "__stack_chk_fail", "_ZSt9terminatev")
_RETURNING_TWICE: Final = ("llvm.eh.sjlj.setjmp", "fork", "swapcontext")
# Threads lose next to nothing of a count below this.
_CONTENDED_COUNT: Final = 10_000


class FlowViolations:
    """What can break flow conservation in a module: threads, and calls that do not return once.

    A module that defines `main` is taken to be the whole program. Any other has callers that we
    cannot see.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self._is_program = "main" in module

    def tolerance(self, largest_counter: int) -> int | None:
        """Return the largest shortfall that proves nothing, or None if none proves anything."""
        if self._has_threads:
            return None
        if not self._is_program and largest_counter >= _CONTENDED_COUNT:
            return largest_counter // 2
        return 1  # a signal handler may end the run between any two blocks

    def may_not_return(self, callee: str) -> bool:
        if callee.startswith("llvm."):
            return callee == "llvm.eh.sjlj.longjmp"
        function = self._module.symbols.get(callee)
        return function is None or not {"willreturn", "nounwind"} <= function.attributes.keys()

    def returns_twice(self, callee: str) -> bool:
        function = self._module.symbols.get(callee)
        return callee in _RETURNING_TWICE or bool(
            function and "returns_twice" in function.attributes
        )

    def may_escape(self) -> bool:
        """Whether calls may often fail to return. If not, only an `exit` elsewhere ends one."""
        return not self._is_program or self._has_nonlocal_exits

    @cached_property
    def _has_threads(self) -> bool:
        return any(map(re.compile(_RACING).search, self._module.symbols))

    @cached_property
    def _has_nonlocal_exits(self) -> bool:
        return any(
            "noreturn" in function.attributes or "personality" in name or self.returns_twice(name)
            for name, function in self._module.symbols.items()
            if name not in _FATAL and self.may_not_return(name)
        )
