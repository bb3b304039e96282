from ..ehmm.arrays import Integers
from ._cells import Cells

def differences(cells: Cells, parents: Integers, symbols: Integers) -> Integers: ...
