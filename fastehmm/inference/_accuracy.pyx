"""The loops of `accuracy.py`."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from ._lattice cimport MOST_SEQUENCES

import numpy as np


def best_chain(const Py_ssize_t[::1] places, const double[::1] gains):
    """The indices, in order, of the entries with the most gain among which `places` increases.

        total[k] = gains[k] + the largest total[l] with l < k and places[l] < places[k], or 0

    A Fenwick tree over the places finds that l. Entries count from 1 here, so that 0 is none.
    """
    if len(gains) != len(places) or np.asarray(places).min(initial=0) < 0:
        raise ValueError("each gain needs a position, from 0 on")
    cdef Py_ssize_t size = np.asarray(places).max(initial=0) + 2, k, node, best
    cdef Py_ssize_t[::1] tree = np.zeros(size, np.intp)
    cdef Py_ssize_t[::1] previous = np.zeros(len(places) + 1, np.intp)
    cdef double[::1] total = np.zeros(len(places) + 1)
    with nogil:
        for k in range(1, places.shape[0] + 1):
            node, best = places[k - 1], 0
            while node:
                best = tree[node] if total[tree[node]] > total[best] else best
                node &= node - 1
            total[k], previous[k], node = total[best] + gains[k - 1], best, places[k - 1] + 1
            while node < size:
                tree[node] = k if total[k] > total[tree[node]] else tree[node]
                node += node & -node
    cdef Py_ssize_t[::1] chain = np.empty(len(places), np.intp)
    k, node = np.argmax(total), len(places)
    while k:
        node -= 1
        chain[node], k = k - 1, previous[k]
    return chain.base[node:]


def best_path(const Py_ssize_t[:, :, ::1] limits, const Py_ssize_t[::1] moves, gains):
    """The moves of the best path, last first, or `None` if there is none within `limits`.

        score[cell] = the largest, over the moves, of score[cell - move] + that column's gain

    A column's gain is the sum over its pairs in `gains`, a `GainTables`. `limits` is position in
    the first sequence x other sequence x lowest or highest.
    """
    cdef const Py_ssize_t[::1] row_starts = gains.row_starts, places = gains.row_places
    cdef const Py_ssize_t[::1] lengths = gains.lengths
    cdef const Py_ssize_t[:, ::1] table_starts = gains.starts
    cdef const double[::1] pairs = gains.row_gains
    cdef double[::1] tables = gains.tables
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
        if not move >> d & 1:
            continue
        for e in range(d + 1, axes):
            if move >> e & 1:
                total += tables[
                    table_starts[d, e] + (place[d] - 1 if d else 0) * lengths[e] + place[e] - 1
                ]
    return total
