"""The posteriors of some pairs of sequences, and what they imply by way of third sequences."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...inference.accuracy import Pairs
from ...inference.model import Model
from ...system.limits import require_memory
from ...system.progress import Progress
from ...system.threads import ordered_map
from ..leaves import width_of
from ._support import Support

_LEAST_POSTERIOR, _LEAST_RELAYED, _LEAST_KEPT = 0.01, 0.03, 0.02
_SOFTENING = 0.7  # a power. The pair model is too sure of itself
_DIRECTNESS = 2.0  # a pair's own posterior is a route by way of each of its two sequences
_LEAST_TRUST = 0.01
_BYTES_A_RESIDUE = 100  # of a pair
_PAIRS_A_CALL = 512


type Draws = Sequence[Sequence[Integers]]
"""Alignments: each sequence's columns in each."""


class View(NamedTuple):
    """A pair model, each sequence's profile for it, and its share in the posteriors."""

    model: Model
    profiles: Sequence[Floats]
    share: float

    def posteriors(self, pairs: Sequence[list[int]], threads: int) -> list[Pairs]:
        families = [{0: self.profiles[a], 1: self.profiles[b]} for a, b in pairs]
        found = self.model.pair_posteriors(families, threshold=_LEAST_POSTERIOR, threads=threads)
        return found.entries


class Blend:
    def __init__(self, draws: Draws, share: float) -> None:
        # The draws end to end, as one alignment of each sequence's repeats.
        offsets = np.cumsum([0, *map(width_of, draws[:-1])])[:, None]
        self._columns = [(np.array(own) + offsets).ravel() for own in zip(*draws, strict=True)]
        self._draws, self._share = len(draws), share

    def into(self, entries: Pairs, a: int, b: int) -> Pairs:
        """The posteriors of two sequences, mixed with how often the draws pair their residues."""
        first, second = self._columns[a], self._columns[b]
        _, i, j = np.intersect1d(first, second, assume_unique=True, return_indices=True)
        rows, size = max(len(first) // self._draws, 1), max(len(second) // self._draws, 1)
        drawn = Pairs(i % rows, j % size, np.full(len(i), 1 / self._draws))
        return _mixed([entries, drawn], [1 - self._share, self._share])


def _mixed(parts: Sequence[Pairs], shares: Sequence[float]) -> Pairs:
    if len(parts) == 1:
        return parts[0]
    scaled = [(i, j, gains * share) for (i, j, gains), share in zip(parts, shares, strict=True)]
    i, j, sums = Pairs(*map(np.concatenate, zip(*scaled, strict=True))).summed()
    kept = sums > _LEAST_POSTERIOR / 2
    return Pairs(i[kept], j[kept], sums[kept])


class Evidence:
    """`direct` has each pair's posteriors, times its trust: how much of it is aligned for sure."""

    def __init__(
        self,
        views: Sequence[View],
        pairs: Integers,
        threads: int,
        progress: Progress | None,
        blend: Blend | None = None,
    ) -> None:
        self.sizes, self._threads = np.array(list(map(len, views[0].profiles))), threads
        residues = int(self.sizes[pairs].sum())
        work = f"Comparing {len(pairs):,} pairs of sequences"
        require_memory(_BYTES_A_RESIDUE * residues, work, "Lower --effort, or split the family")
        self._owners = np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes)
        self._starts = self.sizes.cumsum() - self.sizes
        # The longer goes first, and like pairs together, so that the lanes' blocks are full.
        pairs = np.take_along_axis(pairs, (-self.sizes[pairs]).argsort(axis=1, kind="stable"), 1)
        pairs = pairs[self.sizes[pairs[:, 0]].argsort(kind="stable")]
        self.trust = np.zeros((len(self.sizes),) * 2, np.float32)
        matches: list[tuple[Integers, Integers, np.typing.NDArray[np.float32]]] = []
        for some in batched(pairs.tolist(), _PAIRS_A_CALL, strict=False):
            found = zip(*(view.posteriors(some, threads) for view in views), strict=True)
            for (a, b), parts in zip(some, found, strict=True):
                entries = _mixed(parts, [view.share for view in views])
                i, j, posteriors = blend.into(entries, a, b) if blend else entries
                trust = np.square(posteriors).sum() / max(self.sizes[b], 1) + _LEAST_TRUST
                self.trust[a, b] = self.trust[b, a] = trust
                gains = (trust * posteriors**_SOFTENING).astype(np.float32)
                matches.append((i.astype(np.int32), j.astype(np.int32), gains))
            if progress:
                progress(len(matches) / len(pairs))
        self.direct = Support.of_pairs(matches, self._starts[pairs], int(self.sizes.sum()))

    def consistent(self, weights: Floats) -> Support:
        """Summed over the routes of one and two steps, and weighted by both sequences."""

        def rows(a: int) -> tuple[Integers, np.typing.NDArray[np.void]]:
            trust = self.trust[a]
            partners = np.flatnonzero(trust)
            routes = _DIRECTNESS * trust + (trust[partners, None] * self.trust[partners]).sum(
                axis=0
            )
            floors = np.where(trust > 0, _LEAST_KEPT * routes, np.inf)
            shares = (weights[a] * weights * len(weights) ** 2).astype(np.float32)
            first, faintest = int(self._starts[a]), trust * _LEAST_RELAYED**_SOFTENING
            stop = first + int(self.sizes[a])
            return self.direct.relayed(
                first, stop, self._owners, _DIRECTNESS, faintest, floors, shares
            )

        sizes, entries = zip(*ordered_map(rows, range(len(weights)), self._threads), strict=True)
        return Support(np.concatenate(sizes), np.concatenate(entries))

    def reliabilities(self, columns: Sequence[Integers]) -> list[Floats]:
        """For each residue, the mean posterior of its pairs in this alignment.

        Where no partner has a residue in its column, it is that of their having none.
        """
        found = self.direct.reliabilities(
            np.concatenate(columns), self._owners, self.trust, 1 / _SOFTENING
        )
        return np.split(found, self._starts[1:])
