import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Bytes, Floats, Integers
from ..pruning.mixture import Mixture

class Pruner:
    def __init__(
        self,
        *,
        parents: Integers,
        letters: Bytes,
        present: Bytes,
        profiles: Floats,
        mixture: Mixture,
    ) -> None: ...
    def log_likelihoods(self) -> Floats: ...
    def slopes(self) -> tuple[Floats, Floats, Floats]: ...
    def choose(self, *, posteriors: NDArray[np.float32], starts: Integers) -> Floats: ...
    def draw(self, seed: int) -> None: ...
