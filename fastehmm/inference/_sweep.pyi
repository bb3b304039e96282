from ._guide import Guide
from ._lattice import Lattice
from ._seams import Seams

class Sweep:
    lattice: Lattice
    capacity: int
    strip: int
    step: int
    kept: int
    log2_total: float
    out_of_range: bool
    def __init__(
        self,
        lattice: Lattice,
        seams: Seams,
        strip: int,
        guide: Guide | None = None,
        threshold: float = ...,
        capacity: int = 0,
    ) -> None: ...
    def restart(self, strip: int) -> None: ...
    def recall(self, strip: int, first: int, kept: int) -> None: ...
    def rewind(self) -> None: ...
    def advance(self, workers: int, budget: int) -> bool: ...

def finish_all(sweeps: list[Sweep]) -> None: ...
