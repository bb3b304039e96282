from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Floats, Integers
from ..pruning.mixture import Mixture
from ._cells import Cells

class Pruner:
    def __init__(
        self,
        *,
        parents: Integers,
        present: Cells,
        profiles: Floats,
        mixture: Mixture,
        turns: bool | None = None,
    ) -> None: ...
    def log_likelihoods(self) -> Floats: ...
    def slopes(self, *, by_logs: bool = False) -> tuple[Floats, Floats, Floats]: ...
    def choose(
        self,
        symbols: bytes,
        *,
        starts: Integers,
        places: Integers,
        certainty: float,
        check_memory: Callable[[int], None],
    ) -> tuple[Floats, NDArray[np.float32]]: ...
    def pairs(self, cells: Integers, symbols: Integers) -> Floats: ...
    def draw(self, symbols: bytes, seed: int) -> None: ...
