from ..ehmm.arrays import Bytes, Floats, Integers
from .neighbourhood import Shape

class Chain:
    def __init__(
        self,
        parents: Integers,
        ends: Integers,
        letters: list[Bytes | None],
        steps: Bytes,
        starts: Integers,
        seed: int,
    ) -> None: ...
    def set_model(
        self,
        shapes: list[Shape | None],
        weights: list[Floats | None],
        tables: Floats,
        frequencies: Floats,
        profiles: Floats,
        activity: Floats,
    ) -> None: ...
    def tour(self, exact: bool, least: int = 2) -> None: ...
    def paths(self) -> tuple[Bytes, Integers]: ...
