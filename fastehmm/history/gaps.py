"""The sum over the ancestors' gap patterns in a fixed alignment's columns."""

import math
from collections.abc import Callable
from itertools import accumulate
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Bytes, Floats, Integers
from ..errors import EHMMError, ModelError, brief
from ..system.limits import require_memory
from . import _doubts
from ._screen import FORBIDDEN, screen
from ._search import Search
from .branches import NO_WEIGHT, Terms
from .observed import OPEN, PRESENT, Observed
from .unread import Unread

DEFAULT_BEAM = 1000
_FEW_ANCESTORS, _FEW_NODES = 3, 40


class ImpossibleError(ModelError):
    """The alignment has probability zero."""


def check_beam(beam: object) -> None:
    if not isinstance(beam, Integral) or not 1 <= int(beam) <= 10**7:
        raise EHMMError(f"the beam must be a whole number from 1 to 10,000,000, not {brief(beam)}")


class Doubts(NamedTuple):
    """Posteriors at the cells in doubt, and under them. A key is node x columns + column."""

    keys: Integers
    present: Floats
    deleted: Floats
    inserted: Floats


class Gaps:
    """The patterns that matter under `terms`, kept so that other weights can be tried on them.

    Ten times the `beam` keeps ten times the states, and patterns a thousand times less likely.
    """

    def __init__(self, observed: Observed, terms: Terms, beam: int = DEFAULT_BEAM) -> None:
        check_beam(beam)
        self._observed: Observed = observed
        # A narrow search can run into a dead end where some transitions are forbidden.
        for width in (int(beam), 10 * int(beam), max(100 * int(beam), DEFAULT_BEAM)):
            stuck = self._search(terms, width)
            if stuck is None or self.exact:
                break
        if stuck is not None:
            node, column = stuck
            place = "the end" if column == observed.status.shape[1] else f"column {column + 1}"
            raise ImpossibleError(
                f"the alignment has probability zero under this indel model: at {place}, "
                f"the branch to {observed.name(node)!r} has no way on",
                node,
            )

    def _search(self, terms: Terms, beam: int) -> tuple[int, int] | None:
        seen = self._observed
        ancestors = len(seen.tree) - len(seen.tree.leaves)
        open_cells = accumulate(np.count_nonzero(row & OPEN) for row in seen.status)
        is_small = all(count <= beam // 4 for count in open_cells)
        is_small |= ancestors <= _FEW_ANCESTORS and len(seen.tree) <= _FEW_NODES and beam >= 100
        floor = 0.0 if is_small else 1 / (2 + beam) ** 3
        cutoff = -math.log(floor) if floor else FORBIDDEN / 2
        status = seen.status.copy()
        self.exact = screen(seen.parents, seen.ends, seen.top, _costs(terms), cutoff, status)
        self._unread: Unread = Unread(seen, status, terms, 0 if is_small else 1 / (1000 + beam))
        self.exact &= not len(self._unread.leaves)
        types, weights = self._unread.types, self._weights(terms.logs)
        self._certain, self._steps, stuck = _doubts.part(
            seen.parents, seen.ends, seen.top, status, types, weights
        )
        status &= PRESENT
        self._present: Bytes = np.packbits(status, axis=1)
        del status
        search, done = Search(self._steps, types, weights, beam, floor, self.exact), -1
        while stuck is None and done < len(self._steps):
            done, edges, is_stuck = search.advance(floor)
            require_memory(24 * edges, "The search over gap patterns", "Lower --beam")
            if is_stuck:
                stuck = int(self._steps["node"][done]), int(self._steps["column"][done])
        self.exact, self._trellis = search.exact, search.trellis
        return stuck

    def _weights(self, logs: Floats) -> Floats:
        return np.exp(self._unread.extended(logs))

    def log_likelihood(self, logs: Floats) -> float:
        return self._forward(logs)[0]

    def _forward(self, logs: Floats) -> tuple[float, Floats]:
        """The log likelihood, and the weights that the trellis was given."""
        logs = self._unread.extended(logs)
        weights = np.exp(logs)
        return float((self._certain * logs).sum()) + self._trellis.forward(weights), weights

    def counts(self, logs: Floats) -> tuple[float, Floats]:
        """The log likelihood, and its derivative by each of `logs`."""
        total, weights = self._forward(logs)
        doubtful = self._trellis.counts(weights) if total > -math.inf else 0
        return total, self._unread.shared_out(self._certain + doubtful, logs)

    def doubts(self, logs: Floats) -> Doubts:
        weights = self._weights(logs)
        self._trellis.forward(weights)
        nodes, columns = self._steps["node"].astype(np.int64), self._steps["column"]
        width = self._observed.status.shape[1]
        keys, order = nodes * width + columns, np.flatnonzero(columns < width)
        order = order[keys[order].argsort()]
        entered = self._trellis.posteriors(weights).take(order, axis=0)
        shares = (
            np.einsum(
                "ks,ks->k", entered, _is_one_of(self._unread.types, kinds).take(nodes[order], 0)
            )
            for kinds in (b"MUI", b"D", b"I")
        )
        return Doubts(keys[order], *(each.clip(0, 1) for each in shares))

    def tracer(self, logs: Floats, best: bool) -> Callable[[int], Bytes]:
        """A function from a seed to where the residues are, in the best history or one drawn.

        It holds until the next call of another method.
        """
        weights = self._weights(logs)
        self._trellis.forward(weights, best)
        types = self._unread.types
        is_open = (self._steps["flags"] & OPEN) > 0
        nodes, columns = self._steps["node"][is_open], self._steps["column"][is_open]

        def presence(seed: int) -> Bytes:
            states = self._trellis.trace(weights, best, seed)[is_open]
            acts = states < types.shape[1]
            present = np.unpackbits(self._present, axis=1, count=self._observed.status.shape[1])
            present[nodes, columns] = acts & (types[nodes, states * acts] != ord("D"))
            return present

        return presence


def _is_one_of(types: Bytes, letters: bytes) -> Booleans:
    table = np.zeros(256, bool)
    table[list(letters)] = True
    return table.take(types)


def _costs(terms: Terms) -> Floats:
    """For each branch, -log weight of M, D and I after a match, and of I after D."""
    types, logs = terms
    reached = types == ord("S")
    for _ in range(types.shape[1]):
        reached = reached | ((logs > NO_WEIGHT) & reached[:, :, None]).any(axis=1)

    def cost(sources: bytes, target: str) -> Floats:
        pairs = (_is_one_of(types, sources) & reached)[:, :, None] & (types == ord(target))[:, None]
        best = np.where(pairs, logs, NO_WEIGHT).max(axis=(1, 2))
        return np.where(best > NO_WEIGHT, -best, FORBIDDEN)

    usual = np.stack([cost(b"SM", target) for target in "MDI"], axis=1)
    # The root extends, and a transducer may reach some type only by way of another.
    least = np.stack([cost(b"SMDI", target) for target in "MDI"], axis=1)
    usual[0] = least[0]
    return np.column_stack([np.where(usual < FORBIDDEN, usual, least), cost(b"D", "I")])
