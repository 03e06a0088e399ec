"""Modules, functions and bodies, and the readers that fill them."""
