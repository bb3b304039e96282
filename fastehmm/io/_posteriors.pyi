import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Integers

def posterior_lines(
    node: bytes,
    tokens: list[bytes],
    letters: Bytes,
    columns: Integers,
    places: NDArray[np.int32],
    presence: NDArray[np.float32],
    residues: NDArray[np.float32],
) -> bytes: ...
