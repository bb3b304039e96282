"""What each branch does: the difference between the rows at its two ends."""

cimport cython
from libc.stdlib cimport free

from ..ehmm._buffer cimport reserved
from ._cells cimport ABSENT, IN_DOUBT, OPEN, PRESENT, event, merge, within

import numpy as np


@cython.final
cdef class Paths:
    """Through the core columns of an alignment's known cells and `more`, a branch at a time."""

    def __cinit__(self, observed, Cells more=None):
        self.parents, self.known, self.more = observed.parents, observed.known, more
        self.nodes, self.width = self.known.shape
        self.start, self.stop = observed.core.start, observed.core.stop
        if more is not None and more.shape != self.known.shape:
            raise ValueError("the two sets of rows differ in shape")
        self.above, self.own = Filling(0, self.width), Filling(0, self.width)
        self.stretches = <Stretch*>reserved(&self.room, (self.width + 1) * sizeof(Stretch))

    def __dealloc__(self):
        free(self.room.data)

    cdef Py_ssize_t follow(self, Py_ssize_t n) noexcept nogil:
        """Lists the branch's `stretches`, and returns how many."""
        cdef Row above = self.row_of(self.parents[n], self.above.next)
        return list_stretches(above, self.row_of(n, self.own.next), self.stretches)

    cdef Row row_of(self, Py_ssize_t n, Row room) noexcept nogil:
        cdef Row row = self.known.row_of(n)
        if self.more is not None and self.more.row_of(n).size:
            row = Row(room.columns, room.letters, merge(row, self.more.row_of(n), room))
        return row if self.stop - self.start == self.width else within(row, self.start, self.stop)

    def steps(self, bint matches):
        """Each branch's letters M, D and I, as cells.

        Without `matches`, a run of M is listed once, as it only parts two events.
        """
        cdef Py_ssize_t n, k, i, size = 0
        cdef Py_ssize_t[::1] starts = np.zeros(self.nodes + 1, np.intp)
        cdef Buffer columns = Buffer(NULL, 0), letters = columns
        cdef Stretch stretch
        try:
            for n in range(self.nodes):
                reserved(&columns, (size + self.width) * sizeof(int32_t))
                reserved(&letters, size + self.width)
                for k in range(self.follow(n)):
                    stretch = self.stretches[k]
                    for i in range(stretch.size if matches else 1):
                        (<int32_t*>columns.data)[size] = stretch.columns[i]
                        (<uint8_t*>letters.data)[size] = event(stretch.above, stretch.own)
                        size += 1
                starts[n + 1] = size
            return Cells(
                starts.base,
                np.frombuffer((<char*>columns.data)[:size * sizeof(int32_t)], np.int32),
                np.frombuffer((<char*>letters.data)[:size], np.uint8),
                self.width,
            )
        finally:
            free(columns.data)
            free(letters.data)


cdef Py_ssize_t list_stretches(Row above, Row own, Stretch* found) noexcept nogil:
    """A branch has a step in each column where either of its ends has a cell."""
    cdef Py_ssize_t size, most, i = 0, j = 0, count = 0
    cdef bint is_above, is_own
    while i < above.size or j < own.size:
        is_above = i < above.size and (j == own.size or above.columns[i] <= own.columns[j])
        is_own = j < own.size and (i == above.size or own.columns[j] <= above.columns[i])
        found[count].columns = own.columns + j if is_own else above.columns + i
        found[count].above = status_of(above.letters[i]) if is_above else ABSENT
        found[count].own = status_of(own.letters[j]) if is_own else ABSENT
        size = 1
        if found[count].above == found[count].own == PRESENT:
            most = min(above.size - i, own.size - j)
            while size + 16 <= most and are_matches(above, i + size, own, j + size, 16):
                size += 16
            while size < most and are_matches(above, i + size, own, j + size, 1):
                size += 1
        found[count].size = size
        i, j, count = i + is_above * size, j + is_own * size, count + 1
    return count


cdef inline uint8_t status_of(uint8_t letter) noexcept nogil:
    return OPEN if letter == IN_DOUBT else PRESENT


cdef inline bint are_matches(
    Row above, Py_ssize_t i, Row own, Py_ssize_t j, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t k
    cdef int32_t apart = 0
    cdef uint8_t doubts = 0
    for k in range(size):
        apart |= above.columns[i + k] ^ own.columns[j + k]
        doubts |= (above.letters[i + k] == IN_DOUBT) | (own.letters[j + k] == IN_DOUBT)
    return not (apart | doubts)
