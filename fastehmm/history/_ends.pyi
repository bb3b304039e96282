import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Integers

def overhangs(parents: Integers, present: Bytes) -> tuple[NDArray[np.void], Integers, Integers]: ...
