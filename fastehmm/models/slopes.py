"""From the derivatives by a substitution model's tables to those by its lengths and arrays."""

from functools import cached_property

import numpy as np

from ..ehmm.arrays import Floats
from .site_model import Arrays
from .substitution import SubstitutionModel, batches


class SubstitutionSlopes:
    """A function's derivatives, as they are gathered from the model's components in turn."""

    def __init__(
        self, model: SubstitutionModel, lengths: Floats, *, times: bool, matrices: bool
    ) -> None:
        """Only those by the `times`, which are lengths times rates, or by the `matrices`."""
        self._model, self._lengths, self._wanted = model, lengths, (times, matrices)
        self._by_times: list[Floats] = []
        self._by_matrices: list[Floats] = []
        self._origins: list[Floats] = []

    def add(self, part: SubstitutionModel, tables: Floats, slopes: Floats, origins: Floats) -> None:
        """`slopes` are by the part's `tables`, and `origins` by the logs of its frequencies."""
        times, matrices = self._wanted
        if times:
            self._by_times.append(_by_times(part, tables, slopes))
        if matrices:
            self._by_matrices.append(
                part.exponential.by_rate_matrix(self._lengths, part.rates, slopes)
            )
        self._origins.append(origins)

    @property
    def by_lengths(self) -> Floats:
        return np.asarray(np.hstack(self._by_times) @ self._model.rates)

    @cached_property
    def by_arrays(self) -> Arrays:
        """For a model whose components all have the same rates."""
        components = self._model.components
        origins = np.vstack(self._origins).reshape(len(components), len(components[0].rates), -1)
        uses, by_rates = origins.sum(axis=2), np.zeros(origins.shape[1])
        if self._by_times:
            by_rates = self._lengths @ np.sum(self._by_times, axis=0)
        return Arrays(
            uses.sum(axis=1) / self._model.component_weights.clip(1e-300),
            by_rates,
            uses.sum(axis=0) / components[0].weights.clip(1e-300),
            np.array(self._by_matrices),
            origins.sum(axis=1) / np.clip([each.frequencies for each in components], 1e-300, 1),
        )


def changes_by_time(model: SubstitutionModel, tables: Floats) -> Floats:
    """dP/dt = Q P, for a model of one matrix. It is one product if the tables lie transposed."""
    rows = tables.mT.reshape(-1, len(model.rate_matrix))
    return np.asarray(rows @ model.rate_matrix.T).reshape(tables.shape).mT


def _by_times(model: SubstitutionModel, tables: Floats, slopes: Floats) -> Floats:
    """Length x class."""
    found = np.empty(tables.shape[:2])
    for some in batches(len(tables), model):
        changes = changes_by_time(model, tables[some])
        # At saturation only rounding is left, which a huge length would magnify.
        is_moving = abs(np.einsum("nkaa->nk", changes)) > 1e-14 * model.exponential.event_rate
        found[some] = np.einsum("nkab,nkab->nk", slopes[some], changes) * is_moving
    return found
