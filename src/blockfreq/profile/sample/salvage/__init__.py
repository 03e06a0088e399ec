"""Fitting a stale sample profile to the code as it is now."""
