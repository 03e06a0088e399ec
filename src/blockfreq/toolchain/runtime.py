"""A little C that is linked into a recorded program, so that each process counts its own work once.

Left alone, LLVM's runtime lets a forked child inherit its parent's counts and write them a second
time, and writes nothing for a process that ends in `_exit`, as children are meant to.
"""

from __future__ import annotations

import sys

SOURCE = b"""
int __llvm_profile_dump(void);
void __llvm_profile_reset_counters(void);
int pthread_atfork(void (*)(void), void (*)(void), void (*)(void));
int getpid(void);

static int owner; /* A child of vfork runs no handler, and shares its parent's counters. */

static void in_child(void) {
    owner = getpid();
    __llvm_profile_reset_counters();
}

__attribute__((constructor)) static void at_start(void) {
    owner = getpid();
    pthread_atfork(0, 0, in_child);
}

#ifdef __linux__
#define DUMP_BEFORE(name)                              \\
    void __real_##name(int);                           \\
    void __wrap_##name(int status) {                   \\
        if (getpid() == owner) __llvm_profile_dump();  \\
        __real_##name(status);                         \\
    }
DUMP_BEFORE(_exit)
DUMP_BEFORE(_Exit)
DUMP_BEFORE(quick_exit)
#endif
"""

LINK_FLAGS = ["-Wl,--wrap=_exit,--wrap=_Exit,--wrap=quick_exit"] if sys.platform == "linux" else []
