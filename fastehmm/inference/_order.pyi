import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Integers

def column_order(
    parents: Integers, steps: Bytes, starts: Integers
) -> tuple[NDArray[np.int32], int]: ...
