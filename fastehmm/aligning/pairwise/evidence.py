"""The posteriors of some pairs of sequences, and what they imply by way of third sequences."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ...inference.model import Model
from ...system.threads import ordered_map
from ._support import Support

_LEAST_POSTERIOR, _LEAST_RELAYED, _LEAST_KEPT = 0.01, 0.03, 0.02
_SOFTENING = 0.7  # a power. The pair model is too sure of itself
_DIRECTNESS = 2.0  # a pair's own posterior is a route by way of each of its two sequences
_LEAST_TRUST = 0.01
_PAIRS_A_CALL = 1024


class Evidence:
    """`direct` has each pair's posteriors, times its trust: how much of it is aligned for sure."""

    def __init__(
        self, model: Model, profiles: Sequence[Floats], pairs: Integers, threads: int
    ) -> None:
        self.sizes, self._threads = np.array(list(map(len, profiles))), threads
        self._starts = self.sizes.cumsum() - self.sizes
        # The longer goes first, and like pairs together, so that the lanes' blocks are full.
        pairs = np.take_along_axis(pairs, (-self.sizes[pairs]).argsort(axis=1, kind="stable"), 1)
        pairs = pairs[self.sizes[pairs[:, 0]].argsort(kind="stable")]
        self.trust, matches = np.zeros((len(profiles),) * 2, np.float32), []
        for some in batched(pairs.tolist(), _PAIRS_A_CALL, strict=False):
            families = [{0: profiles[a], 1: profiles[b]} for a, b in some]
            found = model.pair_posteriors(families, threshold=_LEAST_POSTERIOR, threads=threads)
            for (a, b), (i, j, posteriors) in zip(some, found.entries, strict=True):
                trust = np.square(posteriors).sum() / max(len(profiles[b]), 1) + _LEAST_TRUST
                self.trust[a, b] = self.trust[b, a] = trust
                gains = (trust * posteriors**_SOFTENING).astype(np.float32)
                matches.append((i.astype(np.int32), j.astype(np.int32), gains))
        self.direct = Support.of_pairs(matches, self._starts[pairs], int(self.sizes.sum()))

    def consistent(self, weights: Floats) -> Support:
        """Summed over the routes of one and two steps, and weighted by both sequences."""
        owners = np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes)

        def rows(a: int) -> tuple[Integers, np.typing.NDArray[np.void]]:
            trust = self.trust[a]
            partners = np.flatnonzero(trust)
            routes = _DIRECTNESS * trust + (trust[partners, None] * self.trust[partners]).sum(axis=0)
            floors = np.where(trust > 0, _LEAST_KEPT * routes, np.inf)
            shares = (weights[a] * weights * len(weights) ** 2).astype(np.float32)
            first, faintest = int(self._starts[a]), trust * _LEAST_RELAYED**_SOFTENING
            stop = first + int(self.sizes[a])
            return self.direct.relayed(first, stop, owners, _DIRECTNESS, faintest, floors, shares)

        sizes, entries = zip(*ordered_map(rows, range(len(weights)), self._threads), strict=True)
        return Support(np.concatenate(sizes), np.concatenate(entries))
