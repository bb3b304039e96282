"""Limited-memory BFGS within a box, for many coordinates that are about equally well determined.

SciPy's L-BFGS-B takes as many steps, but importing it takes longer than a small reconstruction.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from ..ehmm.arrays import Floats

_REMEMBERED, _MOST_STEPS, _MOST_HALVINGS = 10, 300, 20
_SUFFICIENT, _STALLED = 1e-4, 1e-13


def lowest(
    depth: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
) -> tuple[Floats, float]:
    """Where no coordinate that is free to move has a slope above `tolerance`; and the fall."""
    point, (value, slopes) = start, depth(start)
    first, steps = value, deque[tuple[Floats, Floats]](maxlen=_REMEMBERED)
    for _ in range(_MOST_STEPS):
        if not abs((point - slopes).clip(low, high) - point).max() > tolerance:
            break
        is_free = np.where(slopes > 0, point > low, point < high)
        direction = -_newton_step(slopes * is_free, [(s * is_free, y * is_free) for s, y in steps])
        for _ in range(_MOST_HALVINGS):
            trial = (point + direction).clip(low, high)
            lower, there = depth(trial)
            if lower <= value + _SUFFICIENT * min(slopes @ (trial - point), 0):
                break
            direction /= 2
        else:
            if not steps:
                break
            steps.clear()  # the box bent their direction uphill
            continue
        steps.append((trial - point, there - slopes))
        point, value, slopes, fall = trial, lower, there, value - lower
        if fall <= _STALLED * abs(value):
            break
    return point, first - value


def _newton_step(slopes: Floats, steps: list[tuple[Floats, Floats]]) -> Floats:
    """The inverse Hessian times `slopes`, from earlier steps s and their changes of slope y."""
    steps = [(s, y) for s, y in steps if s @ y > 1e-10 * (y @ y)]
    if not steps:
        return np.asarray(slopes / max(abs(slopes).max(), 1))
    step, shares = slopes.copy(), []
    for s, y in reversed(steps):
        shares.append(s @ step / (s @ y))
        step -= shares[-1] * y
    s, y = steps[-1]
    step *= s @ y / (y @ y)
    for (s, y), share in zip(steps, reversed(shares), strict=True):
        step += (share - y @ step / (s @ y)) * s
    return step
