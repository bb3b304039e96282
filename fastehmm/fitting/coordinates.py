"""A model's open values as a point that may lie anywhere. Gaps and residues have one each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..history.branches import terms_of
from ..history.indel_slopes import Branches, IndelSlopes
from ..models.alphabets import Alphabet
from ..models.catalogue import spelt_out
from ..models.events import events_per_site
from ..models.parameters import Parameters
from ..models.site_model import RATE_VALUES, WITHOUT_MATRICES, Arrays, rise
from ..models.substitution import SubstitutionModel
from ..models.values import Bounds, Free, Kind, Quantity

_STEP = 1e-7


class Table(NamedTuple):
    """The root's log weights and those at a grid's points."""

    logs: Floats
    gradient: Callable[[Floats], Floats]
    """From the derivatives by `logs` to those by the coordinates."""


class Coordinates(ABC):
    """`given` is what the user fixed, and `start` has a value for all that it must."""

    def __init__(self, given: Parameters, start: Parameters, alphabet: Alphabet) -> None:
        self._start, self._alphabet = start, alphabet
        self._open = self._open_kinds(given)
        self._free = self._free_values()
        parts = {name: kind.coordinates(value) for name, (value, kind) in self._free.items()}
        self.names = [name for name, part in parts.items() for _ in part]
        self.origin: Floats = np.array([x for part in parts.values() for x in part])

    def parameters(self, point: Floats) -> Parameters:
        return self._start.with_values(self._settled(self._values(point)))

    def _values(self, point: Floats) -> dict[str, Any]:
        rest = iter(point.tolist())
        return {
            name: kind.value(list(islice(rest, self.names.count(name))))
            for name, (_, kind) in self._free.items()
        }

    def quantities(self, point: Floats) -> dict[str, Quantity]:
        """What is reported, with an interval."""
        model = self.parameters(point)
        quantities: dict[str, Quantity] = {}
        for name, kind in self._open.items():
            quantities |= kind.reported(name, getattr(model, name))
        return quantities | self._derived(model)

    @abstractmethod
    def _open_kinds(self, given: Parameters) -> dict[str, Kind]: ...

    @abstractmethod
    def _free_values(self) -> dict[str, Free]: ...

    def _settled(self, values: dict[str, Any]) -> dict[str, Any]:
        return values

    def _derived(self, model: Parameters) -> dict[str, Quantity]:
        return {}


class IndelCoordinates(Coordinates):
    def table(self, point: Floats, lengths: Floats) -> Table:
        def moved(axis: Floats, x: float) -> Branches:
            return Branches(
                self.parameters(point + (x - 1) * axis).indel_model(self._alphabet), lengths
            )

        def gradient(counts: Floats) -> Floats:
            slopes = IndelSlopes(here, counts)
            curves = (partial(moved, axis) for axis in np.eye(len(point)))
            return np.array([slopes.along(curve, 1, Bounds()).sum() for curve in curves])

        here = moved(point, 1)
        return Table(terms_of(*here).logs, gradient)

    def starts(self) -> list[Parameters]:
        """This one, and the model's others as far as their values are open."""
        others = (
            {n: each[n] for n in each if n in self._open} for each in self._model.other_starts
        )
        starts = (self._start.with_values(each) for each in others)
        return [self._start, *(each for each in starts if each != self._start)]

    def _open_kinds(self, given: Parameters) -> dict[str, Kind]:
        self._model = self._start.indel_model(self._alphabet)
        if (kind := self._start.indel_class()) is None:
            return {}
        fixed = spelt_out(kind, given.indel_values())
        return {
            name: each for name, each in kind.bounds().items() if each.fitted and name not in fixed
        }

    def _free_values(self) -> dict[str, Free]:
        return self._model.free(self._open)

    def _settled(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._model.settled(self._open, values)

    def _derived(self, model: Parameters) -> dict[str, Quantity]:
        if self._start.indel_class() is None:
            return {}
        rates = events_per_site(model.indel_model(self._alphabet))
        return {name: Quantity(rate) for name, rate in rates.items()}


class SubstitutionCoordinates(Coordinates):
    @property
    def moves_matrices(self) -> bool:
        return bool(self._open.keys() - WITHOUT_MATRICES)

    @property
    def moves_rates(self) -> bool:
        return bool(self._open.keys() & RATE_VALUES)

    def model(self, point: Floats) -> SubstitutionModel:
        return self._sites.model(self._all_values(point))

    def arrays(self, point: Floats) -> Arrays:
        """Without the matrices."""
        return self._sites.arrays(self._all_values(point), matrices=False)

    def changes(self, point: Floats) -> list[Arrays]:
        """The derivatives of the model's arrays by each coordinate."""
        values, changes = self._all_values(point), list[Arrays]()
        here = self._sites.arrays(values, self.moves_matrices)
        for name, kind in self._open.items():
            own = point[len(changes) :][: self.names.count(name)]
            for nudged in (own + _STEP * np.eye(len(own))).tolist():
                moved = values | {name: kind.value(nudged)}
                there = self._sites.arrays(moved, name not in WITHOUT_MATRICES)
                changes.append(rise(here, there, _STEP))
        return changes

    def _all_values(self, point: Floats) -> dict[str, Any]:
        return self._fixed | self._values(point)

    def _open_kinds(self, given: Parameters) -> dict[str, Kind]:
        self._sites, stated = self._start.site_model(self._alphabet), given.site_values()
        self._fixed = self._start.site_values()
        kinds = self._sites.kinds.items()
        return {n: kind for n, kind in kinds if kind.fitted and stated.get(n, "fit") == "fit"}

    def _free_values(self) -> dict[str, Free]:
        return {name: Free(getattr(self._start, name), kind) for name, kind in self._open.items()}

    def _settled(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._sites.tidied(self._fixed | values, self._open)

    def _derived(self, model: Parameters) -> dict[str, Quantity]:
        if not self._sites.rate_model.omegas:
            return {}
        return {"mean_omega": Quantity(float(np.dot(model.omega, model.omega_weights)))}
