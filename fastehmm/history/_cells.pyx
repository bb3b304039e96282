"""Rows without their gaps: the one form in which alignments and histories are kept."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy, memset

import numpy as np

from ..errors import TooLargeError


@cython.final
cdef class Cells:
    """Node n has the cells from `starts[n]` to `starts[n + 1]`, in rising `columns`.

    Any other cell is a gap. A kernel may trust the arrays, of which only `letters` can change.
    """

    def __cinit__(self, starts, columns, letters, Py_ssize_t width):
        if width >= INT32_MAX:
            raise TooLargeError(f"{width:,} columns are too many: the limit is {INT32_MAX - 1:,}")
        cdef const Py_ssize_t[::1] first = np.ascontiguousarray(starts, np.intp)
        cdef const int32_t[::1] column = np.ascontiguousarray(columns, np.int32)
        cdef uint8_t[::1] letter = np.require(letters, np.uint8, ["C", "W"])
        self.starts, self.columns, self.letters = first.base, column.base, letter.base
        self.nodes, self.width = first.shape[0] - 1, width
        if self.nodes < 0 or width < 0 or column.shape[0] != letter.shape[0]:
            raise ValueError("the cells' arrays do not fit together")
        self.first, self.whole = &first[0], Row(NULL, NULL, column.shape[0])
        if self.whole.size:
            self.whole.columns, self.whole.letters = <int32_t*>&column[0], &letter[0]
        if not is_orderly(self):
            raise ValueError("each row's cells must be in rising columns, within the width")
        self.starts.flags.writeable = self.columns.flags.writeable = False

    @staticmethod
    def of(rows, Py_ssize_t width):
        """From each node's columns and letters."""
        columns, letters = zip(*rows)
        starts = np.cumsum([0, *map(len, columns)])
        columns = np.concatenate(columns, dtype=np.int32, casting="unsafe")
        return Cells(starts, columns, np.concatenate(letters), width)

    @staticmethod
    def at(nodes, columns, letters, shape):
        """From cells in any order of nodes, as long as each node's are in order."""
        order = nodes.argsort(kind="stable")
        starts = nodes[order].searchsorted(np.arange(shape[0] + 1))
        return Cells(starts, columns[order], letters[order], shape[1])

    @property
    def shape(self):
        return self.nodes, self.width

    @property
    def sizes(self):
        return self.starts[1:] - self.starts[:self.nodes]

    @property
    def owners(self):
        """Each cell's node."""
        return np.repeat(np.arange(self.nodes), self.sizes)

    def row(self, Py_ssize_t n):
        """Its columns and letters."""
        check_node(self, n)
        own = slice(self.first[n], self.first[n + 1])
        return self.columns[own], self.letters[own]

    def spelt(self, Py_ssize_t n):
        """The row with its gaps."""
        check_node(self, n)
        text = PyBytes_FromStringAndSize(NULL, self.width)
        cdef char* letters = PyBytes_AS_STRING(text)
        cdef Row row = self.row_of(n)
        cdef Py_ssize_t i
        memset(letters, GAP, self.width)
        for i in range(row.size):
            letters[row.columns[i]] = row.letters[i]
        return text

    def between(self, Py_ssize_t n, Py_ssize_t start, Py_ssize_t stop):
        """The letters of the row's cells in these columns."""
        check_node(self, n)
        cdef Row row = within(self.row_of(n), start, max(start, stop))
        return PyBytes_FromStringAndSize(<char*>row.letters, row.size)

    def find(self, const Py_ssize_t[::1] nodes, const Py_ssize_t[::1] columns):
        """The index of each of these cells, or -1 if it is a gap."""
        if nodes.shape[0] != columns.shape[0]:
            raise ValueError("each cell has a node and a column")
        cdef Py_ssize_t[::1] found = np.empty(nodes.shape[0], np.intp)
        cdef Py_ssize_t i
        cdef Row cell
        for i in range(nodes.shape[0]):
            check_node(self, nodes[i])
            cell = within(self.row_of(nodes[i]), columns[i], columns[i] + 1)
            found[i] = cell.columns - self.whole.columns if cell.size else -1
        return found.base

    def identities(self, Py_ssize_t first, Py_ssize_t second):
        """In how many columns the two rows have the same letter."""
        check_node(self, first)
        check_node(self, second)
        cdef Row a = self.row_of(first), b = self.row_of(second)
        cdef Py_ssize_t i, j = 0, same = 0
        for i in range(a.size):
            while j < b.size and b.columns[j] < a.columns[i]:
                j += 1
            same += j < b.size and b.columns[j] == a.columns[i] and b.letters[j] == a.letters[i]
        return same

    def occupancy(self, nodes):
        """How many of these rows have a cell in each column."""
        cdef Py_ssize_t[::1] counts = np.zeros(self.width, np.intp)
        cdef Py_ssize_t n, i
        cdef Row row
        for n in nodes:
            check_node(self, n)
            row = self.row_of(n)
            for i in range(row.size):
                counts[row.columns[i]] += 1
        return counts.base

    def with_cells(self, Cells more not None):
        """These and `more`. Where both have a cell, it keeps its letter here."""
        if more.shape != self.shape:
            raise ValueError("the two sets of rows differ in shape")
        cdef Filling out = Filling(self.nodes, self.whole.size + more.whole.size)
        cdef Py_ssize_t n
        for n in range(self.nodes):
            out.close(n, merge(self.row_of(n), more.row_of(n), out.next))
        return out.cells(self.width)

    def in_columns(self, kept):
        """Only the columns that `kept` marks, numbered anew."""
        if kept.shape != (self.width,):
            raise ValueError("there must be a mark for each column")
        cdef int32_t[::1] places = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
        cdef Filling out = Filling(self.nodes, self.occupancy(range(self.nodes))[kept].sum() + 1)
        cdef Py_ssize_t n, i, size
        cdef Row row
        for n in range(self.nodes):
            row, size = self.row_of(n), 0
            for i in range(row.size):
                out.next.columns[size] = places[row.columns[i]]
                out.next.letters[size] = row.letters[i]
                size += places[row.columns[i]] >= 0
            out.close(n, size)
        return out.cells(np.count_nonzero(kept))

    def __reduce__(self):
        return Cells, (self.starts, self.columns, self.letters, self.width)


cdef int check_node(Cells cells, Py_ssize_t n) except -1:
    if not 0 <= n < cells.nodes:
        raise IndexError(f"there is no node {n}")
    return 0


cdef bint is_orderly(Cells cells) noexcept:
    cdef Py_ssize_t n, i
    cdef int falls = 0
    cdef Row row
    if cells.first[0] or cells.first[cells.nodes] != cells.whole.size:
        return False
    for n in range(cells.nodes):
        if not cells.first[n] <= cells.first[n + 1] <= cells.whole.size:
            return False
        row = cells.row_of(n)
        if row.size and (row.columns[0] < 0 or row.columns[row.size - 1] >= cells.width):
            return False
        for i in range(1, row.size):
            falls |= row.columns[i] <= row.columns[i - 1]
    return not falls


@cython.final
cdef class Filling:
    """Room for cells, which are written row by row at `next`."""

    def __cinit__(self, Py_ssize_t nodes, Py_ssize_t most):
        self.starts = np.zeros(nodes + 1, np.intp)
        self.columns, self.letters = np.empty(most + 1, np.int32), np.empty(most + 1, np.uint8)
        self.next = Row(&self.columns[0], &self.letters[0], 0)

    cdef void close(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil:
        self.starts[n + 1] = self.starts[n] + size
        self.next = Row(self.next.columns + size, self.next.letters + size, 0)

    cdef Cells cells(self, Py_ssize_t width):
        used = slice(self.starts[self.starts.shape[0] - 1])
        return Cells(self.starts.base, self.columns.base[used], self.letters.base[used], width)


cdef Py_ssize_t merge(Row main, Row more, Row out) noexcept nogil:
    """Writes the cells of both, with `main`'s letter where they meet. Returns how many."""
    cdef Py_ssize_t j, stop, i = 0, size = 0
    for j in range(more.size + 1):
        stop = main.size if j == more.size else i
        while stop < main.size and main.columns[stop] < more.columns[j]:
            stop += 1
        if stop > i:
            memcpy(out.columns + size, main.columns + i, (stop - i) * sizeof(int32_t))
            memcpy(out.letters + size, main.letters + i, stop - i)
            size, i = size + stop - i, stop
        if j < more.size and (i == main.size or main.columns[i] != more.columns[j]):
            out.columns[size], out.letters[size] = more.columns[j], more.letters[j]
            size += 1
    return size


cdef Py_ssize_t list_stretches(Row above, Row own, Stretch* found) noexcept nogil:
    """A branch has a step in each column where either of its ends has a cell. Returns how many
    stretches they make, which is at most the width.
    """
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
    return OPEN if letter & IN_DOUBT else PRESENT


cdef inline bint are_matches(
    Row above, Py_ssize_t i, Row own, Py_ssize_t j, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t k
    cdef int32_t apart = 0
    cdef uint8_t letters = 0
    for k in range(size):
        apart |= above.columns[i + k] ^ own.columns[j + k]
        letters |= above.letters[i + k] | own.letters[j + k]
    return not (apart | letters & IN_DOUBT)
