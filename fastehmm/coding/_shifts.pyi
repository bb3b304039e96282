import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Integers

def best_reading(
    guide: Integers,
    codons: Integers,
    odds: NDArray[np.int32],
    before: NDArray[np.int32],
    after: NDArray[np.int32],
    opening: int,
    extension: int,
    shifting: int,
) -> tuple[int, int, list[tuple[int, int]]]: ...
