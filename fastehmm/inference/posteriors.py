"""Posterior probabilities of columns and residue pairs, and the most accurate alignment."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Floats, Integers, Sparse, summed_by
from ..errors import InputError, ModelError
from ..models.alphabets import Alphabet
from ..system.limits import require_memory
from ._accuracy import best_moves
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
        i, j, probabilities = self._pairs(d, e)
        return csr_array((probabilities, (i, j)), shape=(self._lengths[d], self._lengths[e]))

    def _axis(self, key: int | str) -> int:
        node = find_node(self._ehmm, key)
        if node not in self.nodes:
            raise InputError(f"{key!r} is not an observed node of the lattice")
        return self.nodes.index(node)

    def _pairs(self, d: int, e: int) -> tuple[Integers, Integers, Floats]:
        both = np.flatnonzero(self.moves >> d & self.moves >> e & 1)
        return self.cells[both, d] - 1, self.cells[both, e] - 1, self.probabilities[both]

    def alignment(self) -> Alignment:
        """The observed sequences, aligned to pair the most residues rightly on average."""
        if not self.nodes:
            return Alignment(self._ehmm, {})
        tables = self._gain_tables()
        for limits in self._regions():
            cells = int((np.diff(limits, axis=2)[..., 0] + 1).prod(axis=1).sum())
            require_memory(cells, "The most accurate alignment", "Use a band")
            path = best_moves(limits, np.array(self._possible_moves, np.intp), *tables)
            if path is not None:
                break
        else:
            raise ModelError("the model's columns make no alignment of these sequences")
        moves = np.array(path[::-1], np.intp)
        rows = {
            node: (moves >> d & 1 > 0, spelt(self._observations[node], self._alphabet))
            for d, node in enumerate(self.nodes)
        }
        return Alignment(self._ehmm, dict(sorted(rows.items())))

    def _gain_tables(self) -> tuple[Integers, Integers, Floats, Integers, Integers, Floats]:
        """As `best_moves` takes them."""
        lengths = self._lengths
        starts = np.zeros((len(lengths),) * 2, np.intp)
        dense, sparse = [np.zeros(1)], [(np.empty(0, np.intp), np.empty(0))]
        stride = sum(lengths) + 1
        for d, e in itertools.combinations(range(len(lengths)), 2):
            starts[d, e] = sum(map(len, dense))
            i, j, probabilities = self._pairs(d, e)
            if d == 0:
                dense.append(np.zeros(lengths[e]))
                sparse.append(((i + np.intp(1)) * stride + starts[d, e] + j, probabilities))
            else:
                flat = i.astype(np.intp) * lengths[e] + j
                dense.append(summed_by(flat, probabilities, lengths[d] * lengths[e]))
        keys, inverse = np.unique(np.concatenate([k for k, _ in sparse]), return_inverse=True)
        pairs = summed_by(inverse, np.concatenate([p for _, p in sparse]), len(keys))
        row_starts = np.searchsorted(keys, np.arange(lengths[0] + 2) * stride)
        return row_starts, keys % stride, pairs, starts, np.array(lengths), np.concatenate(dense)

    def _regions(self) -> Iterator[Integers]:
        """Limits that hold every column with a gain, in one piece; then the whole lattice."""
        first, *others = self._lengths
        limits = np.empty((first + 1, len(others), 2), np.intp)
        for d, length in enumerate(others):
            low, high = np.full(first + 2, length), np.zeros(first + 1, np.intp)
            np.minimum.at(low, self.cells[:, 0], self.cells[:, d + 1].astype(np.intp))
            np.maximum.at(high, self.cells[:, 0], self.cells[:, d + 1].astype(np.intp))
            low = (np.minimum.accumulate(low[::-1])[::-1][:-1] - 1).clip(0)
            high = np.maximum.accumulate(high)
            low[0], high[-1] = 0, length
            limits[:, d, 0], limits[:, d, 1] = low, np.maximum(high, [*low[1:], length])
        yield limits
        limits[..., 0], limits[..., 1] = 0, others
        yield limits

    def __repr__(self) -> str:
        return (
            f"<Posteriors of {len(self.moves):,} columns, log likelihood {self.log_likelihood:.6f}>"
        )
