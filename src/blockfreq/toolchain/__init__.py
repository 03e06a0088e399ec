"""Running the user's own compilers and programs, LLVM's tools, perf and Valgrind."""
