"""The witness of each cell of a history: the residue in its column at the nearest leaf."""

from libc.stdint cimport int32_t

from ..history._cells cimport Cells, Row

import numpy as np


def nearest_residues(
    Cells cells not None, const Py_ssize_t[::1] parents, const double[::1] lengths
):
    """By cell: its witness's number among the leaves' residues, and how far that is.

    Each node offers its witnesses to its parent, and then, from the root down, to its children.
    """
    cdef Py_ssize_t n, nodes = cells.nodes
    above = np.asarray(parents)[1:]
    is_misplaced = (above < 0) | (above > np.arange(len(above)))
    if not nodes == len(parents) == len(lengths) or is_misplaced.any():
        raise ValueError("the cells do not fit the tree")
    is_leaf = np.ones(nodes, bool)
    is_leaf[above] = False
    at_leaves = is_leaf.repeat(cells.sizes)
    cdef int32_t[::1] residues = at_leaves.cumsum(dtype=np.int32)
    cdef float[::1] distances = np.where(at_leaves, np.float32(0), np.float32(np.inf))
    with nogil:
        for n in range(nodes - 1, 0, -1):
            offer(cells, n, parents[n], lengths[n], residues, distances)
        for n in range(1, nodes):
            offer(cells, parents[n], n, lengths[n], residues, distances)
    numbers, farthest = residues.base, np.sum(lengths[1:])
    numbers -= 1
    return numbers, distances.base.clip(max=farthest, out=distances.base)


cdef void offer(
    Cells cells, Py_ssize_t source, Py_ssize_t target, float length, int32_t[::1] residues,
    float[::1] distances,
) noexcept nogil:
    cdef Row own = cells.row_of(source), other = cells.row_of(target)
    cdef Py_ssize_t i, j = 0, here = cells.first[source], there = cells.first[target]
    for i in range(own.size):
        while j < other.size and other.columns[j] < own.columns[i]:
            j += 1
        if j < other.size and other.columns[j] == own.columns[i]:
            if distances[here + i] + length < distances[there + j]:
                residues[there + j] = residues[here + i]
                distances[there + j] = distances[here + i] + length
