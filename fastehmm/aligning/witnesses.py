"""Whether another history of the same sequences has a reconstruction's events and residues.

The two have different columns, so an ancestor's residue is known by its witness: the residue in
its column at the nearest leaf.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Booleans, Floats, Integers
from ..history._cells import Cells
from ..history.results import Event
from ..history.rows import GAP, Rows
from ..models.lengths import branch_lengths

NEARBY = 10  # steps along a branch
MATCH, INSERTION, DELETION = range(3)


class Steps:
    """Each branch's columns in which either end has a residue, from branch to branch."""

    def __init__(self, tree: Tree, cells: Cells, held: Booleans) -> None:
        """Only the cells that are `held` count."""
        own, parents = np.flatnonzero(held), np.array(tree.parents[1:], np.intp)
        starts = own.searchsorted(cells.starts)
        sizes, below = np.diff(starts)[parents], own[starts[1] :]
        above = own[
            np.arange(sizes.sum()) + (starts[parents] - sizes.cumsum() + sizes).repeat(sizes)
        ]
        owners = np.append(cells.owners[below], np.arange(1, len(tree)).repeat(sizes))
        both = np.append(below, above)
        keys = owners * cells.width + cells.columns[both]
        order = keys.argsort(kind="stable")
        keys, both = keys[order], both[order]
        is_first = np.diff(keys, prepend=-1) > 0
        is_last = np.roll(is_first, -1)
        self.keys, self.width = keys[is_first], cells.width
        self.lower, self.upper = both[is_first], both[is_last]
        """The cells at the two ends. Both are the one cell of an insertion or a deletion."""
        self.kinds = (1 + (order[is_first] >= len(below))).astype(np.int8) * is_last[is_first]
        self.starts = self.keys.searchsorted(np.arange(len(tree) + 1) * cells.width)

    def find(self, nodes: Integers, columns: Integers) -> Integers:
        """Each of these steps, or where it would be."""
        return np.asarray(self.keys.searchsorted(nodes * self.width + columns))

    def within(self, nodes: Integers, places: Integers) -> Booleans:
        return np.asarray((self.starts[nodes] <= places) & (places < self.starts[nodes + 1]))

    def sums(self, values: Floats | Booleans, nodes: Integers, *bounds: Integers) -> Floats:
        """Of the steps' values from a start to a stop, as far as these are on the branch."""
        totals = np.append(0.0, values.cumsum())
        start, stop = (each.clip(self.starts[nodes], self.starts[nodes + 1]) for each in bounds)
        return np.asarray(totals[stop] - totals[start])


class Verdicts(NamedTuple):
    """What another history says, or a share of several."""

    exact: Floats
    """By event: it has just these residues inserted, or deleted, as one run on that branch."""
    nearby: Floats
    """By event: it has one of that kind on that branch, at most `NEARBY` steps away."""
    present: Floats
    """By cell of an ancestor: that node has a residue in the witness's column."""


class Witnesses:
    def __init__(self, history: Rows, events: Sequence[Event]) -> None:
        self.tree, self.cells = tree, cells = history.tree, history.cells
        self.lengths = np.array(branch_lengths(tree))
        is_leaf = np.array([not own for own in tree.children])
        self.at_leaves = is_leaf[cells.owners]
        self.ancestral = np.flatnonzero(~self.at_leaves)
        self.residues, self.distances = self._nearest()
        """By cell: its witness's number among the leaves' residues, and how far that is."""
        self.steps = Steps(tree, cells, cells.letters != GAP)
        fields = [(history.nodes[e.node], e.first, e.length) for e in events]
        self.nodes, firsts, self.sizes = np.array(fields, np.intp).reshape(-1, 3).T
        self.firsts = self.steps.find(self.nodes, firsts)
        self.kinds = self.steps.kinds[self.firsts]
        self.offsets = self.sizes.cumsum() - self.sizes
        places = np.arange(self.sizes.sum()) + (self.firsts - self.offsets).repeat(self.sizes)
        self.changed = self.steps.lower[places]
        """The cells of each event in turn, from its offset."""

    def _nearest(self) -> tuple[Integers, Floats]:
        cells, parents = self.cells, np.array(self.tree.parents, np.intp).clip(0)
        above = cells.find(parents[cells.owners], cells.columns.astype(np.intp))
        residues, distances = self.at_leaves.cumsum() - 1, np.where(self.at_leaves, 0, np.inf)
        linked = np.flatnonzero(above >= 0)
        by_node = np.split(linked, linked.searchsorted(cells.starts[1:-1]))

        def pass_on(sources: Integers, targets: Integers, length: float) -> None:
            offered = distances[sources] + length
            is_nearer = offered < distances[targets]
            sources, targets = sources[is_nearer], targets[is_nearer]
            residues[targets], distances[targets] = residues[sources], offered[is_nearer]

        for n in range(len(parents) - 1, 0, -1):
            pass_on(by_node[n], above[by_node[n]], self.lengths[n])
        for n in range(1, len(parents)):
            if self.tree.children[n]:
                pass_on(above[by_node[n]], by_node[n], self.lengths[n])
        return residues, distances.clip(max=self.lengths[1:].sum())

    def verdicts(self, rows: Sequence[Integers], width: int) -> Verdicts:
        """`rows` are the other history: for each node, the columns of its residues."""
        other = Cells.of([(own, np.zeros(len(own), np.uint8)) for own in rows], width)
        leaves = np.concatenate([rows[n] for n in self.tree.leaves], dtype=np.intp)
        columns = leaves[self.residues]
        present = other.find(self.cells.owners[self.ancestral], columns[self.ancestral]) >= 0
        # A residue that reached no leaf could be in no reconstruction.
        steps = Steps(self.tree, other, (np.bincount(leaves, minlength=width) > 0)[other.columns])
        if not len(self.nodes) or not len(steps.keys):
            return Verdicts(none := np.zeros(len(self.nodes)), none, present.astype(float))
        nodes, kinds, columns = self.nodes, self.kinds, columns[self.changed]
        owners = nodes.repeat(self.sizes)
        places = steps.find(owners, columns)
        start = np.minimum.reduceat(places, self.offsets)
        stop = np.maximum.reduceat(places, self.offsets) + 1
        is_there = steps.keys.take(places, mode="clip") == owners * width + columns

        def alike(margin: int) -> Floats:
            bounds = start - margin, stop + margin
            sums = (steps.sums(steps.kinds == k, nodes, *bounds) for k in (INSERTION, DELETION))
            return np.where(kinds == INSERTION, *sums)

        exact = np.logical_and.reduceat(is_there, self.offsets) & (stop - start == self.sizes)
        exact &= (alike(0) == self.sizes) & (alike(1) == self.sizes)
        return Verdicts(*(each.astype(float) for each in (exact, alike(NEARBY) > 0, present)))
