"""Coding DNA: whether records are genes, and their reading frames."""
