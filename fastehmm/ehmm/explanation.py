"""Why one transition has its probability, node by node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .factors import Factors

# The rows of the erratum's table: region, factor, condition.
ROWS = (
    ("before the emitter", "W", "unchanged"),
    ("the emitter", "X", "tau > 0"),
    ("below the emitter", "Y", "upsilon > 0, or still waiting"),
    ("newly eclipsed", "Z", "tau > 0, or still waiting"),
    ("already eclipsed", "W", "unchanged"),
)


class NodeTerm(NamedTuple):
    """One node's part in a transition. `source` and `destination` are state names."""

    branch: int
    name: str | None
    source: str
    destination: str
    region: str
    factor: str
    condition: str
    holds: bool
    term: float


@dataclass(frozen=True)
class Explanation:
    """`print` it for a table."""

    nodes: tuple[NodeTerm, ...]
    factors: Factors[float]
    probability: float
    log_probability: float

    @property
    def forbidden_by(self) -> tuple[int, ...]:
        """The branches whose conditions fail."""
        return tuple(node.branch for node in self.nodes if not node.holds)

    @property
    def allowed(self) -> bool:
        return not self.forbidden_by

    def __str__(self) -> str:
        header = ("branch", "name", "step", "region", "factor", "condition", "holds", "term")
        rows = [
            (
                str(node.branch),
                node.name or "",
                f"{node.source} -> {node.destination}",
                node.region,
                node.factor,
                node.condition,
                "yes" if node.holds else "NO",
                f"{node.term:.6g}",
            )
            for node in self.nodes
        ]
        product = " * ".join(f"{factor:.6g}" for factor in self.factors)
        verdict = (
            f"allowed: log probability {self.log_probability:.6f}"
            if self.allowed
            else "forbidden by " + ", ".join(f"branch {n}" for n in self.forbidden_by)
        )
        total = f"W * X * Y * Z = {product} = {self.probability:.6g}"
        return "\n".join([*_aligned([header, *rows]), total, verdict])


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
