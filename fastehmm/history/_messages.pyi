from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers

class Sum:
    exact: bool
    edges: int
    work: int
    log_chance: float
    def __init__(self, steps: NDArray[np.void], types: Bytes, tolerance: float) -> None: ...
    def build(
        self,
        parents: Integers,
        weights: Floats,
        beam: int,
        most_joined: int,
        rounds: Floats,
        check_memory: Callable[[int], None],
    ) -> int: ...
    def log_weight(
        self, weights: Floats, counts: Floats | None = None, events: Floats | None = None
    ) -> float: ...
    def prepare(self, weights: Floats, best: bool) -> None: ...
    def presence(self, best: bool, seed: int) -> Bytes | None: ...
