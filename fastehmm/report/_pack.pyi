import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Integers
from ..history._cells import Cells

def pack_letters(history: Cells, n: int, extent: range) -> bytes: ...
def pack_cells(
    symbols: bytes,
    letters: Bytes,
    columns: Integers,
    places: NDArray[np.int32],
    presence: NDArray[np.float32],
    residues: NDArray[np.float32],
) -> bytes: ...
