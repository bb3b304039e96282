from typing import Any

import numpy as np

from ..ehmm.arrays import Integers
from ._lattice import Lattice

class Guide:
    def __init__(
        self, lattice: Lattice, exponents: np.ndarray[Any, np.dtype[np.float32]], ranges: Integers
    ) -> None: ...
