import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Integers
from ._paths import Paths

def overhangs(history: Paths) -> tuple[NDArray[np.void], Integers, Integers]: ...
