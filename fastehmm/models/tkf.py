"""The models of Thorne, Kishino and Felsenstein (1991, 1992)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..ehmm import Transducer
from ..errors import ModelError
from .indels import IndelModel, Leaving, Waiting, branch_transducer, check_range, geometric_root


@dataclass(frozen=True)
class TKF91(IndelModel):
    """Single residues come and go. The root is at equilibrium unless `root_length` is given."""

    ins_rate: float
    del_rate: float
    root_length: float | None = None

    name = "tkf91"

    def __post_init__(self) -> None:
        _check_rates(self.ins_rate, self.del_rate)

    def root(self) -> Transducer:
        return _root(self.ins_rate, self.del_rate, 0.0, self.root_length)

    def _branch(self, length: float) -> Transducer:
        fate = _fates(self.ins_rate * length, self.del_rate * length)
        alive = Leaving(fate.beta, fate.not_beta, "W")
        dead = Leaving(fate.gamma, fate.not_gamma, "W")
        return branch_transducer(
            {"S": alive, "M": alive, "D": dead, "I": alive},
            {"W": Waiting(fate.alpha, fate.not_alpha)},
        )


@dataclass(frozen=True)
class TKF92(IndelModel):
    """TKF91 on fragments of mean length 1 / (1 - extension). Rates are per fragment."""

    ins_rate: float
    del_rate: float
    extension: float
    root_length: float | None = None

    name = "tkf92"

    def __post_init__(self) -> None:
        _check_rates(self.ins_rate, self.del_rate)
        check_range("the extension probability", self.extension, below=1)

    def root(self) -> Transducer:
        return _root(self.ins_rate, self.del_rate, self.extension, self.root_length)

    def _branch(self, length: float) -> Transducer:
        fate = _fates(self.ins_rate * length, self.del_rate * length)
        r, k = self.extension, self.ins_rate / self.del_rate
        # The ancestor's next residue continues a fragment (rho) or starts one (sigma).
        rho, sigma = r / (r + (1 - r) * k), (1 - r) * k / (r + (1 - r) * k)

        def after_residue(no_insert: float, matched: bool) -> tuple[float, Waiting]:
            onward = rho + sigma * no_insert
            fresh, same = (sigma * no_insert / onward, rho / onward) if rho else (1.0, 0.0)
            return onward, Waiting(
                fresh * fate.alpha + same * matched,
                fresh * fate.not_alpha + same * (not matched),
                fresh / sigma,
            )

        leave_match, match_wait = after_residue(fate.not_beta, matched=True)
        leave_delete, delete_wait = after_residue(fate.not_gamma, matched=False)
        extend, finish = r + (1 - r) * fate.beta, (1 - r) * fate.not_beta
        return branch_transducer(
            {
                "S": Leaving(fate.beta, fate.not_beta, "WS", "I0"),
                "M": Leaving(sigma * fate.beta, leave_match, "WM"),
                "D": Leaving(sigma * fate.gamma, leave_delete, "WD"),
                "I": Leaving(extend, finish, "WI"),
                "I0": Leaving(extend, finish, "WS", "I0"),
            },
            {
                "WS": Waiting(fate.alpha, fate.not_alpha),
                "WM": match_wait,
                "WD": delete_wait,
                "WI": Waiting(fate.alpha, fate.not_alpha, 1 / sigma),
            },
        )


class _Fates(NamedTuple):
    """TKF's α, β and γ, each with its complement found without subtracting from 1."""

    alpha: float
    not_alpha: float
    beta: float
    not_beta: float
    gamma: float
    not_gamma: float


def _phi(z: float) -> float:
    return -math.expm1(-z) / z if z else 1.0


def _fates(births: float, deaths: float) -> _Fates:
    low, high = sorted((births, deaths))
    if high < 0.001:
        total, squares = births + deaths, births**2 + deaths**2
        g = births * (1 / 2 - total / 6 + (squares + births * deaths) / 24 - total * squares / 120)
    else:
        g = births / high * (_phi(low) - math.exp(-low) * _phi(high - low))
    # Where births exceed deaths, each ratio is divided through by exp(births - deaths).
    spread = _phi(high - low)
    one = math.exp(deaths - high)
    whole = one + births * spread
    return _Fates(
        math.exp(-deaths),
        -math.expm1(-deaths),
        births * spread / whole,
        one / whole,
        math.exp(births - high) * g / _phi(deaths) / whole,
        spread / _phi(deaths) / whole,
    )


def _check_rates(ins_rate: float, del_rate: float) -> None:
    check_range("the insertion rate", ins_rate, positive=True)
    check_range("the deletion rate", del_rate, positive=True)
    check_range("the ratio of the rates", ins_rate / del_rate, positive=True)


def _root(ins_rate: float, del_rate: float, extension: float, length: float | None) -> Transducer:
    if length is None:
        if ins_rate >= del_rate:
            raise ModelError(
                f"a TKF root has no equilibrium unless the insertion rate ({ins_rate:g}) is below "
                f"the deletion rate ({del_rate:g}): lower it, or give the root's mean length "
                "(--root-length)"
            )
        length = ins_rate / (del_rate - ins_rate) / (1 - extension)
    return geometric_root(length, extension)
