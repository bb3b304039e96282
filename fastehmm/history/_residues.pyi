import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers

class Pruner:
    def __init__(
        self,
        parents: Integers,
        letters: Bytes,
        present: Bytes,
        profiles: Floats,
        tables: Floats,
        frequencies: Floats,
    ) -> None: ...
    def sweep(
        self,
        slopes: Floats | None = None,
        origins: Floats | None = None,
        posteriors: NDArray[np.float32] | None = None,
        cursors: Integers | None = None,
        chooses: bool = False,
        seed: int | None = None,
    ) -> Floats: ...
