"""Logistic models that turn signs into probabilities. The scripts in tools/ fit them."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

import numpy as np

from ..ehmm.arrays import Floats

type Signs = Iterable[tuple[str, Floats]]
type Weights = Mapping[str, float]


@cache
def calibration() -> dict[str, dict[str, Weights]]:
    """By route, and by what is predicted."""
    found: dict[str, dict[str, Weights]] = json.loads((files() / "calibration.json").read_bytes())
    return found


def chances(signs: Signs, weights: Mapping[str, float | Floats]) -> Floats:
    """If each weight is a column, there is a row of chances for each of its entries."""
    total = weights["constant"] + sum(weights[name] * values for name, values in signs)
    return np.asarray((1 + np.tanh(total / 2)) / 2)


def log_odds(shares: Floats, margin: float = 0.02) -> Floats:
    """The margin keeps those of 0 and 1 finite."""
    shares = shares.clip(0, 1)
    return np.asarray(np.log((shares + margin) / (1 - shares + margin)))
