"""A rare column is split where separate insertions explain it far better than one.

In a history, a column's residue is gained once. So two insertions that were paired by chance put a
residue in every ancestor between them, and near a large tree's root these outnumber the real ones.
"""

import numpy as np

from ...ehmm.arrays import Booleans, Integers, summed_by
from ..leaves import Columns, Leaves, occupancy_of
from .ring import Ring

_GAIN = 3  # the cost of another origin, in deletions
_COMMON = 0.5  # of the leaves, in a column that is never split


def by_origin(leaves: Leaves, columns: Columns) -> Columns:
    """By parsimony. With `excess` as a subtree's cost if its top has the residue, less that if not:

    excess[n] = the sum over its children of excess[child], held between -_GAIN and 1
    """
    tree, is_common = leaves.tree, occupancy_of(columns) >= _COMMON * len(columns)
    stretches, ring = is_common.cumsum(), Ring()
    common = np.insert(ring.first(int(is_common.sum())), 0, 0)  # the one before each stretch
    rare, excess = _excesses(leaves, columns, ~is_common)

    found, pending = {}, {0: (rare[0][:0], rare[0][:0])}
    for n, children in enumerate(tree.children):
        (above, numbers), own, cost = pending.pop(n), rare.pop(n), excess.pop(n)
        is_inherited = _among(own, above)
        is_present = np.where(is_inherited, cost <= 1, cost < (-_GAIN if n else 0))
        own, is_inherited = own[is_present], is_inherited[is_present]
        known = numbers[above.searchsorted(own[is_inherited])]
        numbers = (
            known
            if is_inherited.all()
            else _numbered(ring, common[stretches[own]], is_inherited, known)
        )
        pending |= dict.fromkeys(children, (own, numbers))
        if not children:
            key = leaves.key(n)
            found[key] = row = common[stretches[columns[key]]].astype(np.int32)
            row[~is_common[columns[key]]] = numbers
    ranks = ring.columns()
    return {key: ranks.take(found[key], out=found[key]) for key in columns}


def _excesses(
    leaves: Leaves, columns: Columns, is_rare: Booleans
) -> tuple[dict[int, Integers], dict[int, Integers]]:
    """For each node: the rare columns that have a residue below it, and their excesses.

    A subtree that has none there costs a deletion, unless its sequences all stop short of it.
    """
    tree, rare, excess = leaves.tree, dict[int, Integers](), dict[int, Integers]()
    reach: dict[int, Integers] = {}  # the first and last columns as a row, unless it has none
    for n in reversed(range(len(tree))):
        if not (children := tree.children[n]):
            own = columns[leaves.key(n)]
            rare[n], reach[n] = own[is_rare[own]], np.column_stack([own[:1], own[-1:]])
            excess[n] = np.full(len(rare[n]), -_GAIN - 1, np.int8)
            continue
        rare[n], which = np.unique(np.concatenate([rare[k] for k in children]), return_inverse=True)
        firsts, lasts = np.sort(np.concatenate([reach.pop(k) for k in children]), axis=0).T
        reaching = firsts.searchsorted(rare[n], "right") - lasts.searchsorted(rare[n])
        sent = np.concatenate([excess[k] for k in children]).clip(-_GAIN, 1)
        total = reaching + summed_by(which, sent - 1.0, len(rare[n]))
        excess[n] = total.clip(-_GAIN - 1, 2).astype(np.int8)
        reach[n] = np.column_stack([firsts[:1], lasts[-1:]])
    return rare, excess


def _among(columns: Integers, others: Integers) -> Booleans:
    return np.asarray(np.insert(others, len(others), -1)[others.searchsorted(columns)] == columns)


def _numbered(ring: Ring, before: Integers, is_known: Booleans, known: Integers) -> Integers:
    """Those of some rare columns, each of which comes after the common one `before` it."""
    firsts = np.flatnonzero(np.diff(before, prepend=0))
    numbers = np.zeros(len(before), np.int32)
    numbers[is_known] = known
    numbers, is_known = (
        np.insert(numbers, firsts, before[firsts]),
        np.insert(is_known, firsts, True),
    )
    return np.delete(ring.numbered(is_known, numbers[is_known]), firsts + np.arange(len(firsts)))
