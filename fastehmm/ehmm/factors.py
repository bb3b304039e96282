"""The four factors of a transition's probability."""

from typing import NamedTuple


class Factors[Value](NamedTuple):
    """W: nodes that must not change. X: the emitter. Y: its descendants. Z: newly eclipsed."""

    W: Value
    X: Value
    Y: Value
    Z: Value
