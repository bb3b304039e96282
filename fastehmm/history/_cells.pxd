cimport cython
from libc.stdint cimport int32_t, uint8_t

cdef enum:  # what is known of a node in a column
    ABSENT = 0
    PRESENT = 1
    OPEN = 2
    STATUS = 3  # the bits that hold those

cdef enum:  # letters that stand for no symbol
    GAP = 45
    MISSING = 63  # a residue whose symbol is not known
    IN_DOUBT = 128  # an open cell

cdef enum:  # the types χ, as their letters
    MATCH = 77
    DELETE = 68
    INSERT = 73
    START = 83
    END = 69


cdef inline int event(bint above, bint own) noexcept nogil:
    """What a branch does in a column, from its two ends; 0 if it takes no part."""
    if above:
        return MATCH if own else DELETE
    return INSERT if own else 0


cdef inline bint on_line(Py_ssize_t n, Py_ssize_t end, Py_ssize_t top) noexcept nogil:
    """Whether a column may start at n: n is `top`, where its known residues meet, or above it."""
    return n <= top < end


cdef struct Row:
    int32_t* columns
    uint8_t* letters
    Py_ssize_t size


@cython.final
cdef class Cells:
    cdef readonly object starts, columns, letters
    cdef readonly Py_ssize_t nodes, width
    cdef const Py_ssize_t* first
    cdef Row whole

    cdef inline Row row_of(self, Py_ssize_t n) noexcept nogil:
        """The root's parent, -1, has no cells."""
        cdef Py_ssize_t start = self.first[n] if n >= 0 else 0
        return Row(
            self.whole.columns + start, self.whole.letters + start, self.first[n + 1] - start
        )


cdef inline Py_ssize_t rank(const int32_t* values, Py_ssize_t size, Py_ssize_t x) noexcept nogil:
    """How many of the rising `values` are below x."""
    cdef Py_ssize_t middle, low = 0
    while low < size:
        middle = (low + size) // 2
        if values[middle] < x:
            low = middle + 1
        else:
            size = middle
    return low


cdef inline Row within(Row row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    start, stop = rank(row.columns, row.size, start), rank(row.columns, row.size, stop)
    return Row(row.columns + start, row.letters + start, stop - start)


cdef Py_ssize_t merge(Row main, Row more, Row out) noexcept nogil


@cython.final
cdef class Filling:
    cdef Py_ssize_t[::1] starts
    cdef int32_t[::1] columns
    cdef uint8_t[::1] letters
    cdef Row next

    cdef void close(self, Py_ssize_t n, Py_ssize_t size) noexcept nogil
    cdef Cells cells(self, Py_ssize_t width)
