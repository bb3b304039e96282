"""A model's open values as a point that may lie anywhere: logs, log odds and log ratios."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats
from ..models.alphabets import DNA, Alphabet
from ..models.parameters import Parameters

_PAIRS = ("AC", "AG", "AT", "CG", "CT", "GT")


def is_probability(name: str) -> bool:
    return name.endswith("extension") or name.startswith("share_")


def unbounded(name: str, value: float) -> float:
    """The scale on which a value is fitted, and on which its interval is taken."""
    value = max(value, 1e-300)
    return math.log(value / max(1 - value, 1e-16) if is_probability(name) else value)


def bounded(name: str, x: float) -> float:
    odds = math.exp(min(x, 700))
    return odds / (1 + odds) if is_probability(name) else odds


class Coordinates:
    """`given` is what the user fixed. `start` has a value for everything."""

    def __init__(self, given: Parameters, start: Parameters, alphabet: Alphabet) -> None:
        self._given, self._start, self._alphabet = given, start, alphabet
        values = self._open_values()
        self.names = tuple(values)
        self.origin: Floats = np.array([unbounded(*item) for item in values.items()])

    def parameters(self, point: Floats) -> Parameters:
        values = {
            name: bounded(name, x) for name, x in zip(self.names, point.tolist(), strict=True)
        }
        return replace(self._start, **self._fields(values))

    def _open_values(self) -> dict[str, float]:
        raise NotImplementedError

    def _fields(self, values: dict[str, float]) -> dict[str, Any]:
        raise NotImplementedError

    def quantities(self, model: Parameters) -> dict[str, float]:
        """What is reported, with an interval."""
        raise NotImplementedError


class IndelCoordinates(Coordinates):
    """At a TKF equilibrium, the mean number of fragments stands in for one of the rates."""

    def _open_fields(self) -> list[str]:
        if not isinstance(self._start.indel, str):
            return []
        extensions = {"tkf91": [], "tkf92": ["extension"]}.get(self._start.indel)
        if extensions is None:
            extensions = ["ins_extension", "del_extension"] * (self._given.extension is None)
        names = ["del_rate", "ins_rate", *extensions]
        return [name for name in names if getattr(self._given, name) is None]

    def _open_values(self) -> dict[str, float]:
        values = {name: getattr(self._start, name) for name in self._open_fields()}
        rates = [name for name in values if name.endswith("rate")]
        if rates and self._start.root_length is None:
            del values[rates[-1]]
            model = self._start.indel_model(self._alphabet)
            values["fragments"] = model.ins_rate / max(model.del_rate - model.ins_rate, 1e-300)
        return values

    def _fields(self, values: dict[str, float]) -> dict[str, Any]:
        if "fragments" in values:
            ratio = 1 / (1 + 1 / values.pop("fragments"))
            if self._given.ins_rate is None:
                values["ins_rate"] = (values.get("del_rate") or self._given.del_rate or 0) * ratio
            else:
                values["del_rate"] = self._given.ins_rate / ratio
        return values

    def quantities(self, model: Parameters) -> dict[str, float]:
        if model.ins_rate is None or model.del_rate is None:
            return {}
        fragments_a_site = 1 - (model.extension or 0) if model.indel == "tkf92" else 1
        return {
            **{name: getattr(model, name) for name in sorted(self._open_fields(), key=_ins_first)},
            "insertions_per_site": model.ins_rate * fragments_a_site,
            "deletions_per_site": model.del_rate * fragments_a_site,
        }


def _ins_first(name: str) -> tuple[bool, bool]:
    return name.endswith("extension"), name.startswith("del")


class SubstitutionCoordinates(Coordinates):
    """A list's entries are taken relative to its last. Protein models keep their frequencies."""

    def _open_values(self) -> dict[str, float]:
        given, start, values = self._given, self._start, {}
        if start.subst == "hky" and given.kappa is None:
            values["kappa"] = start.kappa or 2.0
        if start.subst == "gtr" and given.exchangeabilities is None:
            values |= _ratios(_PAIRS, start.exchangeabilities or [1.0] * 6)
        if start.subst in ("hky", "gtr") and given.frequencies is None:
            values |= _ratios(DNA.symbols, start.frequencies or [1.0] * 4)
        if given.gamma == "fit":
            values["gamma"] = float(start.gamma or 1.0)
        return values

    def _fields(self, values: dict[str, float]) -> dict[str, Any]:
        fields: dict[str, Any] = {key: values[key] for key in ("kappa", "gamma") if key in values}
        if "AC" in values:
            fields["exchangeabilities"] = tuple(values.get(pair, 1.0) for pair in _PAIRS)
        if "A" in values:
            ratios = [values.get(symbol, 1.0) for symbol in DNA.symbols]
            fields["frequencies"] = tuple(ratio / sum(ratios) for ratio in ratios)
        return fields

    def quantities(self, model: Parameters) -> dict[str, float]:
        values = {name: getattr(model, name) for name in self.names if name in ("kappa", "gamma")}
        if "AC" in self.names and model.exchangeabilities:
            values |= {f"rate_{k}": v for k, v in _ratios(_PAIRS, model.exchangeabilities).items()}
        if "A" in self.names and model.frequencies:
            shares = zip(DNA.symbols, model.frequencies, strict=True)
            values |= {f"share_{symbol}": share for symbol, share in shares}
        return values


def _ratios(names: tuple[str, ...], values: Any) -> dict[str, float]:
    return {name: value / values[-1] for name, value in zip(names[:-1], values, strict=False)}
