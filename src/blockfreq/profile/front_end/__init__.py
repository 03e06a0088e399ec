"""Counters from `-fprofile-instr-generate`, which belong to the source's statements."""
