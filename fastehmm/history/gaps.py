"""The sum over the ancestors' gap patterns in a fixed alignment's columns."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Booleans, Bytes, Floats, Integers
from ..errors import EHMMError, ModelError, brief
from ..system.limits import require_memory
from . import _doubts
from ._cells import Cells
from ._messages import Sum
from ._paths import Paths
from ._screen import FORBIDDEN, screen
from .branches import NO_WEIGHT, Terms
from .observed import Observed
from .rows import MISSING

DEFAULT_BEAM = 1000
_NARROW_BEAM = 100
_FEW_ANCESTORS, _FEW_NODES = 3, 40
_MANY_OPEN_CELLS = 100_000
AGREEMENT = 1e-6  # between the branches' probabilities. The sum's error is about its square
_OPEN, _IN_DOUBT = 2, 128  # as in _cells.pxd
_BYTES_FOR_A_CELL = 300  # that is in doubt, at the least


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

    Ten times a wide `beam` tells apart, and keeps, patterns that are a hundred times less likely.
    """

    def __init__(
        self,
        observed: Observed,
        terms: Terms,
        beam: int = DEFAULT_BEAM,
        agreement: float = AGREEMENT,
    ) -> None:
        check_beam(beam)
        self._observed: Observed = observed
        self._agreement = agreement
        stuck = self._build(terms, int(beam), drops=True)
        # Where some transitions are forbidden, what was dropped may have been the only way.
        if stuck is not None and not self.exact:
            stuck = self._build(terms, min(int(beam), _NARROW_BEAM), drops=False)
        if stuck is not None:
            node, column = stuck
            place = "the end" if column == observed.width else f"column {column + 1}"
            raise ImpossibleError(
                f"the alignment has probability zero under this indel model: at {place}, "
                f"the branch to {observed.name(node)!r} has no way on",
                node,
            )

    def _build(self, terms: Terms, beam: int, drops: bool) -> tuple[int, int] | None:
        """Returns the node and column of a step that no way gets through, if there is one."""
        seen, is_small = self._observed, _is_small(self._observed, beam)
        tolerance = _tolerance(seen, beam)
        cutoff = -1.3 * math.log(tolerance) if drops and not is_small else FORBIDDEN / 2
        self._kept, self.exact = screened(seen, _costs(terms), cutoff)
        _check_memory(_BYTES_FOR_A_CELL * int(np.count_nonzero(self._kept.letters == _IN_DOUBT)))
        paths, weights = Paths(seen, self._kept), np.exp(terms.logs)
        self._certain, self._steps, stuck = _doubts.part(
            seen.parents, seen.ends, seen.top, paths, terms.types, weights
        )
        if stuck is not None:
            return stuck
        self._sum = Sum(self._steps, terms.types, self._agreement)
        joined, rounds = _most_joined(seen, is_small) * drops, _rounds(tolerance, drops)
        step = self._sum.build(
            seen.parents, _moves(terms.logs), beam, joined, rounds, _check_memory
        )
        self.exact &= self._sum.exact
        if step < 0:
            return None
        return int(self._steps["node"][step]), int(self._steps["column"][step])

    def log_likelihood(self, logs: Floats) -> float:
        return float((self._certain * logs).sum()) + self._sum.log_weight(_moves(logs))

    def counts(self, logs: Floats) -> tuple[float, Floats]:
        """The log likelihood, and its derivative by each of `logs`."""
        weights = _moves(logs)
        uses = np.zeros_like(weights)
        total = float((self._certain * logs).sum()) + self._sum.log_weight(weights, counts=uses)
        return total, self._certain + uses[:, :-1].reshape(logs.shape)

    def doubts(self, logs: Floats) -> Doubts:
        events = np.zeros((len(self._steps), 3))
        self._sum.log_weight(_moves(logs), events=events)
        nodes, columns = self._steps["node"].astype(np.int64), self._steps["column"]
        width = self._observed.width
        keys, order = nodes * width + columns, np.flatnonzero(columns < width)
        order = order[keys[order].argsort()]
        matched, deleted, inserted = events.take(order, axis=0).clip(0, 1).T
        return Doubts(keys[order], (matched + inserted).clip(max=1), deleted, inserted)

    def tracer(self, logs: Floats, best: bool) -> Callable[[int], Cells]:
        """A function from a seed to the open cells that have a residue, in the best history or
        one drawn. It holds until the next call of another method.
        """
        self._sum.prepare(_moves(logs), best)
        kept, owners = self._kept, self._kept.owners
        is_open = np.flatnonzero(self._steps["flags"] & _OPEN)
        steps = is_open[np.lexsort([self._steps[key][is_open] for key in ("column", "node")])]

        def presence(seed: int) -> Cells:
            held = self._sum.presence(best, seed)
            if held is None:
                raise ImpossibleError("no history was found that this indel model allows")
            has = kept.letters == MISSING
            has[~has] = held[steps]
            letters = np.full(np.count_nonzero(has), MISSING, np.uint8)
            return Cells.at(owners[has], kept.columns[has], letters, kept.shape)

        return presence


def screened(observed: Observed, costs: Floats, cutoff: float) -> tuple[Cells, bool]:
    return screen(observed, costs, cutoff, _check_memory)


def _is_small(observed: Observed, beam: int) -> bool:
    """Whether an exact sum is worth trying."""
    nodes = len(observed.tree)
    has_few = nodes - len(observed.tree.leaves) <= _FEW_ANCESTORS and nodes <= _FEW_NODES
    return (has_few and beam >= _NARROW_BEAM) or observed.open_cells <= beam // 4


def _tolerance(observed: Observed, beam: int) -> float:
    """The probability below which a difference is let go. A small family can afford a lower one."""
    share = observed.open_cells / _MANY_OPEN_CELLS if beam >= _NARROW_BEAM else 1
    return min(max(share, 1e-3), 1) / ((1 + beam) * (300 + beam))


def _most_joined(observed: Observed, is_small: bool) -> int:
    """The most branches that are summed together, and not by messages."""
    return len(observed.tree) if is_small else 2 * _FEW_ANCESTORS + 1


def _rounds(tolerance: float, drops: bool) -> Floats:
    """Each round's tolerance for the contexts, and its floor for the edges.

    Rough contexts make some ways seem far too unlikely, so the first floors are the lowest.
    """
    rounds = np.array([[math.inf, 1e-8], [30, 1e-4], [3, 0.03]])
    rounds *= np.array([1, drops]) * tolerance
    return rounds


def _moves(logs: Floats) -> Floats:
    """Each branch's weights in a row, and then 1, for taking no part in a column."""
    weights = np.ones((len(logs), logs[0].size + 1))
    np.exp(logs.reshape(len(logs), -1), out=weights[:, :-1])
    return weights


def _check_memory(needed: int) -> None:
    require_memory(needed, "The sum over gap patterns", "Lower --beam")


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
