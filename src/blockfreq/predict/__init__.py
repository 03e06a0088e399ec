"""Edge probabilities from branch weights and from LLVM's static heuristics."""
