from ..ehmm.arrays import Floats, Integers

def neighbour_joins(
    distances: Floats, depths: Floats, clock: bool = False
) -> tuple[Integers, Floats, Floats]: ...
