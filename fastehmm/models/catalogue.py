"""The built-in models by name. Options, model files, fitting and comparing all follow from it."""

from collections.abc import Mapping
from typing import Any

from ..errors import ModelError, brief
from .alphabets import DNA, PROTEIN
from .geometric import H20, Affine
from .indels import IndelModel
from .mixture import IndelMixture
from .site_model import MATRIX_VALUES, RATE_VALUES
from .tkf import TKF91, TKF92
from .values import Kind

ALPHABETS = {"dna": DNA, "rna": DNA, "protein": PROTEIN, "codon": None}  # which depend on the code
INDEL_MODELS: dict[str, type[IndelModel]] = {
    each.name: each for each in (TKF91, TKF92, H20, Affine, IndelMixture)
}
USUAL_INDEL_MODEL = TKF92.name
FITTED_INDEL_MODEL = H20.name  # a TKF equilibrium would tie the two rates together

INDEL_VALUES: dict[str, Kind] = {
    name: kind for model in INDEL_MODELS.values() for name, kind in model.bounds().items()
}
SITE_VALUES = MATRIX_VALUES | RATE_VALUES
VALUES = INDEL_VALUES | SITE_VALUES


def indel_model(
    name: str = USUAL_INDEL_MODEL, *, dna: bool = False, mean_length: float = 300.0, **values: Any
) -> IndelModel:
    """A model for protein or DNA sequences of about `mean_length` residues, with these values.

    A missing rate follows the other: equal to it or, in a TKF model, such that the
    equilibrium has the mean length.
    """
    return preset(named(INDEL_MODELS, name, "indel model"), dna, mean_length, values)


def preset(
    model: type[IndelModel], dna: bool, mean_length: float, values: Mapping[str, Any]
) -> IndelModel:
    return model.preset(dna=dna, mean_length=mean_length, **spelt_out(model, values))


def spelt_out(model: type[IndelModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are set, under the model's own names. Its own go before a shorthand."""
    given = {name: value for name, value in values.items() if value is not None}
    implied = {
        name: value
        for shorthand, names in model.shorthands.items()
        if (value := given.pop(shorthand, None)) is not None
        for name in names
    }
    refuse(given.keys() - model.parameters.keys(), f"the indel model {model.name}")
    return implied | given


def refuse(names: Any, model: str) -> None:
    for name in sorted(names):
        raise ModelError(f"{model} takes no --{name.replace('_', '-')}")


def named[Item](items: Mapping[str, Item], name: object, what: str) -> Item:
    if not isinstance(name, str) or name.lower() not in items:
        raise ModelError(f"no {what} is called {brief(name)}: choose {', '.join(items)}")
    return items[name.lower()]
