"""A family's indel and substitution models, by name and value, with any of them left open."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from ..errors import ModelError
from .alphabets import DNA, PROTEIN, Alphabet
from .geometric import GeometricModel
from .indels import IndelModel
from .presets import indel_model
from .substitution import SubstitutionModel, gtr, hky, jc69, jtt, lg, wag

ALPHABETS = {"dna": DNA, "rna": DNA, "protein": PROTEIN}
SUBSTITUTION_MODELS: dict[str, Callable[..., SubstitutionModel]] = {
    "jc69": jc69,
    "hky": hky,
    "gtr": gtr,
    "lg": lg,
    "wag": wag,
    "jtt": jtt,
}
LISTS = ("frequencies", "exchangeabilities")
_SUBSTITUTION_VALUES = ("kappa", *LISTS)
_INDEL_VALUES = ("ins_rate", "del_rate", "extension", "root_length")
_EXTENSIONS = ("ins_extension", "del_extension")


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """What is `None` is fitted by `fit`, `reconstruct` and `align`, and preset elsewhere.

    `indel` and `subst` are names, or model objects, which are used as they are.

    >>> Parameters(indel="tkf91", ins_rate=0.04, del_rate=0.05).indel_model(DNA)
    TKF91(ins_rate=0.04, del_rate=0.05, root_length=None)
    """

    indel: str | IndelModel | None = None
    ins_rate: float | None = None
    del_rate: float | None = None
    extension: float | None = None
    ins_extension: float | None = None
    del_extension: float | None = None
    root_length: float | None = None
    subst: str | SubstitutionModel | None = None
    kappa: float | None = None
    frequencies: Sequence[float] | None = None
    exchangeabilities: Sequence[float] | None = None
    gamma: float | Literal["fit"] | None = None
    """The shape of four gamma rate categories. `None` is one rate."""
    alphabet: str | None = None

    def __post_init__(self) -> None:
        for key in ("indel", "subst"):
            if isinstance(name := getattr(self, key), str):
                object.__setattr__(self, key, name.lower())
        if isinstance(self.gamma, bool):
            raise ModelError(f'gamma is a shape, "fit" or None, not {self.gamma}')
        for key in LISTS:
            if isinstance(values := getattr(self, key), list | np.ndarray) and np.iterable(values):
                object.__setattr__(self, key, tuple(values))

    def stated_alphabet(self) -> Alphabet | None:
        if isinstance(self.subst, SubstitutionModel):
            return self.subst.alphabet
        if self.alphabet is None:
            return None
        return ALPHABETS[_one_of(ALPHABETS, self.alphabet, "alphabet")]

    @property
    def is_rna(self) -> bool:
        return str(self.alphabet).lower() == "rna"

    def implied_alphabet(self) -> Alphabet:
        """Where there are no sequences to go by."""
        return self.stated_alphabet() or (DNA if self.subst in ("jc69", "hky", "gtr") else PROTEIN)

    def indel_model(self, alphabet: Alphabet, mean_length: float = 300.0) -> IndelModel:
        if isinstance(self.indel, IndelModel):
            self._refuse((*_INDEL_VALUES, *_EXTENSIONS), "an indel model given as an object")
            return self.indel
        name = "tkf92" if self.indel is None else self.indel
        given = self._given(_INDEL_VALUES)
        model = indel_model(name, dna=alphabet == DNA, mean_length=mean_length, **given)
        if isinstance(model, GeometricModel):
            return replace(model, **self._given(_EXTENSIONS))
        self._refuse(_EXTENSIONS, f"the indel model {name}")
        return model

    def substitution_model(self, alphabet: Alphabet) -> SubstitutionModel:
        if isinstance(self.subst, SubstitutionModel):
            self._refuse(_SUBSTITUTION_VALUES, "a substitution model given as an object")
            model = self.subst
        else:
            name = self.subst or ("jc69" if alphabet == DNA else "lg")
            make = SUBSTITUTION_MODELS[_one_of(SUBSTITUTION_MODELS, name, "substitution model")]
            unused = [key for key in _SUBSTITUTION_VALUES if key not in _arguments_of(name)]
            self._refuse(unused, f"the substitution model {name}")
            model = make(**self._given(_SUBSTITUTION_VALUES))
        if model.alphabet != alphabet:
            raise ModelError(
                f"--subst {model.name} is for {model.alphabet.name}, and the sequences were read "
                f"as {alphabet.name}: choose another model, or give --alphabet"
            )
        if self.gamma == "fit":
            raise ModelError("only fit, reconstruct and align fit the gamma shape: give a number")
        return model if self.gamma is None else model.with_gamma(self.gamma)

    def completed(self, alphabet: Alphabet, mean_length: float = 300.0) -> Parameters:
        """These, with the preset for each name and indel value that is open."""
        indel = self.indel_model(alphabet, mean_length)
        values: dict[str, Any] = {}
        if not isinstance(self.indel, IndelModel):
            values = {"indel": indel.name, "extension": None, **vars(indel)}
        substitution = replace(self, gamma=None).substitution_model(alphabet)
        if not isinstance(self.subst, SubstitutionModel):
            values["subst"] = substitution.name
            values["alphabet"] = "RNA" if self.is_rna else alphabet.name
        return replace(self, **values)

    def overridden_by(self, options: Parameters) -> Parameters:
        """These values, from a model file, with each of the options that is set in its place."""
        if self.indel is not None and options.indel not in (None, self.indel):
            raise ModelError(
                f"the model file is for --indel {self.indel}, and its rates would mean something "
                f"else in {options.indel}: leave out --indel or --model"
            )
        dropped: dict[str, Any] = {}
        if options.extension is not None:
            dropped |= dict.fromkeys(_EXTENSIONS)
        if self.subst is not None and options.subst not in (None, self.subst):
            dropped |= dict.fromkeys(_SUBSTITUTION_VALUES)
        return replace(self, **dropped | options._given(KEYS))

    def as_dict(self) -> dict[str, Any]:
        """The values that are set, fit for JSON. A model object gives only its name."""
        values = self._given(KEYS)
        for key, value in values.items():
            if isinstance(value, IndelModel | SubstitutionModel):
                values[key] = f"custom ({type(value).__name__})"
            elif not isinstance(value, str):
                values[key] = (
                    [float(v) for v in value] if hasattr(value, "__len__") else float(value)
                )
        return values

    def _given(self, keys: Sequence[str]) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def _refuse(self, keys: Sequence[str], model: str) -> None:
        for key in self._given(keys):
            raise ModelError(f"{model} takes no --{key.replace('_', '-')}")


KEYS = tuple(field.name for field in fields(Parameters))


def _arguments_of(name: str) -> Sequence[str]:
    return tuple(inspect.signature(SUBSTITUTION_MODELS[name]).parameters)


def _one_of(names: dict[str, Any], name: object, what: str) -> str:
    if not isinstance(name, str) or name.lower() not in names:
        raise ModelError(f"no {what} is called {name!r}: choose {', '.join(names)}")
    return name.lower()
