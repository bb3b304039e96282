"""The four factors of a transition's probability."""

from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")


class Factors(NamedTuple, Generic[Value]):
    """W: nodes that must not change. X: the emitter. Y: its descendants. Z: newly eclipsed."""

    W: Value
    X: Value
    Y: Value
    Z: Value
