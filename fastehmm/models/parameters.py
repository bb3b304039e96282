"""A family's indel and substitution models, by name and value, with any of them left open."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeIs

import numpy as np

from ..errors import ModelError
from . import catalogue
from .alphabets import DNA, PROTEIN, Alphabet
from .catalogue import ALPHABETS, INDEL_MODELS, MATRIX_VALUES, VALUES, named, refuse
from .indels import IndelModel
from .matrices import MATRICES, Matrix
from .substitution import SubstitutionModel

NAMES = ("indel", "subst", "alphabet")


@dataclass(frozen=True, init=False, repr=False)
class Parameters:
    """What is `None` is fitted by `fit`, `reconstruct` and `align`, and preset elsewhere.

    `indel` and `subst` are names, or model objects, which are used as they are. `indel` may also
    be a subclass of `IndelModel`, which is like a name. The other arguments are the parameters
    of those models, and each is an attribute.

    >>> Parameters(indel="tkf91", ins_rate=0.04, del_rate=0.05).indel_model(DNA)
    TKF91(ins_rate=0.04, del_rate=0.05, root_length=None)
    """

    indel: str | type[IndelModel] | IndelModel | None
    subst: str | SubstitutionModel | None
    gamma: float | Literal["fit"] | None
    """The shape of four gamma rate categories. `None` is one rate."""
    alphabet: str | None
    _values: tuple[tuple[str, Any], ...]

    def __init__(
        self,
        *,
        indel: str | type[IndelModel] | IndelModel | None = None,
        subst: str | SubstitutionModel | None = None,
        gamma: float | Literal["fit"] | None = None,
        alphabet: str | None = None,
        _values: Collection[tuple[str, Any]] = (),
        **values: Any,
    ) -> None:
        if isinstance(gamma, bool):
            raise ModelError(f'gamma is a shape, "fit" or None, not {gamma}')
        indel, subst = (part.lower() if isinstance(part, str) else part for part in (indel, subst))  # type: ignore[assignment]
        self.__dict__.update(indel=indel, subst=subst, gamma=gamma, alphabet=alphabet)
        known, values = self._known(), dict(_values) | values
        for name in values.keys() - known:
            raise TypeError(f"no model has a parameter {name!r}: choose from {', '.join(known)}")
        self.__dict__["_values"] = tuple(
            (name, _hashable(values[name])) for name in known if values.get(name) is not None
        )

    def _known(self) -> Collection[str]:
        """In the order in which they are printed."""
        if not _is_indel_class(self.indel):
            return VALUES
        taken = {*NAMES, *MATRIX_VALUES, "gamma", "lengths", *vars(Parameters)}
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
        values |= {**self.matrix_values(), "gamma": self.gamma, "alphabet": self.alphabet}
        return {name: value for name, value in values.items() if value is not None}

    def indel_values(self) -> dict[str, Any]:
        return {name: value for name, value in self._values if name not in MATRIX_VALUES}

    def matrix_values(self) -> dict[str, Any]:
        return {name: value for name, value in self._values if name in MATRIX_VALUES}

    def with_values(self, values: Mapping[str, Any]) -> Parameters:
        return replace(self, **values)

    def stated_alphabet(self) -> Alphabet | None:
        if isinstance(self.subst, SubstitutionModel):
            return self.subst.alphabet
        return None if self.alphabet is None else named(ALPHABETS, self.alphabet, "alphabet")

    @property
    def is_rna(self) -> bool:
        return str(self.alphabet).lower() == "rna"

    def implied_alphabet(self) -> Alphabet:
        """Where there are no sequences to go by."""
        matrix = MATRICES.get(self.subst) if isinstance(self.subst, str) else None
        return self.stated_alphabet() or (matrix.alphabet if matrix else PROTEIN)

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

    def matrix(self, alphabet: Alphabet) -> Matrix | None:
        """`None` for a model given as an object."""
        if isinstance(self.subst, SubstitutionModel):
            return None
        return named(MATRICES, self._matrix_name(alphabet), "substitution model")

    def _matrix_name(self, alphabet: Alphabet) -> object:
        return self.subst or ("jc69" if alphabet == DNA else "lg")

    def substitution_model(self, alphabet: Alphabet) -> SubstitutionModel:
        values = self.matrix_values()
        if matrix := self.matrix(alphabet):
            unused = values.keys() - matrix.parameters.keys()
            refuse(unused, f"the substitution model {self._matrix_name(alphabet)}")
            model = matrix.model(values)
        else:
            refuse(values, "a substitution model given as an object")
            assert isinstance(self.subst, SubstitutionModel)
            model = self.subst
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
            values = {"indel": self.indel or indel.name}
            values |= dict.fromkeys(indel.shorthands) | indel.values()
        substitution = replace(self, gamma=None).substitution_model(alphabet)
        if not isinstance(self.subst, SubstitutionModel):
            values["subst"] = substitution.name
            values["alphabet"] = "RNA" if self.is_rna else alphabet.name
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
        return self.with_values(dict.fromkeys(dropped) | options.given())

    def as_dict(self) -> dict[str, Any]:
        """The values that are set, fit for JSON. A model of the user's gives only its name."""
        values = self.given()
        for key, value in values.items():
            if isinstance(value, type | IndelModel | SubstitutionModel):
                values[key] = f"custom ({getattr(value, '__name__', type(value).__name__)})"
            elif not isinstance(value, str):
                is_list = hasattr(value, "__len__")
                values[key] = [float(v) for v in value] if is_list else float(value)
        return values


def _is_indel_class(indel: object) -> TypeIs[type[IndelModel]]:
    return isinstance(indel, type) and issubclass(indel, IndelModel)


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | np.ndarray) and np.iterable(value) else value
