"""Logistic models that turn signs into probabilities. tools/calibrate.py finds their weights."""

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


def chances(signs: Signs, weights: Weights) -> Floats:
    total = weights["constant"] + sum(weights[name] * values for name, values in signs)
    return np.asarray((1 + np.tanh(total / 2)) / 2)


def log_odds(shares: Floats, margin: float = 0.02) -> Floats:
    """The margin keeps those of 0 and 1 finite."""
    shares = shares.clip(0, 1)
    return np.asarray(np.log((shares + margin) / (1 - shares + margin)))
