from ..ehmm.arrays import Bytes, Integers
from .sampler import ChainModel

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
    def set_model(self, model: ChainModel) -> None: ...
    def tour(self, exact: bool, least: int = 2) -> None: ...
    def paths(self) -> tuple[Bytes, Integers]: ...
