"""How sure each column is, by how reliable the pairs' evidence finds its residues."""

import math

import numpy as np

from ..ehmm.arrays import Floats, Integers, summed_by
from ..history.results import Confidence
from .calibration import Signs, calibration, chances, log_odds

_WINDOWS = 2, 10  # columns on each side


def column_confidence(columns: Integers, reliabilities: Floats, is_structural: bool) -> Confidence:
    """By the weights for real proteins, or by those for simulated families.

    A structure does not show that a residue is rightly alone, so those weights are simulated too.
    """
    signs, tables = list(column_signs(columns, reliabilities)), calibration()
    weights = tables["structural columns" if is_structural else "simulated columns"]
    alone = chances(signs, tables["simulated columns"]["alone"])
    whole, pairs = (
        np.where(np.bincount(columns) > 1, chances(signs, weights[name]), alone)
        for name in ("whole", "pairs")
    )
    return Confidence(np.minimum(whole, pairs), pairs, 0, 0, math.nan, math.nan)


def column_signs(columns: Integers, reliabilities: Floats) -> Signs:
    """The arguments go by residue."""
    sizes = np.bincount(columns)
    totals, least = summed_by(columns, reliabilities, len(sizes)), np.ones(len(sizes))
    np.minimum.at(least, columns, reliabilities)
    yield "least", log_odds(least)
    yield "mean", log_odds(totals / sizes)
    for side in _WINDOWS:
        window = np.ones(2 * side + 1)
        total, size = (np.convolve(each, window)[side:-side] for each in (totals, sizes))
        yield f"within {side}", log_odds(total / size)
    yield "family", log_odds(np.full(len(sizes), reliabilities.mean()))
    yield "size", np.log(sizes)
