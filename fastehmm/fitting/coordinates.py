"""A model's open values as a point that may lie anywhere. Gaps and residues have one each."""

from abc import ABC, abstractmethod
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats
from ..history.branches import terms_of
from ..history.indel_slopes import Branches, IndelSlopes
from ..history.residues import pooled_slopes, substitution_logs
from ..models.alphabets import Alphabet
from ..models.catalogue import spelt_out
from ..models.events import events_per_site
from ..models.matrices import GAMMA
from ..models.parameters import Parameters
from ..models.values import Bounds, Free, Kind, Quantity
from .surface import Table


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
        rest = iter(point.tolist())
        values = {
            name: kind.value(list(islice(rest, self.names.count(name))))
            for name, (_, kind) in self._free.items()
        }
        return self._start.with_values(self._settled(values))

    def quantities(self, point: Floats) -> dict[str, Quantity]:
        """What is reported, with an interval."""
        model = self.parameters(point)
        quantities: dict[str, Quantity] = {}
        for name, kind in self._open.items():
            quantities |= kind.reported(name, getattr(model, name))
        return quantities | self._derived(model)

    @abstractmethod
    def table(self, point: Floats, lengths: Floats) -> Table: ...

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
    def table(self, point: Floats, lengths: Floats, by_scale: bool = False) -> Table:
        """With `by_scale`, the gradient has one more entry, for the log of all lengths."""
        values = self.parameters(point)
        model = values.substitution_model(self._alphabet)
        logs = substitution_logs(model, lengths)

        def gradient(counts: Floats) -> Floats:
            slopes = pooled_slopes(model, lengths, logs, counts)
            # Each coordinate is a log, and a list's last entry stays as it is.
            by_logs = slopes.by_logs(self._open, values.gamma).items()
            parts = [np.ravel(each)[: self.names.count(name)] for name, each in by_logs]
            return np.hstack(
                [*parts, [lengths @ slopes.by_lengths.sum(axis=1)] if by_scale else []]
            )

        return Table(logs, gradient)

    def _open_kinds(self, given: Parameters) -> dict[str, Kind]:
        matrix = self._start.matrix(self._alphabet)
        kinds = {
            name: kind
            for name, kind in (matrix.parameters if matrix else {}).items()
            if kind.fitted and getattr(given, name) is None
        }
        return kinds | ({"gamma": GAMMA} if given.gamma == "fit" else {})

    def _free_values(self) -> dict[str, Free]:
        return {name: Free(getattr(self._start, name), kind) for name, kind in self._open.items()}
