from ..ehmm.arrays import Floats, Integers
from ._sweep import Sweep

class Adjoint:
    threshold: float
    size: int
    def __init__(
        self,
        sweep: Sweep,
        *,
        uses: Floats | None = None,
        cells: Integers | None = None,
        probabilities: Floats | None = None,
        threshold: float = 0,
        emitted: Floats | None = None,
        sole: Integers | None = None,
        residues: Floats | None = None,
    ) -> None: ...
    def cross_strip(self, first: int, stop: int) -> None: ...
    def unpack(self, cells: Integers, moves: Integers) -> None: ...
