"""New leaves on a tree whose every node has a sequence. The tree is otherwise left as it is."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Floats, Integers
from ..models.lengths import branch_lengths, least_resolved
from ..models.substitution import SubstitutionModel
from ._mismatches import mismatches
from .distances import distances_for

_NEAREST = 16  # nodes, whose branches are tried
_UNSEEN = 0.1  # the share of a sequence that must be compared, or the rest is taken to differ
_OTHERS = 0.25  # the weight of the other nodes there, beside 1 for each end of the branch


class Branch(NamedTuple):
    """Where a leaf was placed."""

    neighbours: dict[int, float]
    """The nodes that were there, and a weight for each."""
    nearer: int
    """The end that the new fork takes its sequence from."""
    distance: float


class Placer:
    """`rows` hold symbols, and their number for none. `sizes` count all of a node's residues.

    A new fork and its leaf get the next two numbers. There is room for `more` leaves.
    """

    def __init__(
        self,
        tree: Tree,
        rows: Iterable[Bytes],
        sizes: Integers,
        substitution: SubstitutionModel,
        more: int,
    ) -> None:
        self._sizes: list[int] = sizes.tolist()
        self._substitution, self._size = substitution, len(substitution.alphabet)
        self._parents, self._names = list(tree.parents), list(tree.names)
        self._lengths, self._children = list(branch_lengths(tree)), list(map(list, tree.children))
        self._root, rows = 0, iter(rows)
        first = next(rows)
        self._rows = np.empty((len(tree) + 2 * more, len(first)), np.uint8)
        for n, row in enumerate(chain([first], rows)):
            self._rows[n] = row

    def place(self, row: Bytes, size: int, name: str) -> Branch:
        """On the branch from which its own would be shortest. In a tie, like sizes go together."""
        count, residues = len(self._parents), int(np.count_nonzero(row < self._size))
        distances = self._distances(self._rows[:count], row, _UNSEEN * residues)
        nearest = np.argpartition(distances, min(_NEAREST, count - 1))[: _NEAREST + 1].tolist()
        options = []
        for n in {k for near in nearest for k in (near, *self._children[near])} - {self._root}:
            own, parent = np.where(row < self._size, self._rows[n], row), self._parents[n]
            (between,) = self._distances(self._rows[parent, None], own, 0)
            below, above = distances[[n, parent]]
            length = np.clip((below + above - between) / 2, 0, min(below, above))
            share = np.clip((below - length) / between, 0, 1) if between else 0.5
            options.append((length, below, abs(self._sizes[n] - size), n, share))
        length, _, _, n, share = min(options, default=(distances[0] / 2, 0, 0, self._root, 0))
        shortest = least_resolved(residues)
        branch = self._attach(row, name, n, float(share), max(float(length), shortest), shortest)
        self._sizes += self._sizes[branch.nearer], size
        return branch

    def _distances(self, rows: Bytes, row: Bytes, fewest: float) -> Floats:
        unequal, compared = mismatches(rows, row, self._size)
        unseen = (max(fewest, 1) - compared).clip(0)
        return distances_for((unequal + unseen) / (compared + unseen), self._substitution)

    def _attach(
        self, row: Bytes, name: str, n: int, share: float, length: float, shortest: float
    ) -> Branch:
        """The fork is at this share of the way up n's branch. A lone leaf has none to share."""
        fork, parent = len(self._parents), self._parents[n]
        if parent < 0:
            neighbours, nearer, self._root, below, above = {n: 1.0}, n, fork, length, 0.0
        else:
            others = [*self._children[n][:2], *self._children[parent][:3]]
            neighbours = dict.fromkeys(others, _OTHERS) | {n: 1.0, parent: 1.0}
            nearer, whole = n if share < 0.5 else parent, self._lengths[n]
            margin = min(shortest, whole / 2)
            above = whole - (below := min(max(share * whole, margin), whole - margin))
            self._children[parent][self._children[parent].index(n)] = fork
        self._parents[n], self._lengths[n] = fork, below
        self._parents += parent, fork
        self._lengths += above, length
        self._names += None, name
        self._children += [n, fork + 1], []
        self._rows[fork], self._rows[fork + 1] = self._rows[nearer], row
        return Branch(neighbours, nearer, length)

    def tree(self) -> Tree:
        order, pending = [], [self._root]
        while pending:
            order.append(n := pending.pop())
            pending += self._children[n][::-1]
        place = {n: k for k, n in enumerate(order)}
        return Tree(
            [place.get(self._parents[n], -1) for n in order],
            [None, *(self._lengths[n] for n in order[1:])],
            [self._names[n] for n in order],
        )
