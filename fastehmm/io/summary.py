"""A result's figures, fit for JSON."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..history.results import Reconstruction, Simulation

FORMAT_VERSION = 2
PROGRAM = "fastehmm"
SUMMARY = "summary.json"


def summary(result: Reconstruction | Simulation) -> dict[str, Any]:
    """What summary.json holds. A number that is not finite becomes `None`."""
    values: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "program": PROGRAM,
        "result": "simulation" if isinstance(result, Simulation) else "reconstruction",
        "leaves": len(result.history.tree.leaves),
        "columns": result.history.width,
        "alphabet": result.alphabet.name,
        **result.model.as_dict(),
    }
    facts: Mapping[str, Any] = {}
    if isinstance(result, Reconstruction):
        values |= _findings(result)
        facts = result.facts
    values |= {"seed": result.seed, "notes": result.notes}
    values |= {key: value for key, value in facts.items() if key not in values}
    return {key: _plain(value) for key, value in values.items()}


def _findings(result: Reconstruction) -> dict[str, Any]:
    kinds = Counter(event.kind for event in result.events)
    values: dict[str, Any] = {name: estimate.value for name, estimate in result.estimates.items()}
    values |= {
        "intervals": {name: [low, high] for name, (_, low, high) in result.estimates.items()},
        "log_likelihood": result.log_likelihood,
        "exact": result.exact,
        "insertions": kinds["insertion"],
        "deletions": kinds["deletion"],
        "samples": len(result.samples),
        "tree_scale": result.tree_scale,
        "extents": {name: [own.start + 1, own.stop] for name, own in result.extents.items()},
    }
    if result.certainty < 1:
        values["certainty"] = result.certainty
    if result.core is not None:
        values["core"] = [result.core.start + 1, result.core.stop]
    if (confidence := result.confidence) is not None:
        values["confidence_samples"] = confidence.samples
    if confidence is not None and result.samples:
        values |= {
            "chains": confidence.chains,
            "disagreement": confidence.disagreement,
            "r_hat": confidence.r_hat,
        }
    return values


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
