"""Instrumented profiles: their three file formats, and how their counters land on edges."""
