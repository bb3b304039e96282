"""Branches on which indels have geometric lengths, or a mixture of two such."""

import math
from typing import NamedTuple

from .transducer import Transducer


class Onward(NamedTuple):
    """The probabilities of a branch's next step."""

    M: float
    D: float
    I: float  # noqa: E741


def h20(lam: float, mu: float, x: float, y: float, t: float, steps: int = 400) -> dict[str, Onward]:
    """After M, D and I, by the equations of Holmes (2020) and classical Runge-Kutta.

    Insertions and deletions start at the rates λ and μ, and go on with probabilities x and y.
    """
    if lam * mu * t == 0:
        return {"M": Onward(1, 0, 0), "D": Onward(1 - y, y, 0), "I": Onward(1 - x, 0, x)}

    def slopes(u: float, values: list[float]) -> list[float]:
        a, b, c, from_i, to_i = values  # M to M, I and D; I to M; D to I
        inserted = math.expm1(lam * u / (1 - x))
        s, f = ((b + to_i) / inserted, from_i / inserted) if u else (1 - x, 1 - x)
        k, j = mu * s / (1 - y + y * s), mu * (1 - y) * f / (1 - y + y * s)
        return [
            j * b - (lam + mu) * a,
            lam * (1 - b) - k * b,
            mu * a - lam * c + (k - j) * b,
            lam * a - k * from_i,
            k * (inserted - to_i),
        ]

    values, h = [1.0, 0.0, 0.0, 0.0, 0.0], t / steps
    for n in range(steps):
        stages = [slopes(n * h, values)]
        for by in (h / 2, h / 2, h):
            moved = [value + by * slope for value, slope in zip(values, stages[-1], strict=True)]
            stages.append(slopes(n * h + by, moved))
        values = [
            value + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
            for value, k1, k2, k3, k4 in zip(values, *stages, strict=True)
        ]
    a, b, c, from_i, to_i = values
    inserted, deleted = math.expm1(lam * t / (1 - x)), math.expm1(mu * t / (1 - y))
    i_to_m, i_to_d = from_i / inserted, (b + to_i - from_i) / inserted
    d_to_m, d_to_i = (b + c - from_i) / deleted, to_i / deleted
    return {
        "M": Onward(a, c, b),
        "D": Onward(d_to_m, 1 - d_to_m - d_to_i, d_to_i),
        "I": Onward(i_to_m, i_to_d, 1 - i_to_m - i_to_d),
    }


def mixture(
    lam: float, mu: float, x: float, y: float, share: float, z: float, t: float
) -> Transducer:
    """A `share` of the indels are long, and go on with probability z. Their states are DL and IL.

    Between two matches come the long gaps and then the short: where H20 for the long ones would
    match, the branch goes on as H20 for the short ones does after a match.
    """
    long = h20(lam * share, mu * share, z, z, t)
    short = h20(lam * (1 - share), mu * (1 - share), x, y, t)
    onward = {state: short[state]._asdict() for state in "DI"}
    for state, (match, delete, insert) in zip(("M", "DL", "IL"), long.values(), strict=True):
        onward[state] = {to: match * weight for to, weight in short["M"]._asdict().items()}
        onward[state] |= {"DL": delete, "IL": insert}
    onward["S"] = onward["M"]

    # A state inserts or waits. Its own wait state then reads a residue, or ends with weight 1.
    tau: dict[str, dict[str, float]] = {"E": {}}
    for state, row in onward.items():
        reads = {to: weight for to, weight in row.items() if to[0] != "I"}
        wait = sum(reads.values())
        tau[state] = {to: row[to] for to in row.keys() - reads} | {f"W{state}": wait}
        tau[f"W{state}"] = {to: weight / wait for to, weight in reads.items()} | {"E": 1}
    weights = [[row.get(to, 0) for to in tau] for row in tau.values()]
    return Transducer([name[0] for name in tau], weights, tau)
