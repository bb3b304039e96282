"""How near an alignment is to the true one."""

import numpy as np


def residue_mask(rows, names):
    return np.array([np.frombuffer(rows[name].encode(), np.uint8) != ord("-") for name in names])


def f1(truth, rows):
    """Over the pairs of residues that share a column, among the rows of `truth`."""
    true, found = residue_mask(truth, truth), residue_mask(rows, truth)
    both = np.nonzero(true)[1] * found.shape[1] + np.nonzero(found)[1]
    sizes = np.unique(both, return_counts=True)[1], true.sum(axis=0), found.sum(axis=0)
    shared, wanted, offered = ((size * (size - 1)).sum() for size in sizes)
    return 2 * shared / (wanted + offered)


def unaligned(rows):
    return {name: row.replace("-", "") for name, row in rows.items()}
