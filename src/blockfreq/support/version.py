"""The version of blockfreq, of its JSON reports, and of the newest LLVM it was tested with."""

VERSION = "1.0.0"
JSON_SCHEMA = 1
NEWEST_KNOWN_LLVM = 23
