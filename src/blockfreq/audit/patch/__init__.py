"""Edits that mend wrong hints and add missing ones. Nothing here runs a tool."""
