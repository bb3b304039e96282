from ..ehmm.arrays import Bytes, Floats, Integers

SITES_A_BLOCK: int

class Search:
    neighbours: Integers
    lengths: Floats
    def __init__(
        self,
        *,
        neighbours: Integers,
        lengths: Floats,
        letters: Bytes,
        profiles: Floats,
        classes: Integers,
        weights: Floats,
        frequencies: Floats,
        decays: Floats,
        vectors: Floats,
        shortest: float,
        longest: float,
    ) -> None: ...
    def improve(self, a: int, b: int, fixed: int) -> tuple[float, int, int]: ...
