"""The likeliest length for each of many pairs, searched for all at once."""

import math

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..errors import ModelError
from ..models.lengths import SHORTEST_BRANCH
from ..system.blas import hold_new_libraries
from .pairs import PairBatch

_USUAL = (0.02, 0.15, 0.6, 2.5)  # tried first, as a pair may have a lesser peak far from its best
_TOLERANCE = 1e-5  # of a length's log


def likeliest_lengths(batch: PairBatch, longest: float) -> Floats:
    from scipy.optimize.elementwise import find_minimum

    hold_new_libraries()

    def cost(log_lengths: Floats, pairs: Integers) -> Floats:
        totals = batch.log_likelihoods(np.exp(log_lengths), pairs.astype(np.intp))
        return -totals.clip(-1e300)

    pairs = np.arange(batch.size)
    low, high = math.log(SHORTEST_BRANCH), math.log(longest)
    inner = [x for x in (*np.log([1e-5, 1e-3, *_USUAL]), high - 0.01) if low < x <= high - 0.01]
    grid = np.array([low, *inner, high])
    costs = np.full((len(grid), batch.size), np.inf)
    # From the longest down. The shortest are tried only while a pair is still getting likelier.
    for k in reversed(range(len(grid))):
        is_usual = k + 1 == len(grid) or grid[k] > math.log(_USUAL[0] / 2)
        some = pairs if is_usual else pairs[costs.argmin(axis=0) == k + 1]
        costs[k, some] = cost(np.full(len(some), grid[k]), some)
    best = costs.argmin(axis=0)
    for pair in pairs[costs.min(axis=0) >= 1e300]:
        raise ModelError(f"pairs[{pair}] has probability zero under this model at every length")
    lengths = np.where(best == 0, 0.0, longest)
    if len(inside := pairs[(best > 0) & (best < len(grid) - 1)]):
        below, at, above = (grid[best[inside] + step] for step in (-1, 0, 1))
        peaks = find_minimum(
            cost, (below, at, above), args=(inside,), tolerances={"xatol": _TOLERANCE, "xrtol": 0}
        )
        lengths[inside] = np.exp(peaks.x)
    return lengths
