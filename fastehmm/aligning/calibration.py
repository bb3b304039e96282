"""Logistic models that turn signs into probabilities. The scripts in tools/ fit them."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Floats

type Signs = Iterable[tuple[str, Floats]]
type Weights = Mapping[str, float]

KNOTS = 0.0, 2.0
_DOUBT_SCALE = 4  # which makes it about as large as the other factors


@cache
def calibration() -> dict[str, dict[str, Weights]]:
    """By route, and by what is predicted."""
    found: dict[str, dict[str, Weights]] = json.loads((files() / "calibration.json").read_bytes())
    return found


def scores(signs: Signs, weights: Weights) -> Floats:
    return np.asarray(sum((weights[name] * values for name, values in signs), weights["constant"]))


def chances_at(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def chances(signs: Signs, weights: Weights) -> Floats:
    return chances_at(scores(signs, weights))


def shape_signs(found: Floats, doubt: float | Floats, is_protein: float | Floats) -> Signs:
    """For a second model on the first one's scores, which is straight between the `KNOTS`."""
    low, high = KNOTS
    pieces = {"low": found.clip(max=low), "middle": found.clip(low, high)}
    pieces |= {"high": found.clip(high) - high, "level": np.ones(len(found))}
    is_dna, doubt = 1 - is_protein, _DOUBT_SCALE * doubt
    factors = {"": 1.0, " by doubt": doubt, " in DNA": is_dna, " by doubt in DNA": doubt * is_dna}
    for (piece, values), (name, factor) in product(pieces.items(), factors.items()):
        yield piece + name, values * factor


def log_odds(shares: NDArray[np.floating], margin: float = 0.02) -> Floats:
    """The margin keeps those of 0 and 1 finite."""
    shares = shares.clip(0, 1)
    return np.asarray(np.log((shares + margin) / (1 - shares + margin)))
