"""A weighted graph whose paths from `start` to `end` are an EHMM's paths."""

from dataclasses import dataclass, replace

import numpy as np

from ..ehmm.arrays import Booleans, Integers
from ..ehmm.reach import between

SILENT = -1
ONE, ZERO = range(2)  # the first two values of every model


@dataclass(frozen=True, eq=False)
class Graph:
    """An edge with a label emits a column, and so moves to another cell of the lattice.

    An edge's weight is given by its place among the `values` of a model, so one graph serves many.
    `origins` numbers each edge as its maker did, through every change below.
    """

    nodes: int
    start: int
    end: int
    sources: Integers
    targets: Integers
    labels: Integers
    values: Integers
    origins: Integers

    def keeping(self, edges: Booleans) -> Graph:
        fields = ("sources", "targets", "labels", "values", "origins")
        return replace(self, **{name: getattr(self, name)[edges] for name in fields})

    def reversed(self) -> Graph:
        ends = replace(self, start=self.end, end=self.start)
        return replace(ends, sources=self.targets, targets=self.sources)

    def trimmed(self) -> Graph:
        """Without the edges that lie on no path of weight above zero."""
        graph = self.keeping(self.values != ZERO)
        useful = between(self.nodes, graph.sources, graph.targets, [self.start], [self.end])
        return graph.keeping(useful[graph.sources] & useful[graph.targets])

    def merged(self) -> Graph:
        """With one node for each class of nodes that have equal futures.

        Classes are split by a 64-bit hash of their edges until none splits.
        """
        edge_hashes = _mixed(_mixed(self.values.astype(np.uint64)) + self.labels.astype(np.uint64))
        classes = np.zeros(self.nodes, np.intp)
        classes[self.end] = 1
        count = 0
        while classes.max() > count:
            count, hashes = int(classes.max()), _mixed(classes.astype(np.uint64))
            np.add.at(hashes, self.sources, _mixed(edge_hashes + hashes[self.targets]))
            _, firsts, classes = np.unique(hashes, return_index=True, return_inverse=True)
        stands_for = firsts[classes]
        graph = self.keeping(stands_for[self.sources] == self.sources)
        start, end = stands_for[[self.start, self.end]].tolist()
        return replace(graph, start=start, end=end, targets=stands_for[graph.targets])


def _mixed(bits: Integers) -> Integers:
    """SplitMix64's finaliser."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)
