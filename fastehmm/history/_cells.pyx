"""Rows without their gaps: the one form in which alignments and histories are kept."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport INT32_MAX
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from ..errors import TooLargeError

cdef enum:
    BLOCK = 8  # cells that are merged at once, where they can be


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
        cdef Py_ssize_t i, k = 0
        cdef Row row
        for i in range(nodes.shape[0]):
            check_node(self, nodes[i])
            row = self.row_of(nodes[i])
            if k >= row.size or row.columns[k] != columns[i]:  # it is often the next one
                k = rank(row.columns, row.size, columns[i])
            if k < row.size and row.columns[k] == columns[i]:
                found[i], k = self.first[nodes[i]] + k, k + 1
            else:
                found[i] = -1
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
    cdef Py_ssize_t i = 0, j = 0, size = 0
    cdef bint is_main, is_more
    while i < main.size and j < more.size:
        if i + BLOCK <= main.size:
            is_more = j + BLOCK <= more.size and not memcmp(
                main.columns + i, more.columns + j, BLOCK * sizeof(int32_t)
            )
            if is_more or main.columns[i + BLOCK - 1] < more.columns[j]:
                copy_cells(main, i, out, size, BLOCK)
                i, j, size = i + BLOCK, j + BLOCK * is_more, size + BLOCK
                continue
        is_main, is_more = main.columns[i] <= more.columns[j], more.columns[j] <= main.columns[i]
        out.columns[size] = min(main.columns[i], more.columns[j])
        out.letters[size] = main.letters[i] if is_main else more.letters[j]
        i, j, size = i + is_main, j + is_more, size + 1
    if j < more.size:
        main, i = more, j
    if i < main.size:
        copy_cells(main, i, out, size, main.size - i)
    return size + main.size - i


cdef inline void copy_cells(
    Row row, Py_ssize_t i, Row out, Py_ssize_t j, Py_ssize_t size
) noexcept nogil:
    memcpy(out.columns + j, row.columns + i, size * sizeof(int32_t))
    memcpy(out.letters + j, row.letters + i, size)
