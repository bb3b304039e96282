"""Indels of two kinds, short and long."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from .geometric import EXTENSIONS, GeometricModel, h20_weights
from .indels import check_range
from .rated import RATES, ROOT_LENGTH, Transitions, Weight, waiting
from .values import Bounds, Free

_LONG = {
    "long_share": Bounds(0, 1, "The share of a mixture's indels that are long."),
    "long_extension": Bounds(0, 1, "Probability that a long indel goes on."),
}
# From fits to real proteins and to real RNA, which docs/models.md names
_FEW_LONG = dict.fromkeys(EXTENSIONS, 0.81) | {"long_share": 0.04, "long_extension": 0.99}
_MANY_LONG = dict.fromkeys(EXTENSIONS, 0.05) | {"long_share": 0.4, "long_extension": 0.77}


@dataclass(frozen=True, kw_only=True)
class IndelMixture(GeometricModel):
    """H20 for a `long_share` of the indels, in series with H20 for the rest.

    The rates count both kinds. `ins_extension` and `del_extension` are the short ones'.
    """

    long_share: float
    long_extension: float

    name = "mixture"
    parameters = RATES | EXTENSIONS | _LONG | ROOT_LENGTH
    other_starts = _FEW_LONG, _MANY_LONG

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("the share of long indels", self.long_share, below=1)
        check_range("the long indels' extension probability", self.long_extension, below=1)

    @classmethod
    def preset(cls, *, dna: bool, mean_length: float, **given: Any) -> Self:
        usual = _MANY_LONG if dna else _FEW_LONG
        return super().preset(dna=dna, mean_length=mean_length, **usual | given)

    def free(self, names: Collection[str]) -> dict[str, Free]:
        """The two kinds could swap roles, so a fit varies how much longer the long ones are."""
        free = super().free(names)
        if free.pop("long_extension", None):
            excess = 1 / (1 - self.long_extension) - _short_mean(self.values())
            free["excess"] = Free(excess if excess > 0 else _short_mean(self.values()), Bounds())
        return free

    def settled(self, names: Collection[str], free: dict[str, float]) -> dict[str, float]:
        if "excess" in free:
            free["long_extension"] = 1 - 1 / (
                free.pop("excess") + _short_mean(self.values() | free)
            )
        return free

    def _transitions(self, length: Weight) -> Transitions:
        def part(share: float, x: float, y: float) -> dict[str, Weight]:
            return h20_weights(self.ins_rate * share, self.del_rate * share, x, y, length)

        long = part(self.long_share, self.long_extension, self.long_extension)
        short = part(1 - self.long_share, self.ins_extension, self.del_extension)
        waits = {f"W{state}": waiting(*short[state][2:]) for state in "DI"}
        leaving = {state: {"I": short[state][0], f"W{state}": short[state][1]} for state in "DI"}
        # Where the long part would match, the short part goes on as it does after a match.
        then_insert, then_wait, then_match, then_delete = short["M"]
        for state in ("M", "DL", "IL"):
            insert, wait, match, delete = long[state[0]]
            onward = match * then_wait
            reads = onward + delete
            waits[f"W{state}"] = waiting(onward * then_match / reads, onward * then_delete / reads)
            waits[f"W{state}"]["DL"] = delete / reads
            leaving[state] = {
                "IL": insert,
                "I": wait * match * then_insert,
                f"W{state}": wait * reads,
            }
        return waits | {"S": leaving["M"]} | leaving


def _short_mean(values: Mapping[str, float]) -> float:
    """The short indels' mean length."""
    return sum(1 / max(1 - values[name], 1e-300) for name in EXTENSIONS) / len(EXTENSIONS)
