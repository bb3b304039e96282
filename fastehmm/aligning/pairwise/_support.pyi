import numpy as np
from numpy.typing import NDArray

from ...ehmm.arrays import Floats, Integers

type Singles = NDArray[np.float32]

class Support:
    def __init__(self, sizes: Integers, entries: NDArray[np.void]) -> None: ...
    @staticmethod
    def of_pairs(
        matches: list[tuple[Integers, Integers, Singles]], offsets: Integers, size: int
    ) -> Support: ...
    def relayed(
        self,
        first: int,
        stop: int,
        owners: Integers,
        directness: float,
        faintest: Singles,
        floors: Singles,
        weights: Singles,
    ) -> tuple[Integers, NDArray[np.void]]: ...
    def reliabilities(
        self, columns: Integers, owners: Integers, trust: Singles, power: float
    ) -> Floats: ...
    def between(
        self, residues: Integers, own: Integers, columns: Integers, width: int
    ) -> tuple[Integers, Integers, Floats]: ...
