"""Audits of machine code: its taken jumps, and what differs between two versions of it."""
