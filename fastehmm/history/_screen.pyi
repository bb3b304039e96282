from ..ehmm.arrays import Bytes, Floats, Integers

FORBIDDEN: float

def screen(
    parents: Integers, ends: Integers, top: Integers, costs: Floats, cutoff: float, status: Bytes
) -> bool: ...
