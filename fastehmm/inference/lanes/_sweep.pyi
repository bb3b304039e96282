from types import CapsuleType

from .program import PairProgram

class PairSweep:
    def __init__(
        self,
        kernels: CapsuleType,
        program: PairProgram,
        first: int,
        second: int,
        keeps: bool,
        tile: int,
    ) -> None: ...
