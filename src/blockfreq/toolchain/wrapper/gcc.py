"""What clang needs in order to get through a build that was written for GCC."""

from blockfreq.toolchain.wrapper.invocation import CompilerInvocation

# Code that GCC takes under `-Werror` may draw other warnings from clang.
_LENIENT = ("-Wno-error", "-Wno-unknown-warning-option", "-Qunused-arguments")
_SIGNS_OF_LLVM_LTO = ("whole-program-vtables", "sanitize=cfi", "virtual-function-elim", "thinlto")


def stand_in_flags(call: CompilerInvocation) -> list[str]:
    """Return the flags to add at the end. A probe gets none, since it needs the true answer.

    GCC's archiver and linker cannot read bitcode, and LTO moves no counter, so it is turned off.
    """
    if not call.makes_code() or call.is_probe():
        return []
    text = " ".join(call.flags)
    turns_lto_off = call.last("-flto") and not any(sign in text for sign in _SIGNS_OF_LLVM_LTO)
    flags = [*_LENIENT, *(["-fno-lto"] if turns_lto_off else [])]
    return [*flags, "-fno-addrsig"] if call.stop == "-S" else flags  # which GNU as refuses
