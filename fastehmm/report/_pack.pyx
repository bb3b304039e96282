"""A node's row and posteriors as the bytes that family.js reads.

Both are lists of records. Each starts with the columns skipped since the last, seven bits to a
byte and the lowest first; a byte from 128 up says that more follow.
"""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

from ..history._cells cimport GAP, Cells, Row

cdef enum:
    LONGEST_SKIP = 5  # bytes
    MOST_SYMBOLS = 255


def pack_changes(Cells history not None, Py_ssize_t n, Py_ssize_t parent):
    """Where node n's row differs from its parent's, the exclusive or of the two letters.

    So the same bytes lead from either row to the other. The root's parent, -1, has only gaps.
    """
    if not (0 <= n < history.nodes and -1 <= parent < history.nodes):
        raise IndexError(f"there is no branch from node {parent} to node {n}")
    cdef Row own = history.row_of(n), above = history.row_of(parent)
    cdef uint8_t[::1] packed = np.empty((LONGEST_SKIP + 1) * (own.size + above.size) + 1, np.uint8)
    cdef uint8_t* first = &packed[0]
    cdef uint8_t* end = first
    cdef Py_ssize_t here, there, c, i = 0, j = 0, after = 0
    cdef uint8_t change
    with nogil:
        # Invariant: the bytes before `end` stand for the columns before `after`.
        while i < own.size or j < above.size:
            here = own.columns[i] if i < own.size else history.width
            there = above.columns[j] if j < above.size else history.width
            c, change = min(here, there), 0
            if here == c:
                change ^= own.letters[i] ^ GAP
                i += 1
            if there == c:
                change ^= above.letters[j] ^ GAP
                j += 1
            if change:
                end, after = skip(end, c - after), c + 1
                end[0] = change
                end += 1
    return first[:end - first]


def pack_doubts(
    bytes symbols, int least_doubt, int least_other, const uint8_t[::1] letters,
    const int32_t[::1] columns, const int32_t[::1] places, const float[::1] presence,
    const float[:, ::1] residues,
):
    """For each cell in doubt: its presence, a count, and so many symbols with their probabilities.

    Probabilities are percentages. A cell needs `least_doubt` to be listed. Its first symbol is the
    row's if that is a plain one, or else the likeliest; the others need `least_other`.
    The arrays are as `cells_by_node` checked them.
    """
    cdef Py_ssize_t i, s, shown, after = 0, count = residues.shape[1]
    if not 0 < count == len(symbols) <= MOST_SYMBOLS:
        raise ValueError("the symbols must be one byte each, and as many as the posteriors have")
    cdef const uint8_t* spelled = symbols
    cdef Py_ssize_t index[256]
    cdef Py_ssize_t longest = LONGEST_SKIP + 2 + 2 * count
    cdef uint8_t[::1] packed = np.empty(longest * columns.shape[0] + 1, np.uint8)
    cdef const float* own
    cdef uint8_t* first = &packed[0]
    cdef uint8_t* end = first
    cdef uint8_t* listed
    cdef int present, doubt
    with nogil:
        for s in range(256):
            index[s] = -1
        for s in range(count):
            index[spelled[s]] = s
        for i in range(columns.shape[0]):
            shown = index[letters[i]]
            if places[i] == shown:  # a certain symbol
                continue
            own, present = &residues[places[i], 0], percentage(presence[places[i]])
            if shown < 0:
                shown = likeliest(own, count)
            doubt = present if letters[i] == GAP else 100 - min(present, percentage(own[shown]))
            if doubt < least_doubt:
                continue
            end, after = skip(end, columns[i] - after), columns[i] + 1
            end[0], end[1], end[2], end[3] = present, 1, spelled[shown], percentage(own[shown])
            listed, end = end + 1, end + 4
            for s in range(count):
                if s != shown and percentage(own[s]) >= least_other:
                    end[0], end[1] = spelled[s], percentage(own[s])
                    listed[0] += 1
                    end += 2
    return first[:end - first]


cdef inline uint8_t* skip(uint8_t* end, size_t columns) noexcept nogil:
    columns &= 0x7FFFFFFF  # so that it fits LONGEST_SKIP even if the columns do not rise
    while columns >= 128:
        end[0] = 128 | (columns & 127)
        end += 1
        columns >>= 7
    end[0] = columns
    return end + 1


cdef inline Py_ssize_t likeliest(const float* probabilities, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t s, best = 0
    for s in range(1, count):
        if probabilities[s] > probabilities[best]:
            best = s
    return best


cdef inline uint8_t percentage(double probability) noexcept nogil:
    return <uint8_t>(100 * min(probability, 1.0) + 0.5) if probability > 0 else 0
