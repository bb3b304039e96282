import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers
from ._paths import Paths

def part(
    parents: Integers,
    ends: Integers,
    top: Integers,
    paths: Paths,
    types: Bytes,
    weights: Floats,
) -> tuple[Floats, NDArray[np.void], tuple[int, int] | None]: ...
