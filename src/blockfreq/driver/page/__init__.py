"""Choosing and gathering what a page shows."""
