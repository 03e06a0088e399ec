"""The reader for textual IR, as LLVM 3.7 to 23 write it."""
