"""Models of indels with geometric lengths, which start at a rate per site."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..ehmm import Transducer
from ..errors import ModelError
from ._h20 import integrate
from .indels import IndelModel, Leaving, Waiting, branch_transducer, check_range, geometric_root

H20_LIMIT = 50


@dataclass(frozen=True)
class GeometricModel(IndelModel):
    """These have no equilibrium, so the root's mean length is a parameter."""

    ins_rate: float
    del_rate: float
    ins_extension: float
    del_extension: float
    root_length: float = 300.0

    def __post_init__(self) -> None:
        check_range("the insertion rate", self.ins_rate)
        check_range("the deletion rate", self.del_rate)
        check_range("the insertion extension probability", self.ins_extension, below=1)
        check_range("the deletion extension probability", self.del_extension, below=1)

    def root(self) -> Transducer:
        return geometric_root(self.root_length)


class Affine(GeometricModel):
    """Affine gaps, as in Historian: a deletion is never followed by an insertion."""

    name = "affine"

    def _branch(self, length: float) -> Transducer:
        x, y = self.ins_extension, self.del_extension
        births, deaths = self.ins_rate * length, self.del_rate * length
        matched = Leaving(-math.expm1(-births), math.exp(-births), "W")
        return branch_transducer(
            {"S": matched, "M": matched, "D": Leaving(0, 1, "WD"), "I": Leaving(x, 1 - x, "W")},
            {"W": Waiting(math.exp(-deaths), -math.expm1(-deaths)), "WD": Waiting(1 - y, y)},
        )


class H20(GeometricModel):
    """Holmes's (2020) approximation to the general geometric indel model."""

    name = "h20"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("the insertion rate", self.ins_rate, positive=True)
        check_range("the deletion rate", self.del_rate, positive=True)

    def _branch(self, length: float) -> Transducer:
        x, y = self.ins_extension, self.del_extension
        if min(self.ins_rate, self.del_rate) * length < 1e-300:
            pairs = [(0.0, 1.0), (0.0, 1.0), (x, 1 - x), (1.0, 0.0), (1 - y, y), (1.0, 0.0)]
        else:
            A, B, C, U, V, not_s, i_to_d, d_to_d = self._integrate(length)
            d_to_m = B + C - U
            pairs = [
                (B, A + C),
                (V, d_to_m + d_to_d),
                (not_s, B + V),
                (A, C),
                (d_to_m, d_to_d),
                (U, i_to_d),
            ]
        match, delete, insert, match_wait, delete_wait, insert_wait = map(_shares, pairs)
        return branch_transducer(
            {
                "S": Leaving(*match, "WM"),
                "M": Leaving(*match, "WM"),
                "D": Leaving(*delete, "WD"),
                "I": Leaving(*insert, "WI"),
            },
            {"WM": Waiting(*match_wait), "WD": Waiting(*delete_wait), "WI": Waiting(*insert_wait)},
        )

    def _integrate(self, length: float) -> Sequence[float]:
        lam, mu, x, y = self.ins_rate, self.del_rate, self.ins_extension, self.del_extension
        z = length * (lam / (1 - x) + mu / (1 - y))
        if z > H20_LIMIT:
            raise ModelError(
                f"a branch of length {length:g} has {z:.3g} residues inserted or deleted a site, "
                f"and H20 is tested only to {H20_LIMIT}: use TKF92, or check the length's units"
            )
        return integrate(lam, mu, x, y, length, max(32, math.ceil(100 * z)))


def _shares(pair: tuple[float, float]) -> tuple[float, float]:
    first, second = (max(part, 0.0) for part in pair)
    return first / (first + second), second / (first + second)
