"""Profiles of real runs: their files, and how their counts land on edges."""
