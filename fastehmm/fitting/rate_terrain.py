"""The residues' log likelihood as a function of rates and weights, where the matrices are fixed.

A column's log likelihood under one matrix is smooth in the log of its rate. So it is pruned at a
few rates, as they come to be needed, and interpolated. A fit then takes about as long as four
likelihoods under gamma rates, however many its values and steps.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..ehmm.arrays import Floats, log_of
from ..models.substitution import SubstitutionModel
from ..system.threads import ordered_map
from .coordinates import SubstitutionCoordinates
from .distinct import Distinct, spread_of
from .surface import Reading, Terrain

_SPACING = 0.4  # in log rate
_NEAR = np.arange(-2, 4)  # the knots around a rate
_FEWEST_CHANGES, _MOST_CHANGES = 1e-7, 1e5  # in a column: beyond these, all rates are alike
_IMPOSSIBLE = -1e9
_MOST_ENTRIES = 1 << 20  # of tables, at once


def _basis(x: Floats) -> tuple[Floats, Floats]:
    """And its slopes. A likelihood goes as rⁿ exp(-rT), so the basis has r itself."""
    powers, rate = np.arange(len(_NEAR) - 1), np.exp(_SPACING * x)[:, None]
    slopes = powers * x[:, None] ** (powers - 1).clip(0) / _SPACING
    return np.hstack([x[:, None] ** powers, rate]), np.hstack([slopes, rate])


class RateCurves:
    """Each column's log likelihood under each of a model's components, at any rate."""

    def __init__(
        self, families: Sequence[Distinct], model: SubstitutionModel, threads: int
    ) -> None:
        self._families, self._model, self._threads = families, model, threads
        totals = [1.0, *(each.family.lengths.sum() or 1.0 for each in families)]
        self._slowest, self._fastest = _FEWEST_CHANGES / max(totals), _MOST_CHANGES / min(totals)
        self.uses = np.hstack([each.uses for each in families])
        self._known: dict[float, Floats] = {}
        self._inverse = np.linalg.inv(_basis(_NEAR.astype(float))[0])

    def serve(self, families: Sequence[Distinct], model: SubstitutionModel) -> bool:
        ours, theirs = ([c.rate_matrix for c in each.components] for each in (self._model, model))
        return families is self._families and np.array_equal(ours, theirs)

    def at(self, rates: Floats) -> tuple[Floats, Floats]:
        """Rate x column x component, and the derivatives by the log rates."""
        places = np.log(rates.clip(self._slowest, self._fastest)) / _SPACING
        below = np.floor(places)
        knots = np.exp((below[:, None] + _NEAR) * _SPACING) * (rates > 0)[:, None]
        self._learn(sorted(set(knots.ravel().tolist()) - self._known.keys()))
        values, slopes = (each @ self._inverse for each in _basis(places - below))
        slopes[(rates < self._slowest) | (rates > self._fastest)] = 0
        found = [
            np.tensordot([value, slope], [self._known[knot] for knot in own], 1)
            for value, slope, own in zip(values, slopes, knots.tolist(), strict=True)
        ]
        logs, by_log_rate = np.swapaxes(found, 0, 1)
        return logs, by_log_rate

    def _learn(self, rates: list[float]) -> None:
        nodes = max(len(each.family.tree) for each in self._families)
        step = min(max(_MOST_ENTRIES // (nodes * self._model.rate_matrix.size), 1), 8)
        for some in (rates[start : start + step] for start in range(0, len(rates), step)):
            model = self._model.with_rates(some)

            def pruned(columns: Distinct, model: SubstitutionModel = model) -> Floats:
                return columns.pruned(model).class_logs()

            logs = np.vstack(ordered_map(pruned, self._families, self._threads)).clip(_IMPOSSIBLE)
            logs = logs.reshape(len(logs), len(model.components), len(some))
            self._known |= {rate: logs[:, :, n].copy() for n, rate in enumerate(some)}


def rate_terrain(
    curves: RateCurves, coordinates: SubstitutionCoordinates, least_scale: float | None = None
) -> Terrain:
    """`least_scale` is as in `site_terrain`."""
    count = len(coordinates.names)

    def read(point: Floats, sloped: bool) -> Reading:
        shares, rates, weights, *_ = coordinates.arrays(point[:count])
        scale = 1.0 if least_scale is None else math.exp(max(point[-1], least_scale))
        logs, by_log_rate = curves.at(scale * rates)
        logs += log_of(weights)[:, None, None] + log_of(shares)
        tops = logs.max(axis=(0, 2))
        posteriors = np.exp(logs - tops[:, None])
        totals = posteriors.sum(axis=(0, 2))
        posteriors /= totals[:, None]

        @cache
        def scores() -> Floats:
            """Column x coordinate."""
            by_rates = (posteriors * by_log_rate).sum(axis=2).T
            by_logs = np.hstack([posteriors.sum(axis=0), by_rates, posteriors.sum(axis=2).T])
            changes = [np.hstack(each[:3]) for each in coordinates.changes(point[:count])]
            if least_scale is not None:
                changes += [
                    np.hstack([0 * shares, rates * (point[-1] >= least_scale), 0 * weights])
                ]
            return np.asarray(
                by_logs @ (changes / np.hstack([shares, rates, weights]).clip(1e-300)).T
            )

        total = float(curves.uses @ (tops + np.log(totals)))
        return Reading(
            total, lambda: curves.uses @ scores(), lambda: spread_of(scores(), curves.uses)
        )

    return read
