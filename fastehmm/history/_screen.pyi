from collections.abc import Callable

from ..ehmm.arrays import Floats
from ._cells import Cells
from .observed import Observed

FORBIDDEN: float

def screen(
    observed: Observed, costs: Floats, cutoff: float, check_memory: Callable[[int], None]
) -> tuple[Cells, bool]: ...
