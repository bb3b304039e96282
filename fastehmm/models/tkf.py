"""The models of Thorne, Kishino and Felsenstein (1991, 1992)."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ..ehmm import Transducer
from ..errors import ModelError
from ._tkf import fates
from .indels import check_range, geometric_root
from .rated import RATES, ROOT_LENGTH, Preset, RatedModel, Transitions, Weight, waiting
from .values import Bounds, Free


class _TKF(RatedModel):
    """The root is at equilibrium unless `root_length` is given."""

    extension: float
    root_length: float | None

    def __post_init__(self) -> None:
        self._check_rates()
        check_range("the ratio of the rates", self.ins_rate / self.del_rate, positive=True)
        check_range("the extension probability", self.extension, below=1)
        if self.root_length is not None:
            check_range("the root's mean length", self.root_length)

    @classmethod
    def preset(cls, *, dna: bool, mean_length: float, **given: Any) -> Self:
        """A missing rate puts the equilibrium at the mean length."""
        usual, length = Preset.of(dna), given.get("root_length", mean_length)
        if "extension" in cls.parameters:
            given.setdefault("extension", usual.extension)
        check_range("the extension probability", given.get("extension", 0), below=1)
        check_range("the root's mean length", length)
        fragments = max(length, 1.0) * (1 - given.get("extension", 0))
        return cls(**given | cls._rates(given, usual.fragment_rate, fragments / (1 + fragments)))

    def root(self) -> Transducer:
        if self.root_length is not None:
            return geometric_root(self.root_length, self.extension)
        if self.ins_rate >= self.del_rate:
            raise ModelError(
                f"a TKF root has no equilibrium unless the insertion rate ({self.ins_rate:g}) is "
                f"below the deletion rate ({self.del_rate:g}): lower it, or give the root's mean "
                "length (--root-length)"
            )
        return geometric_root(self._fragments() / (1 - self.extension), self.extension)

    def _fragments(self) -> float:
        """Their mean number at equilibrium."""
        return self.ins_rate / max(self.del_rate - self.ins_rate, 1e-300)

    def free(self, names: Collection[str]) -> dict[str, Free]:
        """At equilibrium the rates are nearly equal, so the fragments stand in for one."""
        free = super().free(names)
        if self.root_length is None and (rates := [name for name in RATES if name in free]):
            del free[rates[0]]
            free["fragments"] = Free(self._fragments(), Bounds())
        return free

    def settled(self, names: Collection[str], free: dict[str, float]) -> dict[str, float]:
        if "fragments" in free:
            ratio = 1 / (1 + 1 / free.pop("fragments"))
            if "ins_rate" in names:
                free["ins_rate"] = free.get("del_rate", self.del_rate) * ratio
            else:
                free["del_rate"] = self.ins_rate / ratio
        return free


@dataclass(frozen=True)
class TKF91(_TKF):
    """Single residues come and go. The root is at equilibrium unless `root_length` is given."""

    ins_rate: float
    del_rate: float
    root_length: float | None = None

    name = "tkf91"
    parameters = RATES | ROOT_LENGTH
    shorthands: ClassVar[Mapping[str, tuple[str, ...]]] = {"extension": ()}
    extension = 0.0

    def _transitions(self, length: Weight) -> Transitions:
        alpha, not_alpha, beta, not_beta, gamma, not_gamma = fates(
            self.ins_rate, self.del_rate, length
        )
        alive = {"I": beta, "W": not_beta}
        return {
            "W": waiting(alpha, not_alpha),
            "S": alive,
            "M": alive,
            "D": {"I": gamma, "W": not_gamma},
            "I": alive,
        }


@dataclass(frozen=True)
class TKF92(_TKF):
    """TKF91 on fragments of mean length 1 / (1 - extension). Rates are per fragment."""

    ins_rate: float
    del_rate: float
    extension: float
    root_length: float | None = None

    name = "tkf92"
    parameters = (
        RATES | {"extension": Bounds(0, 1, "Probability that an indel goes on.")} | ROOT_LENGTH
    )

    def _transitions(self, length: Weight) -> Transitions:
        alpha, not_alpha, beta, not_beta, gamma, not_gamma = fates(
            self.ins_rate, self.del_rate, length
        )
        r, k = self.extension, self.ins_rate / self.del_rate
        # The ancestor's next residue continues a fragment (rho) or starts one (sigma).
        rho, sigma = r / (r + (1 - r) * k), (1 - r) * k / (r + (1 - r) * k)

        def after_residue(no_insert: Weight, matched: bool) -> tuple[Weight, dict[str, Weight]]:
            onward = rho + sigma * no_insert
            fresh, same = (sigma * no_insert / onward, rho / onward) if rho else (1.0, 0.0)
            return onward, waiting(
                fresh * alpha + same * matched,
                fresh * not_alpha + same * (not matched),
                fresh / sigma,
            )

        leave_match, match_wait = after_residue(not_beta, matched=True)
        leave_delete, delete_wait = after_residue(not_gamma, matched=False)
        extend, finish = r + (1 - r) * beta, (1 - r) * not_beta
        return {
            "WS": waiting(alpha, not_alpha),
            "WM": match_wait,
            "WD": delete_wait,
            "WI": waiting(alpha, not_alpha, 1 / sigma),
            "S": {"I0": beta, "WS": not_beta},
            "M": {"I": sigma * beta, "WM": leave_match},
            "D": {"I": sigma * gamma, "WD": leave_delete},
            "I": {"I": extend, "WI": finish},
            "I0": {"I0": extend, "WS": finish},
        }
