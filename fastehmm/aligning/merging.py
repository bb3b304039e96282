"""Alignments built from the leaves up: at each node, two lists of columns become one."""

from collections.abc import Callable

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Floats, Integers


def merge_upwards[Clade](
    tree: Tree,
    leaf: Callable[[int], tuple[Clade, int]],
    merge: Callable[[Clade, Clade], tuple[Clade, Integers, Integers, int]],
    lift: Callable[[Clade, int], Clade] = lambda clade, n: clade,
) -> dict[int, Integers]:
    """Each leaf's columns.

    `leaf` gives a clade and its width. `merge` gives a clade and what `interleave` does. `lift`
    takes a node's clade to the top of its branch.
    """
    done: dict[int, tuple[Clade, int]] = {}
    places: dict[int, Integers] = {}  # of a node's columns, among its parent's
    for n in reversed(range(len(tree))):
        children = tree.children[n]
        clade, width = done.pop(children[0]) if children else leaf(n)
        places[children[0] if children else n] = np.arange(width)
        for count, child in enumerate(children[1:], 1):
            clade, left, places[child], width = merge(clade, done.pop(child)[0])
            places |= {earlier: left[places[earlier]] for earlier in children[:count]}
        done[n] = lift(clade, n), width
    places[0] = np.arange(width)
    for n, children in enumerate(tree.children):
        if children:
            own = places.pop(n)
            places |= {child: own[places[child]] for child in children}
    return places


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
