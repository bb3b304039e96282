"""Which nodes of a directed graph lie on the paths that matter."""

from collections.abc import Sequence

import numpy as np

from .arrays import Booleans, Integers

type Nodes = Sequence[int] | Integers


def between(
    nodes: int, sources: Integers, targets: Integers, firsts: Nodes, lasts: Nodes
) -> Booleans:
    """Whether each node is on a path from one of `firsts` to one of `lasts`."""
    return _reached(nodes, sources, targets, firsts) & _reached(nodes, targets, sources, lasts)


def sources_of(pointers: Integers) -> Integers:
    """The row of each entry of a CSR matrix."""
    return np.repeat(np.arange(len(pointers) - 1, dtype=np.int32), np.diff(pointers))


def _reached(nodes: int, sources: Integers, targets: Integers, origins: Nodes) -> Booleans:
    reached = np.zeros(nodes, bool)
    reached[origins] = True
    while len(fresh := targets[reached[sources] & ~reached[targets]]):
        reached[fresh] = True
    return reached
