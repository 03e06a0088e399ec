"""Solvers that turn edge probabilities into block frequencies. They cannot see IR."""
