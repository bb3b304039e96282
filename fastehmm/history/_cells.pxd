from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from ..ehmm._hints cimport ZERO_BYTES

cdef enum:  # what is known of a node in a column
    ABSENT = 0
    PRESENT = 1
    OPEN = 2
    STATUS = 3  # the bits that hold those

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


cdef inline Py_ssize_t next_cell(
    const uint8_t* row, const uint8_t* other, uint8_t bits, Py_ssize_t c, Py_ssize_t stop
) noexcept nogil:
    """The first column from c on where either row has one of `bits`, or `stop`.

    In a large family nearly all cells are gaps, so they are passed eight at a time.
    """
    cdef uint64_t word, second
    while c + 8 <= stop and not (row[c] | other[c]) & bits:
        memcpy(&word, row + c, 8)
        memcpy(&second, other + c, 8)
        word = (word | second) & bits * 0x0101010101010101ULL
        if word:
            c += ZERO_BYTES(word)
            break
        c += 8
    while c < stop and not (row[c] | other[c]) & bits:
        c += 1
    return c
