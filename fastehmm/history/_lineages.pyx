"""Which ancestors must hold a residue in each column, and how many cells that leaves open.

A column's residues form a connected subtree.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from ._cells cimport DELETE, MISSING, Cells, Filling, Row, merge, rank, within

import numpy as np


def meetings(const Py_ssize_t[::1] parents, Cells given not None):
    """Where each column's residues meet, or -1; and each node's cells, once they are connected."""
    cdef int32_t[::1] top = np.full(given.width, -1, np.int32), last = top.base.copy()
    cdef int32_t[::1] lineage = np.empty(given.nodes, np.int32)
    cdef Py_ssize_t[::1] sizes = given.sizes
    cdef Py_ssize_t n, i, c, depth = 0
    cdef int32_t before, meeting = 0
    cdef Row row
    # A node's cells are the sum over its subtree of: +1 at each residue, -1 where it meets the
    # column's residue before it in preorder, and -1 above the column's top.
    for n in range(given.nodes):
        while depth and lineage[depth - 1] != parents[n]:
            depth -= 1
        lineage[depth], depth = n, depth + 1
        row, before = given.row_of(n), -1
        for i in range(row.size):
            c = row.columns[i]
            if last[c] < 0:
                top[c] = n
            else:
                if last[c] != before:
                    before = last[c]
                    meeting = lineage[rank(&lineage[0], depth, before + 1) - 1]
                sizes[meeting] -= 1
                top[c] = min(top[c], meeting)
            last[c] = n
    for c in range(given.width):
        if top[c] > 0:
            sizes[parents[top[c]]] -= 1
    for n in range(given.nodes - 1, 0, -1):
        sizes[parents[n]] += sizes[n]
    return top.base, sizes.base


def connected(
    const Py_ssize_t[::1] ends, Cells given not None, const int32_t[::1] top, sizes
):
    """With a `?` at each other node between residues. `top` and `sizes` are from `meetings`."""
    cdef Py_ssize_t n, child, i, size, width = given.width
    cdef Filling out = Filling(given.nodes, sizes.sum()), spare = Filling(0, 3 * width)
    np.cumsum(sizes, out=out.starts.base[1:])
    cdef Row held, below, rising = spare.next
    cdef Row[2] rooms
    for i in range(2):
        rooms[i] = Row(rising.columns + (i + 1) * width, rising.letters + (i + 1) * width, 0)
    memset(rising.letters, MISSING, width)
    # row(n) = given(n) ∪ each child's row, less the columns whose top is that child
    for n in range(given.nodes - 1, -1, -1):
        held, child = given.row_of(n), n + 1
        while child < ends[n]:
            below, size = placed(out, child), 0
            for i in range(below.size):
                rising.columns[size] = below.columns[i]
                size += top[below.columns[i]] != child
            rising.size, rooms[0], rooms[1] = size, rooms[1], rooms[0]
            rooms[0].size = merge(held, rising, rooms[0])
            held, child = rooms[0], ends[child]
        below = placed(out, n)
        if held.size != below.size:
            raise ValueError("the sizes do not fit the cells")
        if held.size:
            memcpy(below.columns, held.columns, held.size * sizeof(int32_t))
            memcpy(below.letters, held.letters, held.size)
    return out.cells(width)


cdef inline Row placed(Filling out, Py_ssize_t n) noexcept:
    cdef Py_ssize_t start = out.starts[n]
    return Row(out.next.columns + start, out.next.letters + start, out.starts[n + 1] - start)


def open_counts(Cells known not None, Cells bounds not None, const Py_ssize_t[::1] used_before):
    """Each node's open cells. `used_before[c]` counts the columns before c that have a residue."""
    cdef Py_ssize_t[::1] counts = np.zeros(known.nodes, np.intp)
    cdef Py_ssize_t n, i, start, stop
    cdef Row runs
    for n in range(known.nodes):
        runs = bounds.row_of(n)
        for i in range(runs.size // 2):
            start, stop = runs.columns[2 * i], runs.columns[2 * i + 1]
            counts[n] += used_before[stop] - used_before[start]
            counts[n] -= within(known.row_of(n), start, stop).size
    return counts.base


def hidden_sites(
    const Py_ssize_t[::1] parents, const Py_ssize_t[::1] ends, Cells steps not None,
    Cells bounds not None,
):
    """For each node, the columns in which a residue above it passes into a clade that is all open.

    `steps` are those of the known cells.
    """
    cdef Py_ssize_t[::1] sites = np.zeros(steps.nodes, np.intp)
    cdef Py_ssize_t n, i, m
    cdef Row row, runs
    for n in range(1, steps.nodes):
        row, sites[n] = steps.row_of(n), sites[parents[n]]
        for i in range(row.size):
            if row.letters[i] != DELETE:
                continue
            for m in range(n, ends[n]):
                runs = bounds.row_of(m)
                if not rank(runs.columns, runs.size, row.columns[i] + 1) % 2:
                    break
            else:
                sites[n] += 1
    return sites.base
