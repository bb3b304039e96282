"""How sure each column is, by how reliable the pairs' evidence finds its residues."""

import math
from collections.abc import Sequence

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..history.results import Confidence
from .calibration import Signs, calibration, chances, log_odds
from .leaves import width_of

_WINDOWS = 2, 10  # columns on each side


def column_confidence(
    columns: Sequence[Integers], reliabilities: Sequence[Floats], is_structural: bool
) -> Confidence:
    """By the weights for real proteins, or by those for simulated families.

    A structure does not show that a residue is rightly alone, so those weights are simulated too.
    """
    signs, tables = list(column_signs(columns, reliabilities)), calibration()
    weights = tables["structural columns" if is_structural else "simulated columns"]
    alone = chances(signs, tables["simulated columns"]["alone"])
    whole, pairs = (
        np.where(dict(signs)["size"] > 0, chances(signs, weights[name]), alone)
        for name in ("whole", "pairs")
    )
    return Confidence(np.minimum(whole, pairs), pairs, 0, 0, math.nan, math.nan)


def column_signs(columns: Sequence[Integers], reliabilities: Sequence[Floats]) -> Signs:
    """The arguments go by sequence and residue."""
    sizes, totals = np.zeros((2, width_of(columns)))
    least = np.ones(len(sizes))
    for own, sure in zip(columns, reliabilities, strict=True):
        sizes[own] += 1
        totals[own] += sure
        least[own] = np.minimum(least[own], sure)
    yield "least", log_odds(least)
    yield "mean", log_odds(totals / sizes)
    for side in _WINDOWS:
        window = np.ones(2 * side + 1)
        total, size = (np.convolve(each, window)[side:-side] for each in (totals, sizes))
        yield f"within {side}", log_odds(total / size)
        # A stretch that could not be aligned at all leaves its residues surely alone.
        yield f"crowd within {side}", np.log(size / len(window) / len(columns))
    yield "family", log_odds(np.full(len(sizes), totals.sum() / sizes.sum()))
    yield "size", np.log(sizes)
