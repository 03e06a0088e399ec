"""Loading profiles, also those that only perf and LLVM's tools can read."""
