"""Exact dynamic programming over an EHMM."""
