"""Two lists of columns, some of them paired, as one."""

import numpy as np

from ...ehmm.arrays import Floats, Integers


def interleave(
    pairs: tuple[Integers, Integers], positions: tuple[Floats, Floats]
) -> tuple[Integers, Integers, int]:
    """Each side's columns in the merged list, and its length.

    Between two pairs, columns go by `positions`, which must not decrease along a side.
    """
    sizes = [len(side) for side in positions]
    blocks = [
        np.searchsorted(paired, np.arange(size)) + np.searchsorted(paired, np.arange(size), "right")
        for paired, size in zip(pairs, sizes, strict=True)
    ]
    alone = np.flatnonzero(blocks[1] % 2 == 0)
    order = np.lexsort(
        (
            np.concatenate([positions[0], positions[1][alone]]),
            np.concatenate([blocks[0], blocks[1][alone]]),
        )
    )
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order))
    first, second = places[: sizes[0]], np.empty(sizes[1], np.intp)
    second[alone], second[pairs[1]] = places[sizes[0] :], first[pairs[0]]
    return first, second, len(order)
