"""Pairs of sequences under models that share a skeleton: their totals, posteriors and counts."""

import math
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Booleans, Floats, Integers
from ...system.limits import memory_limit
from .. import instruction_sets
from .._tape import evaluate, spread_uses
from ..accuracy import Pairs
from ..layout import Job
from ..program import in_range
from ..skeleton import Skeleton
from ..values import Values
from ._blocks import PAIRS_A_BLOCK, Blocks
from ._sweep import PairSweep
from .pool import Pool
from .program import KEPT, MATCHES, PairProgram

_MOST_BYTES = 140 << 20  # for one block; past that, the single lattice is as quick
_MOST_CELLS = 3_000_000
_MOST_WASTE = 3  # cells filled for each that is wanted
_CELLS_A_CALL = 300_000  # as many take as long as setting up a single lattice
_TILE_BYTES = 70_000


class Uses(NamedTuple):
    edges: Floats
    """Tape entry x pair. The first entries are the edges that `origins` numbers."""
    emitted: Floats
    """Pair x the entries of each label's tensor."""


class PairMachine:
    """The program for some models, with their numbers.

    Each method takes `pairs` of a pool, and the model of each. A log likelihood that the lanes
    cannot vouch for is NaN, and the rest of that pair's results are then to be ignored.
    """

    def __init__(self, skeleton: Skeleton, values: Values, counted: bool = False) -> None:
        job, self._values = Job(counted=counted), values
        self.program = skeleton.program(PairProgram, job, values.pattern(job, values.logs))
        self.logs = evaluate(self.program.tape, values.logs, False)
        used = self.logs[self.program.used]
        self._usable = (in_range(used) | (used == -math.inf)).all(axis=0)
        self._weights = np.exp(np.minimum(used, 700))

    def log_likelihoods(self, pool: Pool, pairs: Integers, models: Integers) -> Floats:
        blocks, taken = self._blocks(pool, pairs, models, keeps=False)
        blocks.forward()
        return self._natural(blocks, taken, pool, pairs)

    def posteriors(
        self, pool: Pool, pairs: Integers, models: Integers, threshold: float
    ) -> tuple[Floats, dict[int, Pairs]]:
        blocks, taken = self._blocks(pool, pairs, models, keeps=True)
        entries = map(Pairs._make, blocks.posteriors(threshold))
        found = dict(zip(pairs[taken].tolist(), entries, strict=True))
        return self._natural(blocks, taken, pool, pairs), found

    def counts(self, pool: Pool, pairs: Integers, models: Integers) -> tuple[Floats, Uses]:
        """Those of a pair without a finite log likelihood are zero."""
        blocks, taken = self._blocks(pool, pairs, models, keeps=True)
        used, emitted = blocks.counts(self.program.emitted_size)
        totals = self._natural(blocks, taken, pool, pairs)
        totals[taken[~np.isfinite(used.sum(axis=0) + emitted.sum(axis=1))]] = math.nan
        good = np.isfinite(totals[taken])
        uses = Uses(
            np.zeros((len(self.logs), len(pairs))), np.zeros((len(pairs), emitted.shape[1]))
        )
        uses.edges[np.ix_(self.program.used, taken[good])] = used[:, good]
        uses.emitted[taken[good]] = emitted[good]
        spread_uses(self.program.tape, self.logs.take(models, axis=1), uses.edges)
        return totals, uses

    def _blocks(
        self, pool: Pool, pairs: Integers, models: Integers, keeps: bool
    ) -> tuple[Blocks, Integers]:
        """And the places in `pairs` of those that they take."""
        spans = pool.spans[pairs]
        taken = np.flatnonzero(self._usable[models] & self._values.can_take(pool.least))
        most = min(_MOST_BYTES, memory_limit() // 8)
        while not self._fits(*(longest := _longest(spans[taken])), keeps, most) and len(taken):
            sizes = spans[taken, 1] + spans[taken, 3]
            taken = taken[sizes < 0.9 * sizes.max()]
        taken = taken[_in_full_blocks(spans[taken])]
        kernels = instruction_sets.kernels(".lanes._loops", instruction_sets.chosen())
        tile = max(_TILE_BYTES // (64 * (3 * self.program.wide_nodes + 3)), 8)
        blocks = Blocks(
            PairSweep(kernels, self.program, *longest, keeps, tile),
            rows=pool.rows,
            codes=pool.codes,
            spans=spans[taken],
            weights=self._weights,
            tensors=self._values.tensors,
            models=models[taken],
        )
        return blocks, taken

    def _fits(self, first: int, second: int, keeps: bool, most_bytes: int) -> bool:
        rows, cells = self.program.rows, (first + 32) * (second + 64)
        places = (first + second + 64) * (3 * sum(rows) + 20 * rows[MATCHES] + self.program.symbols)
        places += keeps * cells * (rows[KEPT] + rows[MATCHES])
        return cells <= _MOST_CELLS and 64 * places <= most_bytes

    def _natural(self, blocks: Blocks, taken: Integers, pool: Pool, pairs: Integers) -> Floats:
        totals = np.full(len(pairs), math.nan)
        totals[taken] = blocks.log2_totals * math.log(2)
        totals += pool.log_scales[pairs]
        return totals


def _in_full_blocks(spans: Integers) -> Booleans:
    """Whether each pair's block is full enough to be quicker than a single lattice for each."""
    starts, sizes = np.arange(0, len(spans), PAIRS_A_BLOCK), spans[:, 1::2] + 1
    filled = PAIRS_A_BLOCK * np.maximum.reduceat(sizes, starts).prod(axis=1)
    alone = np.add.reduceat(_MOST_WASTE * sizes.prod(axis=1) + _CELLS_A_CALL, starts)
    return np.repeat(filled <= alone, PAIRS_A_BLOCK)[: len(spans)]


def _longest(spans: Integers) -> tuple[int, int]:
    _, first, _, second = spans.max(axis=0, initial=0).tolist()
    return first, second
