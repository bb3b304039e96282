import numpy as np
from numpy.typing import NDArray

from ...ehmm.arrays import Floats, Integers

def segments(
    scores: NDArray[np.float32], codes: NDArray[np.int16], least: float, dip: float
) -> tuple[Integers, Integers, Floats]: ...
