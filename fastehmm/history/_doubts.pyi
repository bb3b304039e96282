import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers

def part(
    parents: Integers, ends: Integers, top: Integers, status: Bytes, types: Bytes, weights: Floats
) -> tuple[Floats, NDArray[np.void], tuple[int, int] | None]: ...
