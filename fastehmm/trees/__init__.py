"""Trees from sequences: distances, joining and rooting."""
