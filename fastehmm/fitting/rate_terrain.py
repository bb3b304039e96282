"""The residues' log likelihood as a function of rates and weights, where the matrices are fixed.

A column's log likelihood under one matrix is smooth in the log of its rate. So it is pruned at a
few rates, as they come to be needed, and interpolated. A fit then takes about as long as four
likelihoods under gamma rates, however many its values and steps.
"""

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
_FEWEST_CHANGES, _FASTEST = 1e-7, 1e4  # in a column, and as a rate: beyond these nothing changes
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
        self._slowest = _FEWEST_CHANGES / max(1, *(each.family.lengths.sum() for each in families))
        self.uses = np.hstack([each.uses for each in families])
        self._known: dict[float, Floats] = {}
        self._inverse = np.linalg.inv(_basis(_NEAR.astype(float))[0])

    def serve(self, families: Sequence[Distinct], model: SubstitutionModel) -> bool:
        ours, theirs = ([c.rate_matrix for c in each.components] for each in (self._model, model))
        return families is self._families and np.array_equal(ours, theirs)

    def at(self, rates: Floats) -> tuple[Floats, Floats]:
        """Rate x column x component, and the derivatives by the log rates."""
        places = np.log(rates.clip(self._slowest, _FASTEST)) / _SPACING
        below = np.floor(places)
        knots = np.exp((below[:, None] + _NEAR) * _SPACING) * (rates > 0)[:, None]
        self._learn(sorted(set(knots.ravel().tolist()) - self._known.keys()))
        values, slopes = (each @ self._inverse for each in _basis(places - below))
        slopes[(rates < self._slowest) | (rates > _FASTEST)] = 0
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


def rate_terrain(curves: RateCurves, coordinates: SubstitutionCoordinates) -> Terrain:
    def read(point: Floats, sloped: bool) -> Reading:
        shares, rates, weights, *_ = coordinates.arrays(point)
        logs, by_log_rate = curves.at(rates)
        logs += log_of(weights)[:, None, None] + log_of(shares)
        tops = logs.max(axis=(0, 2))
        posteriors = np.exp(logs - tops[:, None])
        totals = posteriors.sum(axis=(0, 2))
        posteriors /= totals[:, None]

        @cache
        def scores() -> Floats:
            """Column x coordinate."""
            by_logs = (
                posteriors.sum(axis=0),
                (posteriors * by_log_rate).sum(axis=2).T,
                posteriors.sum(axis=2).T,
            )
            changes = np.array([np.hstack(each[:3]) for each in coordinates.changes(point)])
            return np.asarray(
                np.hstack(by_logs) @ (changes / np.hstack([shares, rates, weights]).clip(1e-300)).T
            )

        total = float(curves.uses @ (tops + np.log(totals)))
        return Reading(
            total, lambda: curves.uses @ scores(), lambda: spread_of(scores(), curves.uses)
        )

    return read
