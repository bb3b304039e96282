"""Discrete gamma rates. Yang Z (1994), J Mol Evol 39:306-314."""

import math
from functools import lru_cache
from numbers import Integral, Real

import numpy as np

from ..ehmm.arrays import Floats, read_only
from ..errors import ModelError, brief
from ..system.blas import hold_new_libraries


def gamma_rates(shape: float, categories: int) -> Floats:
    """The mean rates of equally probable slices."""
    if not isinstance(shape, Real) or not 0 < float(shape) < math.inf:
        raise ModelError(f"the gamma shape must be a finite number above 0, not {brief(shape)}")
    if not isinstance(categories, int | Integral) or categories < 1:
        raise ModelError(f"categories must be an integer, 1 or more, not {brief(categories)}")
    return _means(float(shape), int(categories))


@lru_cache(16)
def _means(shape: float, categories: int) -> Floats:
    from scipy.special import gammainc, gammaincinv

    hold_new_libraries()
    bounds = gammaincinv(shape, np.linspace(0, 1, categories + 1))
    return read_only(categories * np.diff(gammainc(shape + 1, bounds)))
