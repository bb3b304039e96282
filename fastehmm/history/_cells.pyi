from ..ehmm.arrays import Bytes, Floats, Integers

FORBIDDEN: float

def connect(parents: Integers, status: Bytes) -> tuple[Integers, tuple[int, int] | None]: ...
def screen(
    parents: Integers, ends: Integers, top: Integers, costs: Floats, cutoff: float, status: Bytes
) -> bool: ...
def branch_steps(
    parents: Integers, present: Bytes, matches: bool
) -> tuple[Bytes, Integers, Integers]: ...
