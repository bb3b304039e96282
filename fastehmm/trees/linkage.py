"""Average linkage, as SciPy's, whose import would take a third of a small family's run."""

import numpy as np

from ..ehmm.arrays import Floats

type Merge = tuple[int, int, float]
"""Two clusters and their distance. The leaves come first, and then each merge's own cluster."""


def average_linkage(distances: Floats) -> list[Merge]:
    """By rising distance. A chain of nearest neighbours ends in a pair that must merge.

    >>> average_linkage(np.array([[0.0, 3, 1], [3, 0, 5], [1, 5, 0]]))
    [(0, 2, 1.0), (1, 3, 4.0)]
    """
    size, between = len(distances), np.triu(distances, 1).astype(float, copy=False)
    if not np.isfinite(between).all():
        raise ValueError("the distances must be finite")
    between += between.T
    np.fill_diagonal(between, np.inf)
    counts, merges = np.ones(size), list[Merge]()
    chain: list[int] = []
    while len(merges) < size - 1:
        chain = chain or [int(counts.nonzero()[0][0])]
        row = between[chain[-1]]
        nearest = int(row.argmin())
        if len(chain) == 1 or row[nearest] < row[chain[-2]]:
            chain.append(nearest)
            continue
        a, b = sorted((chain.pop(), chain.pop()))
        merges.append((a, b, float(between[a, b])))
        mean = (counts[a] * between[a] + counts[b] * between[b]) / (counts[a] + counts[b])
        between[b] = between[:, b] = mean
        between[:, a], counts[b], counts[a] = np.inf, counts[a] + counts[b], 0
    return _numbered(sorted(merges, key=lambda merge: merge[2]))


def _numbered(merges: list[Merge]) -> list[Merge]:
    """From merges that name each cluster by one of its leaves."""
    size = len(merges) + 1
    joined = list(range(2 * size - 1))

    def cluster(n: int) -> int:
        while joined[n] != n:
            joined[n] = joined[joined[n]]
            n = joined[n]
        return n

    numbered = []
    for new, (a, b, distance) in enumerate(merges, size):
        a, b = sorted((cluster(a), cluster(b)))
        joined[a] = joined[b] = new
        numbered.append((a, b, distance))
    return numbered


def leaf_order(merges: list[Merge]) -> list[int]:
    size, order, pending = len(merges) + 1, [], [2 * len(merges)]
    while pending:
        if (n := pending.pop()) < size:
            order.append(n)
        else:
            pending += merges[n - size][1::-1]
    return order
