import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers
from ._cells import Cells

def part(
    parents: Integers,
    ends: Integers,
    top: Integers,
    cells: Cells,
    core: slice,
    types: Bytes,
    weights: Floats,
) -> tuple[Floats, NDArray[np.void], tuple[int, int] | None]: ...
