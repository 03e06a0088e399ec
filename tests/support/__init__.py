"""Oracles, generators and paths that the tests share."""
