"""Maximum-likelihood branch lengths, from the residues and the gaps together."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..ehmm.arrays import Booleans, Floats
from ..errors import ModelError, TransducerError
from ..history.branches import Grid, terms_of
from ..history.observed import Observed
from ..models.lengths import LONGEST_BRANCH, SHORTEST_BRANCH
from ..models.substitution import SubstitutionModel
from ..system.threads import ordered_map
from .descent import lowest
from .distinct import Distinct
from .fitter import Fitter
from .gap_terrain import Counter

type Part = Callable[[Floats], tuple[float, Floats]]
"""From the nodes' lengths to a log likelihood, and its derivatives by the branches' log lengths."""

SLOPING = 1e-3, 1.0
"""Where to start from: a saturated branch has no slope to climb back by."""
_GAIN_WORTH_A_ROUND = 0.01


def fit_with_lengths(fitter: Fitter) -> None:
    """The lengths and the model by turns."""
    fitter.families = [f.with_lengths(f.lengths.clip(*SLOPING)) for f in fitter.families]
    fitter.fit()
    for _ in range(20):
        gain = _improve_lengths(fitter)
        fitter.fit()
        if gain < _GAIN_WORTH_A_ROUND:
            break


def _improve_lengths(fitter: Fitter) -> float:
    longest = LONGEST_BRANCH
    while True:
        grid = Grid(np.array([SHORTEST_BRANCH, longest]), exact_if_few=False)
        try:
            table = terms_of(fitter.model.indel_model(fitter.alphabet), grid.points).logs
            break
        except ModelError, TransducerError:  # H20 has a limit of its own, and so may a user's
            longest *= 0.8
    substitution = fitter.model.substitution_model(fitter.alphabet)

    def improved(pair: tuple[Observed, Counter]) -> tuple[Observed, float]:
        family, counter = pair
        parts = [
            partial(_of_gaps, grid, table, counter),
            partial(of_residues, Distinct.of(family), substitution),
        ]
        return likeliest_lengths(family, (SHORTEST_BRANCH, longest), parts)

    pairs = list(zip(fitter.families, fitter.gap_counters(grid, fitter.beam), strict=True))
    results = ordered_map(improved, pairs, fitter.threads)
    fitter.families = [family for family, _ in results]
    return sum(gain for _, gain in results)


def _of_gaps(grid: Grid, table: Floats, counter: Counter, lengths: Floats) -> tuple[float, Floats]:
    shares = grid.shares(lengths)
    slopes = (grid.shares(lengths * (1 + 1e-6)) - shares) / 1e-6
    total, counts = counter(np.tensordot(shares, table, 1))
    by_point = counts.reshape(len(counts), -1) @ table.reshape(len(table), -1).T
    return total, (by_point * slopes).sum(axis=1)[1:]


def of_residues(
    columns: Distinct, model: SubstitutionModel, lengths: Floats
) -> tuple[float, Floats]:
    residues = columns.pruned(model, lengths)
    by_logs = residues.slopes().by_lengths * lengths[1:]
    return residues.total(), by_logs


def likeliest_lengths(
    family: Observed,
    limits: tuple[float, float],
    parts: Sequence[Part],
    tolerance: float = 3e-3,
    held: Booleans | None = None,
) -> tuple[Observed, float]:
    """And their gain.

    `tolerance` is in standard errors. The lengths that are `held` do not move.
    """
    # In these units, every length has a standard error near 1.
    sites = 4 * max(family.mean_length, 1)

    def lengths_at(point: Floats) -> Floats:
        return np.concatenate([[0], point**2 / sites])

    def depth(point: Floats) -> tuple[float, Floats]:
        totals, by_logs = zip(*(part(lengths_at(point)) for part in parts), strict=True)
        return -sum(totals), -2 * sum(by_logs) / point

    if len(family.lengths) == 1:
        return family, 0.0
    low, high = np.sqrt(sites * np.array(limits))
    start = np.sqrt(sites * family.lengths[1:]).clip(low, high)
    is_held = np.zeros(len(start), bool) if held is None else held[1:]
    box = np.where(is_held, start, low), np.where(is_held, start, high)
    found, gain = lowest(depth, start, *box, tolerance)
    return family.with_lengths(lengths_at(found).clip(max=limits[1])), gain
