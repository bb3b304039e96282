"""Coding DNA: finding the reading frames, and translating a history."""
