"""Discrete gamma rates. Yang Z (1994), J Mol Evol 39:306-314.

SciPy has the incomplete gamma function, but importing it would add a third to a small fit's time.
"""

import math
from functools import lru_cache
from numbers import Integral, Real

import numpy as np

from ..ehmm.arrays import Floats, read_only
from ..errors import ModelError, brief

_NEARLY_NORMAL, _MOST_STEPS = 1e5, 50


def gamma_rates(shape: float, categories: int) -> Floats:
    """The mean rates of equally probable slices."""
    if not isinstance(shape, Real) or not 0 < float(shape) < math.inf:
        raise ModelError(f"the gamma shape must be a finite number above 0, not {brief(shape)}")
    if not isinstance(categories, int | Integral) or categories < 1:
        raise ModelError(f"categories must be an integer, 1 or more, not {brief(categories)}")
    return _means(float(shape), int(categories))


@lru_cache(16)
def _means(shape: float, categories: int) -> Floats:
    if shape > _NEARLY_NORMAL:
        spread: Floats = _means(_NEARLY_NORMAL, categories) - 1
        return read_only(np.asarray(1 + spread * math.sqrt(_NEARLY_NORMAL / shape)))
    below = [_mean_below(max(shape, 1e-100), k / categories) for k in range(1, categories)]
    return read_only(categories * np.diff([0.0, *below, 1.0]))


def _mean_below(a: float, share: float) -> float:
    """P(a + 1, x), where P(a, x) = `share`.

    With f = xᵃ exp(-x) / Γ(a + 1) and s = Σ xⁿ / (a + 1)...(a + n) from n = 1, they are f s and
    f (1 + s). log P is concave in log x, so Newton's method rises to the root from below it.
    """
    goal = math.log(share) + math.lgamma(a + 1)
    log_x = goal / a
    for _ in range(_MOST_STEPS):
        x, series, term, n = math.exp(log_x), 0.0, 1.0, a
        while term > 1e-17 * series:
            term *= x / (n := n + 1)
            series += term
        step = (goal - a * log_x + x - math.log1p(series)) * (1 + series) / a
        if not step > 1e-14:
            break
        log_x += step
    return share * series / (1 + series)
