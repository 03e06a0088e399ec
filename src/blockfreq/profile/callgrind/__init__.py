"""Callgrind's exact counts of a linked program: the file, and its counts on machine blocks."""
