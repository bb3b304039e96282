"""Whether another history of the same sequences has a reconstruction's events and residues.

The two have different columns, so an ancestor's residue is known by its witness: the residue in
its column at the nearest leaf.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers
from ..history._cells import Cells
from ..history.results import Event
from ..history.rows import Rows
from ..history.spelling import GAP
from ..models.lengths import branch_lengths
from ._nearest import nearest_residues

NEARBY = 10  # steps along a branch
MATCH, INSERTION, DELETION = range(3)
_CELLS_A_PART = 1 << 16


def cells_of(cells: Cells, nodes: Integers) -> tuple[Integers, Integers]:
    """The cells of these nodes in turn, and each one's place in `nodes`."""
    starts = cells.starts[nodes]
    sizes = cells.starts[nodes + 1] - starts
    found = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
    return found, np.arange(len(nodes)).repeat(sizes)


class Steps:
    """Some branches' columns in which either end has a residue, from branch to branch."""

    def __init__(self, cells: Cells, parents: Integers, nodes: Integers) -> None:
        """`nodes` are in order, and lack the root."""
        both, owners = cells_of(cells, np.append(nodes, parents[nodes]))
        is_held = cells.letters[both] != GAP
        both, owners = both[is_held], owners[is_held]
        keys = np.tile(nodes, 2)[owners] * cells.width + cells.columns[both]
        order = keys.argsort(kind="stable")
        keys, both = keys[order], both[order]
        is_first = np.diff(keys, prepend=-1) > 0
        is_last = np.roll(is_first, -1)
        self.keys, self.width = keys[is_first], cells.width
        self.lower, self.upper = both[is_first], both[is_last]
        """The cells at the two ends. Both are the one cell of an insertion or a deletion."""
        is_above = owners[order[is_first]] >= len(nodes)
        self.kinds = (1 + is_above).astype(np.int8) * is_last[is_first]

    def find(self, nodes: Integers, columns: Integers | int) -> Integers:
        """Each of these steps, or where it would be."""
        return np.asarray(self.keys.searchsorted(nodes * self.width + columns))

    def bounds(self, nodes: Integers) -> tuple[Integers, Integers]:
        return self.find(nodes, 0), self.find(nodes + 1, 0)

    def sums(self, values: Floats | Booleans, nodes: Integers, *bounds: Integers) -> Floats:
        """Of the steps' values from a start to a stop, as far as these are on the branch."""
        totals, limits = np.append(0.0, values.cumsum(dtype=float)), self.bounds(nodes)
        start, stop = (each.clip(*limits) for each in bounds)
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
    """`events` are in the order of their nodes."""

    def __init__(self, history: Rows, events: Sequence[Event]) -> None:
        self.tree, self.cells = tree, cells = history.tree, history.cells
        self.lengths, self.parents = np.array(branch_lengths(tree)), np.array(tree.parents, np.intp)
        self.is_leaf = np.array([not own for own in tree.children])
        self.residues, self.distances = nearest_residues(cells, self.parents, self.lengths)
        """By cell: its witness's number among the leaves' residues, and how far that is."""
        fields = [(history.nodes[e.node], e.first, e.length) for e in events]
        self.events: Integers = np.array(fields, np.intp).reshape(-1, 3)
        """Each one's node, first column and length."""

    def parts(self) -> Iterator[range]:
        """Runs of nodes, so that the work on each fits a cache."""
        marks = np.arange(0, len(self.cells.letters), _CELLS_A_PART)[1:]
        bounds = np.unique([0, *self.cells.starts.searchsorted(marks), len(self.tree)]).tolist()
        return (range(start, stop) for start, stop in pairwise(bounds))

    def ancestral(self, part: range) -> Integers:
        """The cells of its ancestors."""
        nodes = np.flatnonzero(~self.is_leaf[part.start : part.stop]) + part.start
        return cells_of(self.cells, nodes)[0]

    def verdicts(self, others: Iterable[tuple[Sequence[Integers], int]]) -> Verdicts:
        """The mean over other histories: for each node the columns of its residues, and a width."""
        whole = range(len(self.tree))
        branches, ancestral = Branches(self, whole), self.ancestral(whole)
        owners, witnesses = self.cells.owners[ancestral], self.residues[ancestral]
        totals, count = [np.zeros(1)] * len(Verdicts._fields), 0
        for rows, width in others:
            leaves = np.concatenate([rows[n] for n in self.tree.leaves], dtype=np.intp)
            # A residue that reached no leaf could be in no reconstruction.
            letters = np.where(np.bincount(leaves, minlength=width), 0, GAP).astype(np.uint8)
            other = Cells.of([(own, letters[own]) for own in rows], width)
            found = *branches.verdicts(other, leaves), other.find(owners, leaves[witnesses]) >= 0
            totals, count = (
                [total + own for total, own in zip(totals, found, strict=True)],
                count + 1,
            )
        return Verdicts(*(total / count for total in totals))


class Branches:
    """The `events` of some nodes, among the steps of their branches."""

    def __init__(self, witnesses: Witnesses, part: range) -> None:
        self._witnesses = witnesses
        self.events = slice(*witnesses.events[:, 0].searchsorted([part.start, part.stop]))
        self.nodes, firsts, self.sizes = witnesses.events[self.events].T
        self.steps = Steps(witnesses.cells, witnesses.parents, np.unique(self.nodes))
        self.firsts = self.steps.find(self.nodes, firsts)
        self.kinds = self.steps.kinds[self.firsts]
        self.offsets = self.sizes.cumsum() - self.sizes
        places = np.arange(self.sizes.sum()) + (self.firsts - self.offsets).repeat(self.sizes)
        self.changed = self.steps.lower[places]
        """The cells of each event in turn, from its offset."""

    def verdicts(self, other: Cells, leaves: Integers) -> tuple[Booleans, Booleans]:
        """`leaves` are the other history's columns for the leaves' residues."""
        nodes, kinds = self.nodes, self.kinds
        steps = Steps(other, self._witnesses.parents, np.unique(nodes))
        if not len(steps.keys):
            return (none := np.zeros(len(nodes), bool)), none
        owners, columns = nodes.repeat(self.sizes), leaves[self._witnesses.residues[self.changed]]
        places = steps.find(owners, columns)
        start = np.minimum.reduceat(places, self.offsets)
        stop = np.maximum.reduceat(places, self.offsets) + 1
        is_there = steps.keys.take(places, mode="clip") == owners * other.width + columns

        def alike(margin: int) -> Floats:
            bounds = start - margin, stop + margin
            sums = (steps.sums(steps.kinds == k, nodes, *bounds) for k in (INSERTION, DELETION))
            return np.where(kinds == INSERTION, *sums)

        exact = np.logical_and.reduceat(is_there, self.offsets) & (stop - start == self.sizes)
        exact &= (alike(0) == self.sizes) & (alike(1) == self.sizes)
        return exact, alike(NEARBY) > 0
