"""A family's residues on a tree, to be laid out in any columns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Integers
from ..errors import InputError
from ..history.observed import ABSENT, OPEN, PRESENT, Observed
from ..history.rows import GAP, MISSING
from ..models.alphabets import Alphabet
from ..models.lengths import least_resolved
from .working_tree import working_tree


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

    def on_working_tree(self) -> tuple[Leaves, dict[int, int]]:
        """And where each of this tree's nodes is in that one."""
        tree, places = working_tree(self.tree, least_resolved(self.mean_length))
        letters = {places[n]: own for n, own in self.letters.items()}
        return Leaves(tree, self.alphabet, letters), places

    def observed(
        self,
        columns: Mapping[int, Integers],
        width: int,
        elsewhere: int = ABSENT,
    ) -> Observed:
        """Nodes that are not in `columns` are left open. Ancestors that are, are `elsewhere`
        in their other columns.
        """
        shape = Observed.checked_shape(len(self.tree), width)
        letters, status = np.full(shape, MISSING, np.uint8), np.full(shape, OPEN, np.uint8)
        for n, own in columns.items():
            status[n] = ABSENT if n in self.letters else elsewhere
            status[n, own] = PRESENT
            if n in self.letters:
                letters[n] = GAP
                letters[n, own] = self.letters[n]
        return Observed(self.tree, self.alphabet, letters, status)
