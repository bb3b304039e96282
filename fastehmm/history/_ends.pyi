import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Integers
from ._cells import Cells

def overhangs(parents: Integers, history: Cells) -> tuple[NDArray[np.void], Integers, Integers]: ...
