"""The alignment with the largest expected number of correctly paired residues."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from ._lattice cimport MOST_SEQUENCES

import numpy as np


def best_moves(
    const Py_ssize_t[:, :, ::1] limits, const Py_ssize_t[::1] moves,
    const Py_ssize_t[::1] row_starts, const Py_ssize_t[::1] places, const double[::1] pairs,
    const Py_ssize_t[:, ::1] table_starts, const Py_ssize_t[::1] lengths, double[::1] tables,
):
    """The moves of the best path, last first, through the cells within `limits`.

    `limits` is position in the first sequence, other sequence, lowest or highest. `tables`
    has the posteriors of each pair of axes, at `table_starts`. For a pair with the first axis
    it has room for one row only, which is filled from `pairs` and their `places`.
    """
    cdef Py_ssize_t rows = limits.shape[0], others = limits.shape[1]
    sizes = (np.diff(limits, axis=2)[..., 0] + 1).prod(axis=1)
    cdef const Py_ssize_t[::1] starts = np.concatenate([[0], sizes.cumsum()])
    cdef uint8_t[::1] choice = np.empty(starts[rows], np.uint8)
    cdef double[:, ::1] score = np.empty((2, sizes.max()))
    cdef Py_ssize_t place[MOST_SEQUENCES]
    cdef Py_ssize_t i, cell, d, m, before
    cdef double value, best = 0
    with nogil:
        for i in range(rows):
            for m in range(row_starts[i], row_starts[i + 1]):
                tables[places[m]] = pairs[m]
            place[0] = i
            for d in range(others):
                place[d + 1] = limits[i, d, 0]
            for cell in range(starts[i + 1] - starts[i]):
                best = -INFINITY if i or cell else 0
                for m in range(moves.shape[0]):
                    before = index(limits, place, moves[m])
                    if before >= 0:
                        value = score[(i - moves[m]) & 1, before]
                        value += gain(place, moves[m], others + 1, table_starts, lengths, tables)
                        if value > best:
                            best, choice[starts[i] + cell] = value, moves[m]
                score[i & 1, cell] = best
                for d in range(others):
                    place[d + 1] += 1
                    if place[d + 1] <= limits[i, d, 1]:
                        break
                    place[d + 1] = limits[i, d, 0]
            for m in range(row_starts[i], row_starts[i + 1]):
                tables[places[m]] = 0
    if best == -INFINITY:
        return None
    path = []
    for d in range(others + 1):
        place[d] = lengths[d]
    while place[0] or index(limits, place, 0):
        m = choice[starts[place[0]] + index(limits, place, 0)]
        path.append(m)
        for d in range(others + 1):
            place[d] -= m >> d & 1
    return path


cdef inline Py_ssize_t index(
    const Py_ssize_t[:, :, ::1] limits, const Py_ssize_t* place, Py_ssize_t move
) noexcept nogil:
    """Where in its row the cell before a move is, or -1."""
    cdef Py_ssize_t d, position, i = place[0] - (move & 1), found = 0
    if i < 0:
        return -1
    for d in range(limits.shape[1] - 1, -1, -1):
        position = place[d + 1] - (move >> (d + 1) & 1)
        if not limits[i, d, 0] <= position <= limits[i, d, 1]:
            return -1
        found = found * (limits[i, d, 1] - limits[i, d, 0] + 1) + position - limits[i, d, 0]
    return found


cdef inline double gain(
    const Py_ssize_t* place, Py_ssize_t move, Py_ssize_t axes,
    const Py_ssize_t[:, ::1] table_starts, const Py_ssize_t[::1] lengths, const double[::1] tables,
) noexcept nogil:
    cdef Py_ssize_t d, e
    cdef double total = 0
    for d in range(axes):
        for e in range(d + 1, axes if move >> d & 1 else 0):
            if move >> e & 1:
                total += tables[
                    table_starts[d, e] + (place[d] - 1 if d else 0) * lengths[e] + place[e] - 1
                ]
    return total
