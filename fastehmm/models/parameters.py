"""A family's indel and substitution models, by name and value, with any of them left open."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import Any, Literal, TypeIs

import numpy as np

from ..errors import ModelError, brief
from . import catalogue
from .alphabets import DNA, PROTEIN, Alphabet
from .catalogue import ALPHABETS, INDEL_MODELS, SITE_VALUES, VALUES, named, refuse
from .codons import STANDARD_CODE, Codons, codons
from .indels import IndelModel
from .matrices import MATRICES
from .notation import EQUAL, RateModel, Structure, parsed
from .site_mixture import coarse
from .site_model import MATRIX_VALUES, RATE_VALUES, SiteModel
from .substitution import SubstitutionModel

NAMES = ("indel", "subst", "rate_model", "alphabet", "genetic_code")
CUSTOM = "custom ("
_OF_VARIATION = (*RATE_VALUES, "omega_weights")


@dataclass(frozen=True, init=False, repr=False)
class Parameters:
    """What is `None` is fitted by `fit`, `reconstruct` and `align`, and preset elsewhere.

    `indel` and `subst` are names, or model objects, which are used as they are. `indel` may also
    be a subclass of `IndelModel`, which is like a name. The other arguments are the parameters
    of those models, and each is an attribute. A model string in `subst` is taken apart.

    >>> Parameters(indel="tkf91", ins_rate=0.04, del_rate=0.05).indel_model(DNA)
    TKF91(ins_rate=0.04, del_rate=0.05, root_length=None)
    >>> Parameters(subst="LG+F+I{0.2}+G")
    Parameters(subst='lg+f', rate_model='i+g4', invariant=0.2)
    """

    indel: str | type[IndelModel] | IndelModel | None
    subst: str | SubstitutionModel | None
    rate_model: str | None
    """How sites differ, such as "i+g4", "r3" or "equal". Values imply theirs, as `gamma` does."""
    gamma: float | Literal["fit"] | None
    """The shape of the gamma rates."""
    alphabet: str | None
    genetic_code: int | None
    _values: tuple[tuple[str, Any], ...]

    def __init__(
        self,
        *,
        indel: str | type[IndelModel] | IndelModel | None = None,
        subst: str | PathLike[str] | SubstitutionModel | None = None,
        rate_model: str | None = None,
        gamma: float | Literal["fit"] | None = None,
        alphabet: str | None = None,
        genetic_code: int | None = None,
        _values: Collection[tuple[str, Any]] = (),
        **values: Any,
    ) -> None:
        if isinstance(gamma, bool):
            raise ModelError(f'gamma is a shape, "fit" or None, not {gamma}')
        values = dict(_values) | values | {"subst": subst, "rate_model": rate_model, "gamma": gamma}
        values = _taken_apart({name: _hashable(value) for name, value in values.items()})
        self.__dict__.update(
            {name: values.pop(name) for name in ("subst", "rate_model", "gamma")},
            indel=indel.lower() if isinstance(indel, str) else indel,
            alphabet=alphabet,
            genetic_code=genetic_code,
        )
        known = self._known()
        for name in values.keys() - known:
            raise TypeError(f"no model has a parameter {name!r}: choose from {', '.join(known)}")
        self.__dict__["_values"] = tuple(
            (name, values[name]) for name in known if values.get(name) is not None
        )
        if self.rate_model == EQUAL and any(self._implied_rate_model()):
            self.__dict__["rate_model"] = None  # a value that is given goes first

    def _known(self) -> Collection[str]:
        """In the order in which they are printed."""
        if not _is_indel_class(self.indel):
            return VALUES
        taken = {*NAMES, *SITE_VALUES, "lengths", *vars(Parameters)}
        for name in self.indel.bounds().keys() & taken:
            raise ModelError(f"{self.indel.__name__} cannot call a parameter {name!r}: it is taken")
        return dict.fromkeys([*self.indel.parameters, *self.indel.shorthands, *VALUES])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._known():
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return dict(self._values).get(name)

    def __repr__(self) -> str:
        return f"Parameters({', '.join(f'{key}={value!r}' for key, value in self.given().items())})"

    def given(self) -> dict[str, Any]:
        """All that is set."""
        values = {"indel": self.indel, **self.indel_values(), "subst": self.subst}
        values |= {"rate_model": self.rate_model, **self.site_values(), "alphabet": self.alphabet}
        values["genetic_code"] = self.genetic_code
        return {name: value for name, value in values.items() if value is not None}

    def indel_values(self) -> dict[str, Any]:
        return {name: value for name, value in self._values if name not in SITE_VALUES}

    def site_values(self) -> dict[str, Any]:
        """Those of the substitution model and of its rates."""
        values = dict(self._values, gamma=self.gamma)
        return {name: values[name] for name in SITE_VALUES if values.get(name) is not None}

    def with_values(self, values: Mapping[str, Any]) -> Parameters:
        return replace(self, **values)

    def _structure(self) -> Structure | None:
        return parsed(self.subst).structure if isinstance(self.subst, str) else None

    def _reads(self) -> str | None:
        structure = None if _is_stand_in(self.subst) else self._structure()
        return structure and structure.matrix.reads

    def stated_alphabet(self) -> Alphabet | None:
        if isinstance(self.subst, SubstitutionModel):
            return self.subst.alphabet
        if self.alphabet is not None and (plain := named(ALPHABETS, self.alphabet, "alphabet")):
            if self.genetic_code is not None:
                raise ModelError(f"--genetic-code is for codons, not --alphabet {self.alphabet}")
            return plain
        for_codons = self.alphabet, self.genetic_code, self.omega, self.omega_weights
        is_implied = self._reads() == "codon" or self.rate_classes().omegas
        if is_implied or any(value is not None for value in for_codons):
            return codons(STANDARD_CODE if self.genetic_code is None else self.genetic_code)
        return None

    @property
    def allows_codons(self) -> bool:
        """Whether DNA may be read as codons: nothing that is given is for single bases."""
        if (stated := self.stated_alphabet()) is not None:
            return isinstance(stated, Codons)
        return self.subst is None and self.exchangeabilities is None

    @property
    def is_rna(self) -> bool:
        return str(self.alphabet).lower() == "rna"

    def implied_alphabet(self) -> Alphabet:
        """Where there are no sequences to go by."""
        return self.stated_alphabet() or (DNA if self._reads() == "DNA" else PROTEIN)

    def indel_class(self) -> type[IndelModel] | None:
        """`None` for a model given as an object."""
        if isinstance(self.indel, IndelModel):
            return None
        if _is_indel_class(self.indel):
            return self.indel
        name = catalogue.USUAL_INDEL_MODEL if self.indel is None else self.indel
        return named(INDEL_MODELS, name, "indel model")

    def indel_model(self, alphabet: Alphabet, mean_length: float = 300.0) -> IndelModel:
        if model := self.indel_class():
            return catalogue.preset(model, alphabet == DNA, mean_length, self.indel_values())
        refuse(self.indel_values(), "an indel model given as an object")
        assert isinstance(self.indel, IndelModel)
        return self.indel

    def _implied_rate_model(self) -> RateModel:
        free = self.category_rates or self.category_weights
        omegas = self.omega if isinstance(self.omega, tuple) else self.omega_weights
        counts = (
            len(each) if isinstance(each, tuple) else int(bool(each)) for each in (free, omegas)
        )
        return RateModel(self.invariant is not None, 4 * (self.gamma is not None), *counts)

    def rate_classes(self) -> RateModel:
        """`rate_model`, and what the values imply besides."""
        implied = self._implied_rate_model()
        named = (self.rate_model and parsed(self.rate_model).rates) or RateModel()
        rates = RateModel._make(own or other for own, other in zip(named, implied, strict=True))
        if rates.gamma and rates.free:
            raise ModelError("gamma rates and free rates exclude each other: give one of them")
        return rates

    @property
    def leaves_rates_open(self) -> bool:
        """Whether a fit chooses how rates vary."""
        is_object = isinstance(self.subst, SubstitutionModel)
        return not is_object and self.rate_model is None and not any(self.rate_classes())

    def with_rate_model(self, name: str | None) -> Parameters:
        """In place of this one's, and without its values."""
        dropped = [*_OF_VARIATION, *["omega"] * isinstance(self.omega, tuple)]
        return self.with_values(dict.fromkeys(dropped) | {"rate_model": name})

    def site_model(self, alphabet: Alphabet) -> SiteModel:
        source: Any = self.subst
        if not isinstance(source, SubstitutionModel):
            usual = "gy94" if isinstance(alphabet, Codons) else "jc69" if alphabet == DNA else "lg"
            source = self._structure() or parsed(usual).structure
        model = SiteModel(source, self.rate_classes(), alphabet)
        what = f"the substitution model {model.name}"
        if source is self.subst:
            what = "a substitution model given as an object"
        refuse(self.site_values().keys() - model.kinds.keys(), what)
        return model

    def substitution_model(self, alphabet: Alphabet) -> SubstitutionModel:
        model, values = self.site_model(alphabet), self.site_values()
        if self.gamma == "fit":
            raise ModelError("only fit, reconstruct and align fit the gamma shape: give a number")
        is_asked = (structure := self._structure()) and structure.frequencies  # not by default
        if model.counting and is_asked and "frequencies" not in values:
            raise ModelError(
                f"{model.name} counts its frequencies from a family, and there is none here: "
                "give them, as in +F{0.1,0.2,0.3,0.4}"
            )
        return model.model(values)

    def counted_from(self, alphabet: Alphabet, sequences: Iterable[Iterable[str]]) -> Parameters:
        """With the frequencies of these sequences, if the model counts them and has none."""
        if self.frequencies is not None or not (sites := self.site_model(alphabet)).counting:
            return self
        rows, counts = np.unique_counts(np.concatenate(list(map(alphabet.encode, sequences))))
        return self.with_values(
            {"frequencies": sites.counted(1.0 * counts, alphabet.profiles[rows])}
        )

    def preset_notes(self, alphabet: Alphabet) -> list[str]:
        """Where nothing is fitted, a string such as LG+G may leave more open than was meant."""
        missing = self.site_model(alphabet).presets.keys() - self.site_values().keys()
        names = " and ".join(name for name in _OF_VARIATION if name in missing)
        return [f"used a preset for {names}: give values, or a model from fit"] * bool(names)

    def coarse(self) -> Parameters:
        """For a search: a mixture of profiles gives way to its matrix alone."""
        if isinstance(self.subst, SubstitutionModel):
            return self.with_values({"subst": coarse(self.subst)})
        if not (structure := self._structure()) or not structure.profiles:
            return self
        is_flat = structure.matrix.name == "poisson"  # its profiles alone make residues alike
        plain = Structure(MATRICES["lg"] if is_flat else structure.matrix, structure.frequencies)
        return self.with_values({"subst": str(plain), "profile_weights": None})

    def completed(self, alphabet: Alphabet, mean_length: float = 300.0) -> Parameters:
        """These, with the preset for each name, indel value and value of the rates that is open."""
        indel = self.indel_model(alphabet, mean_length)
        values: dict[str, Any] = {}
        if not isinstance(self.indel, IndelModel):
            values = {"indel": self.indel or indel.name}
            values |= dict.fromkeys(indel.shorthands) | indel.values()
        sites, given = self.site_model(alphabet), self.site_values()
        sites.model({name: value for name, value in given.items() if value != "fit"})  # checks them
        values |= {n: x for n, x in sites.presets.items() if n in RATE_VALUES and n not in given}
        if not isinstance(self.subst, SubstitutionModel):
            values["subst"], is_shown = sites.name, self.rate_model or self.leaves_rates_open
            values["rate_model"] = str(self.rate_classes()) if is_shown else None
            values["alphabet"] = "RNA" if self.is_rna else alphabet.name
            values["genetic_code"] = getattr(alphabet, "genetic_code", None)
        return self.with_values(values)

    def overridden_by(self, options: Parameters) -> Parameters:
        """These values, from a model file, with each of the options that is set in its place."""
        if self.indel is not None and options.indel not in (None, self.indel):
            raise ModelError(
                f"the model file is for --indel {self.indel}, and its rates would mean something "
                f"else in {options.indel}: leave out --indel or --model"
            )
        dropped = [
            name
            for model in INDEL_MODELS.values()
            for shorthand in model.shorthands.keys() & options.indel_values()
            for name in model.shorthands[shorthand]
        ]
        if self.subst is not None and options.subst not in (None, self.subst):
            dropped += MATRIX_VALUES
        is_other = options.rate_model is not None and options.rate_classes() != self.rate_classes()
        kept = self.with_rate_model(None) if is_other else self
        return kept.with_values(dict.fromkeys(dropped) | options.given())

    def as_dict(self) -> dict[str, Any]:
        """The values that are set, fit for JSON. A model of the user's gives only its name."""
        values = self.given()
        for key, value in values.items():
            if isinstance(value, type | IndelModel | SubstitutionModel):
                values[key] = f"{CUSTOM}{getattr(value, '__name__', type(value).__name__)})"
            elif key == "genetic_code":
                values[key] = int(value)
            elif not isinstance(value, str):
                is_list = hasattr(value, "__len__")
                values[key] = [float(v) for v in value] if is_list else float(value)
        return values


def _is_indel_class(indel: object) -> TypeIs[type[IndelModel]]:
    return isinstance(indel, type) and issubclass(indel, IndelModel)


def _is_stand_in(subst: object) -> bool:
    """For an object, in a saved summary. It is an error only if it is used."""
    return isinstance(subst, str) and subst.startswith(CUSTOM)


def _taken_apart(values: dict[str, Any]) -> dict[str, Any]:
    """`subst` and `rate_model` in their plain forms, and what else they say under its own name."""
    for key in "subst", "rate_model":
        text = values[key]
        if text is None or (key == "subst" and isinstance(text, SubstitutionModel)):
            continue
        if key == "subst" and _is_stand_in(text):
            continue
        if not isinstance(text, str | PathLike):
            raise ModelError(f"{key} must be a model's name, not {brief(text)}")
        structure, rates, own, implied = parsed(fspath(text))
        if key == "rate_model" and structure:
            raise ModelError(f"rate_model is such as I+G4, R3 or {EQUAL}, not {brief(text)}")
        for name, value in own.items():
            if values.get(name) not in (None, value):
                raise ModelError(f"{name} is given twice: in {brief(text)}, and by itself")
        values |= own
        if key == "rate_model":
            values[key] = str(rates)
            continue
        values[key] = structure and str(structure)
        if values["rate_model"] is None:
            is_free = values.get("category_rates") or values.get("category_weights")
            rates = rates or (None if is_free else implied)
            values["rate_model"] = rates and str(rates)
        elif rates and rates != parsed(str(values["rate_model"])).rates:
            raise ModelError(f"the rates are given twice: in {brief(text)}, and as --rate-model")
    return values


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim:
        return tuple(value.ravel())
    return tuple(value) if isinstance(value, list) else value
