"""Whole families: scores, ancestors, fitted models, simulations and alignments."""
