"""A family's residues on a tree, to be laid out in any columns."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Integers
from ..errors import InputError
from ..history._cells import Cells
from ..history.observed import Observed
from ..history.rows import MISSING
from ..models.alphabets import Alphabet
from ..models.lengths import least_resolved
from .working_tree import working_tree

type Columns = Mapping[str, Integers]
"""An alignment: by a leaf's key, the column of each of its residues."""


def width_of(rows: Iterable[Integers]) -> int:
    return max(int(own.max(initial=-1)) for own in rows) + 1


class Leaves(NamedTuple):
    tree: Tree
    alphabet: Alphabet
    letters: Mapping[int, Bytes]

    @classmethod
    def of(cls, tree: Tree, alphabet: Alphabet, sequences: Mapping[int, str]) -> Leaves:
        for n in sequences.keys() - set(tree.leaves):
            raise InputError(
                f"{tree.names[n]!r} is an inner node, and align takes sequences at leaves only: "
                "remove its record, or hang it from that node as a leaf"
            )
        if not any(sequences.values()):
            raise InputError("every sequence is empty, so there is nothing to align")
        letters = {
            n: np.frombuffer(text.encode("ascii", "replace"), np.uint8)
            for n, text in sequences.items()
        }
        return cls(tree, alphabet, letters)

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
        return Leaves(tree, self.alphabet, {n: by_key[str(tree.names[n])] for n in tree.leaves})

    def aligned(self, columns: Columns) -> Observed:
        by_node = {n: columns[self.key(n)] for n in self.letters}
        return self.observed(by_node, width_of(columns.values()))

    def on_working_tree(self) -> tuple[Leaves, dict[int, int]]:
        """And where each of this tree's nodes is in that one."""
        tree, places = working_tree(self.tree, least_resolved(self.mean_length))
        letters = {places[n]: own for n, own in self.letters.items()}
        return Leaves(tree, self.alphabet, letters), places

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
        return Observed(self.tree, self.alphabet, Cells.of(rows, width), np.array(has_row))
