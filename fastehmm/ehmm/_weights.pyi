from collections.abc import Iterable
from typing import SupportsFloat

def checked_weights(
    types: str, weights: Iterable[Iterable[SupportsFloat]], may_go_to: dict[str, str]
) -> tuple[tuple[float, ...], ...]: ...
