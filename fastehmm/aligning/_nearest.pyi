from ..ehmm.arrays import Floats, Integers
from ..history._cells import Cells

def nearest_residues(
    cells: Cells, parents: Integers, lengths: Floats
) -> tuple[Integers, Floats]: ...
