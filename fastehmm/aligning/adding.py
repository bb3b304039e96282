"""New sequences join a history: each goes on its nearest branch, aligned to the nodes there."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Floats, Integers
from ..errors import TooLargeError
from ..history.rows import Rows
from ..models.substitution import SubstitutionModel
from ..system.progress import Progress
from ..trees.placing import Placer
from .large.clades import Clade, merged
from .large.profiles import Comparer
from .large.scaffold import NOWHERE, Places, Scaffold
from .leaves import Leaves

_ROWS_OF_THE_SCAFFOLD = 500
_ON_THE_SCAFFOLD = 0.9  # the chance of a column that is in the history already
_MOST_COMPARISONS = 1e12  # of residues, which is some minutes


class Row(NamedTuple):
    columns: Integers
    """Their numbers: the history's own, and then those that are added."""
    codes: Integers
    """As the pairs' evidence takes them."""


class Added(NamedTuple):
    tree: Tree
    columns: Integers
    """By number."""
    rows: dict[str, tuple[Integers, Floats]]
    """For each new sequence: the numbers of its residues' columns, and their reliabilities."""


def added(history: Rows, new: Leaves, substitution: SubstitutionModel, progress: Progress) -> Added:
    """The history's columns, and the branches of its tree, stay as they are."""
    nodes, size = range(len(history)), len(new.alphabet)
    old = Leaves(history.tree, history.spelling, {n: history.cells.row(n)[1] for n in nodes})
    growing = _Growing(history, old.for_pairs())
    work = len(new.letters) * (len(nodes) + len(new.letters)) * growing.span
    if work > _MOST_COMPARISONS:
        raise TooLargeError(
            f"Placing {len(new.letters):,} sequences compares {work:.1e} residues, and the limit "
            f"is {_MOST_COMPARISONS:.0e}. Align the whole family afresh."
        )

    def symbols(places: Integers, own: Integers) -> Bytes:
        row = np.full(growing.span + 1, size, np.uint8)
        row[places] = own
        return row[:NOWHERE]

    known = (history.cells.row(n) for n in nodes)
    rows = (symbols(growing.places[at], history.spelling.indices[own]) for at, own in known)
    placer = Placer(history.tree, rows, history.cells.sizes, substitution, len(new.letters))
    seen, found = new.for_pairs(), {}
    # The longest go first, so that a fragment can join its source.
    order = sorted(new.in_order(), key=lambda n: -len(new.letters[n]))
    for n in order:
        (places,) = growing.scaffold.places([codes := seen.codes(n)])
        own = symbols(places.columns, new.spelling.indices[new.letters[n]])
        branch = placer.place(own, len(codes), new.key(n))
        found[new.key(n)] = growing.join(codes, places, branch.neighbours, branch.distance)
        growing.rows += growing.row(branch.nearer), Row(found[new.key(n)][0], codes)
        progress(len(found) / len(order))
    return Added(placer.tree(), growing.ranks, found)


class _Growing:
    """The rows of all nodes, numbered as a `Placer` does."""

    def __init__(self, history: Rows, seen: Leaves) -> None:
        self._history, self._seen, self._comparer = history, seen, Comparer(seen.alphabet)
        self.rows: list[Row] = []
        leaves = history.tree.leaves
        some = list(map(self.row, leaves[:: len(leaves) // _ROWS_OF_THE_SCAFFOLD + 1]))
        columns, codes = zip(*some, strict=True)
        family = self._comparer.of_rows(codes, columns, np.ones(len(some)))
        self.scaffold = Scaffold(self._comparer, family)
        self.span = len(self.scaffold.columns)
        self.ranks: Integers = np.arange(history.width)
        self.places = np.full(history.width, NOWHERE, np.int32)
        self.places[self.scaffold.columns] = range(self.span)

    def row(self, n: int) -> Row:
        if n >= len(self._history):
            return self.rows[n - len(self._history)]
        columns, letters = self._history.cells.row(n)
        is_residue = self._history.spelling.is_residue[letters]
        return Row(columns[is_residue], self._seen.codes(n)[is_residue])

    def join(
        self, codes: Integers, places: Places, neighbours: Mapping[int, float], distance: float
    ) -> tuple[Integers, Floats]:
        """Aligns a sequence to some nodes, which have these weights."""
        columns, clade = self._clade(neighbours)
        own = Clade(self._comparer.alone(codes), places, 1.0)
        ((_, merge),) = merged(self._comparer, [(clade, own, distance)])
        (theirs, side), numbers = merge.sides, np.full(len(merge.is_kept), -1)
        numbers[theirs] = columns
        # A new column goes right after the last old one before it.
        is_new = numbers < 0
        after = np.maximum.accumulate(np.where(is_new, -1, self.ranks.take(numbers, mode="clip")))[
            is_new
        ]
        numbers[is_new] = len(self.ranks) + np.arange(len(after))
        self.ranks = np.concatenate(
            [self.ranks + after.searchsorted(self.ranks), after + 1 + np.arange(len(after))]
        )
        self.places = np.pad(self.places, (0, len(after)), constant_values=NOWHERE)
        return numbers[side], merge.chances[side].astype(float)

    def _clade(self, weights: Mapping[int, float]) -> tuple[Integers, Clade]:
        rows = list(map(self.row, weights))
        columns = np.unique(np.concatenate([row.columns for row in rows]))
        ranks = self.ranks[columns := columns[self.ranks[columns].argsort()]]
        at = [ranks.searchsorted(self.ranks[row.columns]) for row in rows]
        shares = np.array(list(weights.values()))
        profile = self._comparer.of_rows([row.codes for row in rows], at, shares)
        chances = _ON_THE_SCAFFOLD * profile.counts.sum(axis=1) / shares.sum()
        places = Places(self.places[columns], chances.astype(np.float32))
        return columns, Clade(profile, places, float(shares.sum()))
