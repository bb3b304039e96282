"""The .fst.txt export: OpenFst's text format, in the log semiring.

The format has no comments, so no version. Labels are numbers, so it needs no symbol table:
0 is ε, and the alphabet counts from 1.
"""

import math
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from .two_tapes import TwoTapes


def write_openfst(machine: TwoTapes, file: BinaryIO) -> None:
    for source, (_, arcs) in enumerate(machine.states()):
        if source == 0 and not arcs:
            file.write(b"0\tInfinity\n")  # the first line's state is the start
        for target, weight, reads, writes in arcs:
            line = f"{source}\t{target}\t{_label(reads)}\t{_label(writes)}\t{-math.log(weight)!r}\n"
            file.write(line.encode())
    file.write(f"{machine.end}\n".encode())


def _label(place: int | None) -> int:
    return 0 if place is None else place + 1
