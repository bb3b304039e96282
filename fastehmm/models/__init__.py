"""Indel models, substitution models and alphabets."""
