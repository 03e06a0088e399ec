"""Comparing two versions of one function by what they do. It serves `diff` and `blame`."""
