"""What the scripts that fit fastehmm/aligning/calibration.json share."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit

from fastehmm.aligning.calibration import Signs, Weights, calibration
from fastehmm.ehmm.arrays import Floats

TARGET = Path(__file__).parents[1] / "fastehmm/aligning/calibration.json"
FOLDS, BANDS = 3, 5
_RIDGE, _ROUNDS = 0.5, 14


def joined(signs: Iterable[Signs | Mapping[str, Floats]]) -> dict[str, Floats]:
    tables = [dict(own) for own in signs]
    every = [dict(zip(own, np.broadcast_arrays(*own.values()), strict=True)) for own in tables]
    return {name: np.concatenate([own[name] for own in every]) for name in every[0]}


def fitted(signs: Mapping[str, Floats], outcomes: Floats) -> Weights:
    """Logistic regression, by Newton's method. An outcome may be a share."""
    table = np.column_stack([np.ones(len(outcomes)), *signs.values()]).astype(float, copy=False)
    weights = np.zeros(table.shape[1])
    for _ in range(_ROUNDS):
        stated = expit(table @ weights)
        curvature = table.T * (stated * (1 - stated)) @ table + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, table.T @ (outcomes - stated) - _RIDGE * weights)
    return dict(zip(["constant", *signs], weights.round(3).tolist(), strict=True))


def bands(stated: Floats, outcomes: Floats) -> str:
    """In each band of probability: the mean stated / the share that is right (how many)."""
    band = (stated * BANDS).astype(int).clip(max=BANDS - 1)
    return "\t".join(
        f"{stated[own].mean():.2f}/{outcomes[own].mean():.2f} ({own.sum()})"
        for own in (band == k for k in np.unique(band))
    )


def save(found: Mapping[str, Mapping[str, Weights]]) -> None:
    TARGET.write_text(json.dumps(json.loads(TARGET.read_text()) | found, indent=1) + "\n")
    calibration.cache_clear()
