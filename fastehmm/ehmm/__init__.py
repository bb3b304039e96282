"""Trees, transducers and their composite: the erratum."""
