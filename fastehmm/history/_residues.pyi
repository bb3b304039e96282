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
        shares: Floats | None = None,
        found_shares: Floats | None = None,
        uses: Floats | None = None,
        table_of: Integers | None = None,
        least_share: float = 0,
    ) -> None: ...
    def log_likelihoods(self) -> Floats: ...
    def class_logs(self) -> Floats: ...
    def slopes(self) -> tuple[Floats, Floats, Floats]: ...
    def carry(self, starts: Integers, carried: NDArray[np.float32]) -> None: ...
    def choose(
        self,
        symbols: bytes,
        *,
        starts: Integers,
        places: Integers,
        certainty: float,
        check_memory: Callable[[int], None],
        carried: NDArray[np.float32] | None = None,
    ) -> tuple[Floats, NDArray[np.float32]]: ...
    def pairs(self, cells: Integers, symbols: Integers) -> Floats: ...
    def draw(self, symbols: bytes, seed: int) -> None: ...
