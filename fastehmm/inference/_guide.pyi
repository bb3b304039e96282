import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Integers
from ._lattice import Lattice

class Guide:
    def __init__(
        self, lattice: Lattice, exponents: NDArray[np.float32], ranges: Integers
    ) -> None: ...
