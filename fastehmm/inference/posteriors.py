"""Posterior probabilities of columns and residue pairs, and the most accurate alignment."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import overload

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Floats, Integers, Sparse
from ..errors import EHMMError, InputError, brief
from ..models.alphabets import Alphabet
from .accuracy import Pairs, best_moves
from .alignment import Alignment, spelt
from .observations import Observation, find_node


@dataclass(frozen=True, eq=False, repr=False)
class Posteriors:
    """Each column of the observed sequences whose probability is above `threshold`.

    Column i ends `cells[i, k]` residues into the sequence at `nodes[k]`, and holds the last of
    those if bit k of `moves[i]` is set.
    """

    log_likelihood: float
    log_backward: float
    """The same total, by the backward sweep."""
    nodes: tuple[int, ...]
    cells: Integers
    moves: Integers
    probabilities: Floats
    threshold: float
    _ehmm: EHMM
    _alphabet: Alphabet
    _observations: Mapping[int, Observation]
    _possible_moves: Sequence[int]

    @cached_property
    def _lengths(self) -> list[int]:
        return [len(self._observations[node].profile) for node in self.nodes]

    def pairs(self, first: int | str, second: int | str) -> Sparse:
        """The probability that residue i of one sequence shares a column with j of another."""
        from scipy.sparse import csr_array

        d, e = self._axis(first), self._axis(second)
        i, j, probabilities = pairs_in(self, d, e)
        return csr_array((probabilities, (i, j)), shape=(self._lengths[d], self._lengths[e]))

    def _axis(self, key: int | str) -> int:
        node = find_node(self._ehmm, key)
        if node not in self.nodes:
            raise InputError(f"{brief(key)} is not an observed node of the lattice")
        return self.nodes.index(node)

    def alignment(self) -> Alignment:
        """The observed sequences, aligned to pair the most residues rightly on average."""
        if not self.nodes:
            return Alignment(self._ehmm, {})
        axes = itertools.combinations(range(len(self.nodes)), 2)
        pairs = {(d, e): pairs_in(self, d, e) for d, e in axes}
        moves = best_moves(self._lengths, pairs, self._possible_moves, self.cells)
        rows = {
            node: (moves >> d & 1 > 0, spelt(self._observations[node], self._alphabet))
            for d, node in enumerate(self.nodes)
        }
        return Alignment(self._ehmm, dict(sorted(rows.items())))

    def __repr__(self) -> str:
        return (
            f"<Posteriors of {len(self.moves):,} columns, log likelihood {self.log_likelihood:.6f}>"
        )


class PairPosteriors(Sequence["Sparse"]):
    """For each pair, a sparse array: the probability that residue i of x is matched to j of y."""

    def __init__(self, log_likelihoods: Floats, entries: list[Pairs], shapes: Integers) -> None:
        self.log_likelihoods, self.entries, self._shapes = log_likelihoods, entries, shapes

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, k: int) -> Sparse: ...
    @overload
    def __getitem__(self, k: slice) -> PairPosteriors: ...
    def __getitem__(self, k: int | slice) -> Sparse | PairPosteriors:
        from scipy.sparse import csr_array

        if isinstance(k, slice):
            return PairPosteriors(self.log_likelihoods[k], self.entries[k], self._shapes[k])
        (i, j, probabilities), (rows, columns) = self.entries[k], self._shapes[k].tolist()
        pointers = i.searchsorted(np.arange(rows + 1)).astype(np.int32)
        return csr_array((probabilities, j, pointers), shape=(rows, columns))

    def __repr__(self) -> str:
        return f"<PairPosteriors of {len(self):,} pairs>"


def checked_threshold(threshold: object) -> float:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) < 1:
        raise EHMMError(f"threshold must be a number from 0 to below 1, not {brief(threshold)}")
    return float(threshold)


def pairs_in(posteriors: Posteriors, d: int, e: int) -> Pairs:
    """The residues of sequences d and e in each column that has both, and its probability."""
    cells, moves = posteriors.cells, posteriors.moves
    both = np.flatnonzero(moves >> d & moves >> e & 1)
    return Pairs(cells[both, d] - 1, cells[both, e] - 1, posteriors.probabilities[both])


def matches_in(posteriors: Posteriors) -> Pairs:
    """Those of two sequences, in order."""
    i, j, probabilities = pairs_in(posteriors, 0, 1)
    order = np.lexsort((j, i))
    return Pairs(i[order], j[order], probabilities[order])
