"""What `perf record` saw: its text, and time on functions, lines and blocks."""
