"""Checks that compare independent facts about a profile, and return findings."""
