"""An indel model's events per site, read from its transducers so that any model has them."""

from contextlib import suppress

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError
from .indels import IndelModel

_INSTANT, _RARE = 1e-6, 1e-4
_DIGITS = 8  # to which the limit is good
_SQUARINGS = 30


def events_per_site(model: IndelModel) -> dict[str, float]:
    """The rates at which a run of matches is broken by an insertion, and by a deletion.

    >>> from fastehmm import TKF92
    >>> events_per_site(TKF92(0.1, 0.4, extension=0.5))  # one residue in five starts a fragment
    {'insertions_per_site': 0.02, 'deletions_per_site': 0.08}
    """
    instant = _INSTANT
    while (shares := _shares(model, instant)).max() > _RARE and instant > 1e-300:
        instant *= _RARE
    rates = (4 * shares[0] - shares[1]) / (2 * instant)  # the term in length squared cancels
    names = "insertions_per_site", "deletions_per_site"
    return {name: float(f"{rate:.{_DIGITS}g}") for name, rate in zip(names, rates, strict=True)}


def _shares(model: IndelModel, instant: float) -> Floats:
    """`_breaks` after one instant and after two."""
    shares = np.ones((2, 2))
    with suppress(ModelError):  # too long an instant for these rates
        for types, places, weights in model.branches(np.array([instant, 2 * instant])):
            shares[places] = _breaks(np.array(list(types)), weights)
    return shares


def _breaks(types: Floats, weights: Floats) -> Floats:
    """Lengths x (I, D): the weight of that step after a long run of matches."""
    matches, waits = types == "M", types == "W"
    onward = weights[:, matches] + weights[:, matches][:, :, waits] @ weights[:, waits]
    run = np.eye(matches.sum()) + onward[:, :, matches]
    for _ in range(_SQUARINGS * (matches.sum() > 1)):
        run = run @ run
        run /= run.max(axis=(1, 2), keepdims=True)
    usual = run.sum(axis=1) / run.sum(axis=(1, 2))[:, None]
    return np.asarray(np.vecmat(usual, onward) @ (types[:, None] == ["I", "D"]))
