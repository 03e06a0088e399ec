"""What clang needs in order to get through a build that was written for GCC."""

from blockfreq.toolchain.wrapper.invocation import CompilerInvocation

# Code that GCC takes under `-Werror` may draw other warnings from clang.
_LENIENT = ("-Wno-error", "-Wno-unknown-warning-option", "-Qunused-arguments")
# Old code has these. GCC 13 warns of them, and clang refuses them unless it is told otherwise.
_OLD_HABITS = (
    *("implicit-function-declaration", "implicit-int", "int-conversion", "return-type"),
    *("incompatible-pointer-types", "c++11-narrowing", "register", "reserved-user-defined-literal"),
)
_SIGNS_OF_LLVM_LTO = ("whole-program-vtables", "sanitize=cfi", "virtual-function-elim", "thinlto")


def stand_in_flags(call: CompilerInvocation) -> list[str]:
    """Return the flags to add at the end. A probe gets only those that give it GCC's answer.

    GCC's archiver and linker cannot read bitcode, and LTO moves no counter, so it is turned off.
    """
    if not call.makes_code():
        return []
    flags = _tolerance(call)
    if call.is_probe():
        return flags
    text = " ".join(call.flags)
    turns_lto_off = call.last("-flto") and not any(sign in text for sign in _SIGNS_OF_LLVM_LTO)
    flags += [*_LENIENT, *(["-fno-lto"] if turns_lto_off else [])]
    return [*flags, "-fno-addrsig"] if call.stop == "-S" else flags  # which GNU as refuses


def _tolerance(call: CompilerInvocation) -> list[str]:
    """Return the flags that let old code through, unless GCC would have refused it too."""
    is_strict = call.has("-Werror", "-pedantic-errors", "-Werror-implicit-function-declaration")
    if is_strict or not any(each.is_source or each.is_header for each in call.inputs):
        return []
    return [f"-Wno-error={name}" for name in _OLD_HABITS if not call.has(f"-Werror={name}")]
