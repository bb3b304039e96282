from ._states import StateSpace
from .arrays import Floats, Integers

def level_bytes(space: StateSpace) -> int: ...
def wire(
    space: StateSpace,
    states: Integers,
    order: Integers,
    outputs: Integers,
    wires: Integers | None = None,
    ups: int = 0,
) -> tuple[int, int, int]: ...
def push(wires: Integers, weights: Floats, gates: Floats) -> None: ...
def pull(wires: Integers, weights: Floats, gates: Floats) -> None: ...
