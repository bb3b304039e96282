"""Trees from sequences: distances, joining, revising by likelihood, and rooting."""
