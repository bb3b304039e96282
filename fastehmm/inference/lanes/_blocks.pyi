from ...ehmm.arrays import Floats, Integers
from ._sweep import PairSweep

PAIRS_A_BLOCK: int

class Blocks:
    log2_totals: Floats
    def __init__(
        self,
        sweep: PairSweep,
        *,
        rows: Floats,
        codes: Integers,
        spans: Integers,
        weights: Floats,
        tensors: Floats,
        models: Integers,
    ) -> None: ...
    def forward(self) -> None: ...
    def posteriors(self, threshold: float) -> list[tuple[Integers, Integers, Floats]]: ...
    def counts(self, emitted_size: int) -> tuple[Floats, Floats]: ...
