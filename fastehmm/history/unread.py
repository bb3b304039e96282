"""Long runs of a leaf's missing cells, summed in closed form.

In such a run the branch only matches or deletes, and soon forgets how it began: with A its weights
among those states, A^k tends to ρ^k · right · left. One more state, U, stands for all the ways
through, so that many fragments do not multiply the states of the search.
"""

import numpy as np

from ..ehmm.arrays import Bytes, Floats, Integers, log_of
from .branches import MOST_STATES, NO_WEIGHT, Terms
from .observed import LIKELY, OPEN, PRESENT, UNREAD, Observed

_SQUARINGS = 24


class Unread:
    """Marks, in a screened `status`, the runs that are long enough for a relative `error`.

    `leaves` have such runs. If there are any, `types` and the extended weights end with U.
    """

    def __init__(self, observed: Observed, status: Bytes, terms: Terms, error: float) -> None:
        self.types: Bytes = terms.types
        self.leaves: Integers = np.empty(0, np.intp)
        if not (error and observed.incomplete_leaves) or self.types.shape[1] == MOST_STATES:
            return
        self.leaves = np.array(observed.incomplete_leaves)
        self._reads = np.isin(terms.types[self.leaves], list(b"MD"))
        lengths = self._shortest_runs(np.exp(terms.logs[self.leaves]), error)
        is_marked = [
            _mark(observed.status[n], status[n], status[observed.parents[n]], length)
            for n, length in zip(self.leaves, lengths, strict=True)
        ]
        self.leaves, self._reads = self.leaves[is_marked], self._reads[is_marked]
        if len(self.leaves):
            self.types = np.pad(self.types, ((0, 0), (0, 1)), constant_values=ord("U"))

    def _shortest_runs(self, weights: Floats, error: float) -> Floats:
        """Infinite for a branch that never forgets."""
        reads = self._reads
        second, first = np.sort(abs(np.linalg.eigvals(self._among_reads(weights))))[:, -2:].T
        with np.errstate(all="ignore"):
            _, right, left = self._steady_state(weights)
            rarest = np.where(reads[:, :, None] & reads[:, None], right @ left, 1).min(axis=(1, 2))
            lengths = 1 + np.log(error * rarest) / np.log(second / first)
        return np.asarray(np.where(lengths >= 1, lengths, np.inf))

    def _among_reads(self, weights: Floats) -> Floats:
        return weights * self._reads[:, :, None] * self._reads[:, None]

    def _steady_state(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """ρ, a column `right` and a row `left`. The row sums to 1, and their product is 1."""
        power = among = self._among_reads(weights)
        for _ in range(_SQUARINGS):
            power = power @ power
            power /= power.max(axis=(1, 2), keepdims=True)
        right, left = power.sum(axis=2, keepdims=True), power.sum(axis=1, keepdims=True)
        left /= left.sum(axis=2, keepdims=True)
        right /= left @ right
        return left @ among @ right, right, left

    def extended(self, logs: Floats) -> Floats:
        if not len(self.leaves):
            return logs
        weights = np.exp(logs[self.leaves])
        rho, right, left = self._steady_state(weights)
        whole = np.pad(logs, ((0, 0), (0, 1), (0, 1)), constant_values=NO_WEIGHT)
        block = np.block([[weights, weights @ right], [left @ weights, rho]])
        whole[self.leaves] = log_of(block).clip(NO_WEIGHT)
        return whole

    def shared_out(self, counts: Floats, logs: Floats) -> Floats:
        """Derivatives by `logs`, from those by `extended(logs)`."""
        if not len(self.leaves):
            return counts
        weights, own = np.exp(logs[self.leaves]), counts[self.leaves]
        rho, right, left = self._steady_state(weights)
        entering = own[:, :-1, -1:] / (weights @ right).clip(1e-300)
        leaving = own[:, -1:, :-1] / (left @ weights).clip(1e-300)
        # A change dA moves ρ by left·dA·right, right by T·dA·right, and left by left·dA·T.
        steady = right @ left
        shifted = rho * np.eye(logs.shape[1]) - self._among_reads(weights) + steady
        transient = np.linalg.inv(shifted) - steady  # T
        within = own[:, -1:, -1:] / rho * steady
        within += right @ entering.mT @ weights @ transient
        within += transient @ weights @ leaving.mT @ left
        slopes = entering @ right.mT + left.mT @ leaving + self._among_reads(within.mT)
        shared = counts[:, :-1, :-1].copy()
        shared[self.leaves] += weights * slopes
        return shared


def _mark(given: Bytes, row: Bytes, above: Bytes, shortest: float) -> bool:
    """A run's length is the number of the parent's likely residues in it."""
    cells = np.flatnonzero(row | above)
    is_missing = given[cells] == OPEN
    runs = np.cumsum(~is_missing)
    lengths = np.bincount(runs, is_missing & (above[cells] & (PRESENT | LIKELY) > 0))
    chosen = cells[is_missing & (lengths[runs] > shortest)]
    row[chosen] = above[chosen] | UNREAD
    return len(chosen) > 0
