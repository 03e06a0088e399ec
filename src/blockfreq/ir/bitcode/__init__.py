"""LLVM bitcode, read without LLVM: `reader.read_bitcode` is the entry point."""
