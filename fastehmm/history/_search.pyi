import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats
from ._trellis import Trellis

class Search:
    def __init__(
        self,
        steps: NDArray[np.void],
        types: Bytes,
        weights: Floats,
        beam: int,
        floor: float,
        exact: bool,
    ) -> None: ...
    @property
    def trellis(self) -> Trellis: ...
    @property
    def exact(self) -> bool: ...
    def advance(self, thin_floor: float) -> tuple[int, int, bool]: ...
