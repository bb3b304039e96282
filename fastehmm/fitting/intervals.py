"""95% intervals from the observed information; wide ones, from the likelihood's fall."""

import math
from collections.abc import Callable

import numpy as np

from ..ehmm.arrays import Floats
from ..history.results import Estimate
from ..models.values import Quantity
from .surface import Surface

_Z = 1.959964
_STEP = 1e-3
_MOST_DIFFERENCED = 100  # coordinates. With more, the spread of the columns' gradients serves
_NEARLY_NORMAL = 0.35  # a standard error, above which an interval follows the likelihood itself
_FARTHEST, _CLOSE_ENOUGH = 16.0, 0.03


def estimates(
    surface: Surface,
    peak: Floats,
    quantities: Callable[[Floats], dict[str, Quantity]],
    widening: float = 1.0,
) -> dict[str, Estimate]:
    """The data hold 1 / `widening`² of the information that they seem to."""
    found, z = quantities(peak), _Z * widening
    if not len(peak):
        return {name: Estimate(value, value, value) for name, (value, _) in found.items()}
    top, nearby = surface.height(peak), peak - _STEP * np.eye(len(peak))
    if len(peak) > _MOST_DIFFERENCED:
        hessian = surface.information(peak)
    else:
        hessian = (
            np.array([surface.height(each).gradient - top.gradient for each in nearby]) / _STEP
        )
    sizes, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    covariance = axes / sizes.clip(np.linalg.eigvalsh(surface.prior.precision)[0]) @ axes.T
    around = [quantities(point) for point in nearby]

    def estimate(name: str) -> Estimate:
        value, bounds = found[name]
        (middle,) = bounds.coordinates(value)
        slope = np.array([middle - bounds.coordinates(q[name].value)[0] for q in around]) / _STEP
        error = math.sqrt(slope @ covariance @ slope)
        if error < 1e-9:
            return Estimate(value, value, value)
        down = up = z * error
        if error * widening >= _NEARLY_NORMAL:
            ridge = covariance @ slope / error**2
            down, up = (_reach(surface, peak, top.value, way, error, z) for way in (-ridge, ridge))
        return Estimate(value, bounds.value([middle - down]), bounds.value([middle + up]))

    return {name: estimate(name) for name in found}


def _reach(
    surface: Surface, peak: Floats, top: float, direction: Floats, error: float, z: float
) -> float:
    """How far along `direction` the height has fallen by z²/2; infinite if it never does."""

    def excess(distance: float) -> float:
        """In standard errors, so that it is nearly linear."""
        return math.sqrt(2 * max(top - surface.value(peak + distance * direction), 0)) - z

    near, below, far = 0.0, -z, min(z * error, 2.0)
    while (above := excess(far)) < 0:
        if far >= _FARTHEST:
            return math.inf
        near, below, far = far, above, min(2 * far, _FARTHEST)
    while far - near > _CLOSE_ENOUGH:
        share = below / (below - above) if above < math.inf else 0.5
        middle = near + (far - near) * min(max(share, 0.1), 0.9)
        if abs(found := excess(middle)) < _CLOSE_ENOUGH / 3:
            return middle
        if found < 0:
            near, below = middle, found
        else:
            far, above = middle, found
    return (near + far) / 2
