"""Models of indels with geometric lengths, which start at a rate per site."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..ehmm import Transducer
from ..errors import ModelError
from ._h20 import transitions
from .indels import check_range, geometric_root
from .rated import RATES, ROOT_LENGTH, Preset, RatedModel, Transitions, Weight, waiting
from .values import Bounds

H20_LIMIT = 50
EXTENSIONS = {
    "ins_extension": Bounds(0, 1, "Probability that an insertion goes on."),
    "del_extension": Bounds(0, 1, "Probability that a deletion goes on."),
}


@dataclass(frozen=True)
class GeometricModel(RatedModel):
    """These have no equilibrium, so the root's mean length is a parameter."""

    ins_rate: float
    del_rate: float
    ins_extension: float
    del_extension: float
    root_length: float = 300.0

    parameters = RATES | EXTENSIONS | ROOT_LENGTH
    shorthands: ClassVar[Mapping[str, tuple[str, ...]]] = {"extension": tuple(EXTENSIONS)}

    def __post_init__(self) -> None:
        self._check_rates()
        check_range("the insertion extension probability", self.ins_extension, below=1)
        check_range("the deletion extension probability", self.del_extension, below=1)
        check_range("the root's mean length", self.root_length)

    @classmethod
    def preset(cls, *, dna: bool, mean_length: float, **given: Any) -> Self:
        """A missing rate equals the other."""
        usual = Preset.of(dna)
        others = dict.fromkeys(EXTENSIONS, usual.extension) | {"root_length": max(mean_length, 1.0)}
        return cls(**others | given | cls._rates(given, usual.site_rate))

    def root(self) -> Transducer:
        return geometric_root(self.root_length)


class Affine(GeometricModel):
    """Affine gaps, as in Historian: a deletion is never followed by an insertion."""

    name = "affine"
    takes_zero_rates = True

    def _transitions(self, length: Weight) -> Transitions:
        x, y = self.ins_extension, self.del_extension
        births, deaths = self.ins_rate * length, self.del_rate * length
        matched = {"I": -np.expm1(-births), "W": np.exp(-births)}
        return {
            "W": waiting(np.exp(-deaths), -np.expm1(-deaths)),
            "WD": waiting(1 - y, y),
            "S": matched,
            "M": matched,
            "D": {"WD": 1.0},
            "I": {"I": x, "W": 1 - x},
        }


class H20(GeometricModel):
    """Holmes's (2020) approximation to the general geometric indel model."""

    name = "h20"

    def _transitions(self, length: Weight) -> Transitions:
        rates = self.ins_rate, self.del_rate
        after = h20_weights(*rates, self.ins_extension, self.del_extension, length)
        waits = {f"W{state}": waiting(*after[state][2:]) for state in "MDI"}
        leaving = {state: {"I": after[state][0], f"W{state}": after[state][1]} for state in "MDI"}
        return waits | {"S": leaving["M"]} | leaving


def h20_weights(lam: float, mu: float, x: float, y: float, length: Weight) -> dict[str, Weight]:
    """After each of M, D and I: the weights to insert, to wait, and then to match or to delete."""
    longest = float(length.max(initial=0))
    if (z := longest * (lam / (1 - x) + mu / (1 - y))) > H20_LIMIT:
        raise ModelError(
            f"a branch of length {longest:g} has {z:.3g} residues inserted or deleted a site, "
            f"and H20 is tested only to {H20_LIMIT}: use TKF92, or check the length's units"
        )
    weights = transitions(lam=lam, mu=mu, x=x, y=y, lengths=np.ravel(length))
    return dict(zip("MDI", weights.reshape(3, 4, *length.shape), strict=True))
