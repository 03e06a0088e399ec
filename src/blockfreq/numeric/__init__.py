"""LLVM's fixed-point and scaled arithmetic, to the bit."""
