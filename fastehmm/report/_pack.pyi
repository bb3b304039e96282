import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Integers
from ..history._cells import Cells

def pack_changes(history: Cells, n: int, parent: int) -> bytes: ...
def pack_doubts(
    symbols: bytes,
    least_doubt: int,
    least_other: int,
    letters: Bytes,
    columns: Integers,
    places: NDArray[np.int32],
    presence: NDArray[np.float32],
    residues: NDArray[np.float32],
) -> bytes: ...
