"""A history: one pairwise path on every branch, and so an alignment with its ancestors."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Booleans, Floats, Integers
from ..models.emissions import Tables
from ._order import column_order
from .alignment import Alignment, spelt
from .observations import INPUT, Observation, find_node
from .pairwise import PairwisePath
from .pruning import Pruning, evidence_of


class History:
    """`paths[n]` is the M, D and I states on branch n, in order. Null columns are included."""

    def __init__(
        self,
        tables: Tables,
        observations: Mapping[int, Observation],
        paths: Sequence[Integers],
        states: Integers | None = None,
        viterbi_score: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._tables, self._observations, self._seed = tables, observations, seed
        self.paths = tuple(paths)
        self.states = states
        """The composite path from Start to End, as indices; `None` if some branches were fixed."""
        self.viterbi_score = viterbi_score
        """The log weight of the composite path, if this is the best one."""

    @cached_property
    def _pairwise(self) -> dict[int, PairwisePath]:
        return {n: PairwisePath(self._tables, n, path) for n, path in enumerate(self.paths)}

    @cached_property
    def _pruning(self) -> Pruning:
        return Pruning(self._tables, self._pairwise, evidence_of(self._observations))

    @cached_property
    def log_probability(self) -> float:
        """Of the sequences with this history, summed over residues and wait states."""
        transitions = sum(path.log_weight for path in self._pairwise.values())
        scales = sum(seen.log_scale for seen in self._observations.values())
        return transitions + self._pruning.log_total + scales

    @cached_property
    def columns(self) -> tuple[Integers, ...]:
        """For each branch, the column of each of its steps, in the composite's order."""
        paths = [path.types.astype("S1").view(np.uint8) for path in self._pairwise.values()]
        starts = np.cumsum([0, *map(len, paths)], dtype=np.intp)
        parents = np.array(self._tables.ehmm.tree.parents, np.intp)
        columns, _ = column_order(parents, np.concatenate(paths), starts)
        return tuple(np.split(columns.astype(np.intp), starts[1:-1]))

    @cached_property
    def present(self) -> Booleans:
        """Nodes x columns: where there is a residue."""
        present = np.zeros((len(self.paths), self._length()), bool)
        for n, path in self._pairwise.items():
            present[n, self.columns[n]] = path.types != "D"
        return present

    def _length(self) -> int:
        return max(int(columns.max(initial=-1)) for columns in self.columns) + 1

    def residue_posteriors(self, node: int | str) -> Floats:
        """Residues x symbols at one node, given this history."""
        index = find_node(self._tables.ehmm, node)
        return np.asarray(self._pruning.posteriors[index].sum(axis=1))

    def alignment(self) -> Alignment:
        """Every node's row. Ancestors get their likeliest residues or, in a sample, a draw."""
        if self._seed is None:
            weights = self._pruning.posteriors
        else:
            weights = self._pruning.draw(np.random.default_rng(self._seed))
        present = dict(enumerate(self.present))
        if INPUT in self._observations or len(weights[INPUT]):
            present[INPUT] = np.zeros(self._length(), bool)
            present[INPUT][self.columns[0]] = self._pairwise[0].types != "I"
        rows = {}
        for node in sorted(present):
            seen = self._observations.get(node)
            if seen is None or seen.tokens is None:
                seen = Observation(weights[node].sum(axis=1))
            rows[node] = present[node], spelt(seen, self._tables.alphabet)
        return Alignment(self._tables.ehmm, rows)

    def __repr__(self) -> str:
        return f"<History of {self._length():,} columns on {len(self.paths):,} branches>"
