"""Whole jobs: from the paths that a user names to modules, in one process or many."""
