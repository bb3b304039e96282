from ..ehmm.arrays import Floats

def split(
    moves: list[int], tensors: list[Floats], models: int
) -> tuple[list[int], Floats, Floats, Floats, bool]: ...
