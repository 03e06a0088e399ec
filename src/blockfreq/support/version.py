"""The version of blockfreq."""

VERSION = "1.0.0"
