"""The reader for textual IR, as LLVM 3.7 to 22 write it."""
