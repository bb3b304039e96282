"""Bands: for each position in the first sequence, the positions allowed in the others."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..ehmm import EHMM
from ..ehmm.arrays import Floats
from ..errors import InputError, brief
from .observations import node_name

type Band = int | Mapping[Any, tuple[ArrayLike, ArrayLike]]


def band_limits(ehmm: EHMM, band: Band, axes: Sequence[int], lengths: Sequence[int]) -> Floats:
    """(other sequence, lowest or highest, position in the first), each inclusive."""
    first, *others = lengths
    limits = np.zeros((len(others), 2, first + 1))
    limits[:, 1] = np.array(others)[:, None]
    if isinstance(band, Integral) and int(band) >= 0:
        edges = (np.arange(first + 2) - 0.5) / max(first, 1e-9)
        for limit, length in zip(limits, others, strict=True):
            width = min(int(band), length)
            limit[:] = np.floor(edges[:-1] * length) - width, np.ceil(edges[1:] * length) + width
    elif isinstance(band, Mapping):
        for key, given in band.items():
            node = ehmm.node(key)
            if node not in axes[1:]:
                raise InputError(f"a band needs an observed node after the first, not {brief(key)}")
            limits[axes.index(node) - 1] = _checked(given, first, node_name(ehmm, node))
    else:
        raise InputError(f"a band is a width from 0 up or a mapping of limits, not {brief(band)}")
    if (limits[:, 0, 0] > 0).any() or (limits[:, 1, -1] < others).any():
        raise InputError("a band must hold the first cell of the lattice and the last")
    limits[:, 0] = np.ceil(limits[:, 0]).clip(0, np.array(others)[:, None] + 1)
    limits[:, 1] = np.floor(limits[:, 1]).clip(-1, np.array(others)[:, None])
    return limits


def _checked(given: object, first: int, name: str) -> Floats:
    try:
        limits = np.array(given, float)
    except TypeError, ValueError:
        limits = np.empty(0)
    if limits.shape != (2, first + 1) or np.isnan(limits).any():
        raise InputError(
            f"the band of {brief(name)} must be (lowest, highest), {first + 1} numbers each"
        )
    return limits
