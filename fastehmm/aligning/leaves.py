"""A family's residues on a tree, to be laid out in any columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Integers
from ..errors import InputError
from ..history._cells import Cells
from ..history.lettering import TokenRows, lettered
from ..history.observed import Observed
from ..history.spelling import MISSING, STOP, Spelling
from ..models.alphabets import PROTEIN, Alphabet
from ..models.codons import Codons
from ..models.lengths import least_resolved
from ..trees.joining import fewest_in_a_column
from .working_tree import working_tree

type Columns = Mapping[str, Integers]
"""An alignment: by a leaf's key, the column of each of its residues."""


def width_of(rows: Iterable[Integers]) -> int:
    return max(int(own.max(initial=-1)) for own in rows) + 1


def occupancy_of(columns: Columns) -> Integers:
    """Each column's number of residues."""
    held = np.zeros(width_of(columns.values()), np.intp)
    for own in columns.values():
        held[own] += 1
    return held


class Leaves(NamedTuple):
    tree: Tree
    spelling: Spelling
    letters: Mapping[int, Bytes]

    @classmethod
    def of(cls, tree: Tree, alphabet: Alphabet, sequences: TokenRows) -> Leaves:
        spelling, texts = lettered(tree, alphabet, sequences, aligned=False)
        stop = "" if spelling.is_plain else chr(STOP)
        letters = {
            n: np.frombuffer(text.rstrip(stop).encode("latin-1", "replace"), np.uint8)
            for n, text in texts.items()
        }
        return cls(tree, spelling, letters).checked()

    def checked(self) -> Leaves:
        for n in self.letters.keys() - set(self.tree.leaves):
            raise InputError(
                f"{self.tree.names[n]!r} is an inner node, and align takes sequences at leaves "
                "only: remove its record, or hang it from that node as a leaf"
            )
        if not self.residues:
            raise InputError("every sequence is empty, so there is nothing to align")
        return self

    @property
    def alphabet(self) -> Alphabet:
        return self.spelling.alphabet

    def codes(self, n: int) -> Integers:
        """Each residue's row of the alphabet's profiles."""
        return self.spelling.codes[self.letters[n]].astype(np.int16)

    def for_pairs(self) -> Leaves:
        """As the pairs' evidence takes them: genes are translated, residue for residue."""
        if not isinstance(self.alphabet, Codons):
            return self
        letters = {n: self.spelling.translation[own] for n, own in self.letters.items()}
        return Leaves(self.tree, Spelling.of(PROTEIN), letters)

    @property
    def residues(self) -> int:
        return sum(map(len, self.letters.values()))

    @property
    def mean_length(self) -> float:
        return self.residues / len(self.letters)

    def key(self, n: int) -> str:
        """What a leaf is known by on any tree."""
        return str(self.tree.names[n])

    def in_order(self) -> list[int]:
        """Ties are broken by order, which must not be the records'."""
        return sorted(self.letters, key=lambda n: (self.letters[n].tobytes().upper(), self.key(n)))

    def on(self, tree: Tree) -> Leaves:
        by_key = {self.key(n): own for n, own in self.letters.items()}
        return Leaves(tree, self.spelling, {n: by_key[str(tree.names[n])] for n in tree.leaves})

    def aligned(self, columns: Columns) -> Observed:
        by_node = {n: columns[self.key(n)] for n in self.letters}
        return self.observed(by_node, width_of(columns.values()))

    def symbols_in(self, columns: Columns, order: Sequence[int]) -> Bytes:
        """As `tree_from_alignment` takes them."""
        is_kept, size = occupancy_of(columns) >= fewest_in_a_column(len(order)), len(self.alphabet)
        places = np.where(is_kept, is_kept.cumsum() - 1, -1)
        rows = np.full((len(order), np.count_nonzero(is_kept) + 1), size, np.uint8)
        for row, n in zip(rows, order, strict=True):
            row[places[columns[self.key(n)]]] = self.spelling.indices[self.letters[n]]
        return rows[:, :-1]

    def on_working_tree(self) -> tuple[Leaves, dict[int, int]]:
        """And where each of this tree's nodes is in that one."""
        tree, places = working_tree(self.tree, least_resolved(self.mean_length))
        letters = {places[n]: own for n, own in self.letters.items()}
        return Leaves(tree, self.spelling, letters), places

    def observed(
        self,
        columns: Mapping[int, Integers],
        width: int,
        elsewhere_open: bool = False,
    ) -> Observed:
        """Nodes that are not in `columns` are left open. Ancestors that are have gaps in their
        other columns, unless `elsewhere_open`.
        """
        nodes, nowhere = range(len(self.tree)), np.empty(0, np.int32)
        rows = [
            (own, self.letters[n] if n in self.letters else np.full(len(own), MISSING, np.uint8))
            for n in nodes
            for own in [columns.get(n, nowhere)]
        ]
        has_row = [n in (self.letters if elsewhere_open else columns) for n in nodes]
        return Observed(self.tree, self.spelling, Cells.of(rows, width), np.array(has_row))
