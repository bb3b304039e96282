"""Maximum-likelihood branch lengths, from the residues and the gaps together."""

import numpy as np

from ..ehmm.arrays import Booleans, Floats
from ..errors import ModelError, TransducerError
from ..history.branches import Grid, terms_of
from ..history.observed import Observed
from ..history.residues import Residues, substitution_logs
from ..models.lengths import LONGEST_BRANCH, SHORTEST_BRANCH
from ..system.blas import hold_new_libraries
from ..system.threads import ordered_map
from .fitter import Fitter
from .surface import Counter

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
            tables = [
                terms_of(fitter.model.indel_model(fitter.alphabet), grid.points).logs,
                substitution_logs(fitter.model.substitution_model(fitter.alphabet), grid.points),
            ]
            break
        except ModelError, TransducerError:  # H20 has a limit of its own, and so may a user's
            longest *= 0.8

    def improved(pair: tuple[Observed, Counter]) -> tuple[Observed, float]:
        family, gaps = pair
        parts = list(zip(tables, (gaps, Residues(family).counts), strict=True))
        return likeliest_lengths(family, grid, parts)

    pairs = list(zip(fitter.families, fitter.gap_counters(grid, fitter.beam), strict=True))
    results = ordered_map(improved, pairs, fitter.threads)
    fitter.families = [family for family, _ in results]
    return sum(gain for _, gain in results)


def likeliest_lengths(
    family: Observed,
    grid: Grid,
    parts: list[tuple[Floats, Counter]],
    tolerance: float = 3e-3,
    held: Booleans | None = None,
) -> tuple[Observed, float]:
    """And their gain, within the grid. A part is logs at the grid's points, and their counter.

    `tolerance` is in standard errors. The lengths that are `held` do not move.
    """
    from scipy.optimize import minimize

    hold_new_libraries()
    # In these units, every length has a standard error near 1.
    sites = 4 * max(family.mean_length, 1)

    def lengths_at(point: Floats) -> Floats:
        return np.concatenate([[0], point**2 / sites])

    def depth(point: Floats) -> tuple[float, Floats]:
        shares = grid.shares(lengths_at(point))
        slopes = (grid.shares(lengths_at(point) * (1 + 1e-6)) - shares) / 1e-6
        total, by_log_length = 0.0, np.zeros(len(shares))
        for table, counter in parts:
            part, counts = counter(np.tensordot(shares, table, 1))
            by_point = counts.reshape(len(counts), -1) @ table.reshape(len(table), -1).T
            total, by_log_length = total + part, by_log_length + (by_point * slopes).sum(axis=1)
        return -total, -2 * by_log_length[1:] / point

    if len(family.lengths) == 1:
        return family, 0.0
    low, high = np.sqrt(sites * grid.points[[1, -1]])
    start = np.sqrt(sites * family.lengths[1:]).clip(low, high)
    options = {"ftol": 1e-13, "gtol": tolerance, "maxiter": 300}
    bounds = np.tile([low, high], (len(start), 1))
    if held is not None:
        bounds[held[1:]] = start[held[1:], None]
    found = minimize(depth, start, jac=True, bounds=bounds, options=options)  # type: ignore[call-overload]
    return family.with_lengths(lengths_at(found.x)), depth(start)[0] - found.fun
