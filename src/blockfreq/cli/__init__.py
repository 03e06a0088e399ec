"""The command line: each command is one API call and one report."""
