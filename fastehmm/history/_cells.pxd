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
