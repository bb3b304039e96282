"""A model's open values as a point that may lie anywhere. Gaps and residues have one each."""

from abc import ABC, abstractmethod
from itertools import islice
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats
from ..history.branches import terms_of
from ..history.residues import substitution_logs
from ..models.alphabets import Alphabet
from ..models.catalogue import spelt_out
from ..models.events import events_per_site
from ..models.matrices import GAMMA
from ..models.parameters import Parameters
from ..models.values import Free, Kind, Quantity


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
    def logs(self, model: Parameters, lengths: Floats) -> Floats:
        """The root's log weights, and those of a branch of each length."""

    @abstractmethod
    def _open_kinds(self, given: Parameters) -> dict[str, Kind]: ...

    @abstractmethod
    def _free_values(self) -> dict[str, Free]: ...

    def _settled(self, values: dict[str, Any]) -> dict[str, Any]:
        return values

    def _derived(self, model: Parameters) -> dict[str, Quantity]:
        return {}


class IndelCoordinates(Coordinates):
    def logs(self, model: Parameters, lengths: Floats) -> Floats:
        return terms_of(model.indel_model(self._alphabet), lengths).logs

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
    def logs(self, model: Parameters, lengths: Floats) -> Floats:
        return substitution_logs(model.substitution_model(self._alphabet), lengths)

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
