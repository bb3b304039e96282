from types import CapsuleType

from ..ehmm.arrays import Floats
from .program import Loaded

class Lattice:
    loaded: Loaded
    moves: int
    width: int
    depth: int
    first_strip: int
    strips: int
    steps: int
    history_rows: int
    def __init__(
        self,
        kernels: CapsuleType,
        loaded: Loaded,
        profiles: list[Floats],
        width: int,
        band: Floats | None = None,
        backwards: bool = False,
        first_lane: int = 0,
        coast: bool = False,
    ) -> None: ...
    def fill_tables(self) -> None: ...
