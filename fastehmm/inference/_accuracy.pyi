from ..ehmm.arrays import Floats, Integers

def best_moves(
    limits: Integers,
    moves: Integers,
    row_starts: Integers,
    places: Integers,
    pairs: Floats,
    table_starts: Integers,
    lengths: Integers,
    tables: Floats,
) -> list[int] | None: ...
