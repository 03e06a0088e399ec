"""The version of blockfreq, and of its JSON reports."""

VERSION = "1.0.0"
JSON_SCHEMA = 1
