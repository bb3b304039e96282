# The loops that fill one row of a window. Each state's values are padded to whole blocks.

from ..ehmm._hints cimport four_doubles

cdef enum:
    BLOCK = 8  # cells
    MOST = 2048  # states of a composite


cdef struct Term:
    int target, source  # places in a row
    double weight


cdef inline Py_ssize_t padded(Py_ssize_t cells) noexcept nogil:
    return (cells + BLOCK - 1) // BLOCK * BLOCK


cdef inline void add_terms(
    const Term* term, const Term* end, const double* sources, double* targets, Py_ssize_t cells
) noexcept nogil:
    """targets[target + j] += weight x sources[source + j], for each term and each cell j.

    Terms with one target are next to each other, and their sum stays in registers.
    """
    cdef four_doubles[BLOCK] total
    cdef const Term* last
    cdef const Term* each
    cdef const four_doubles* source
    cdef four_doubles* target
    cdef Py_ssize_t block, j, parts = BLOCK * sizeof(double) // sizeof(four_doubles)
    while term < end:
        last = term + 1
        while last < end and last.target == term.target:
            last += 1
        for block in range(cells // BLOCK):
            target, each = <four_doubles*>(targets + term.target + block * BLOCK), term
            for j in range(parts):
                total[j] = target[j]
            while each < last:
                source = <four_doubles*>(sources + each.source + block * BLOCK)
                for j in range(parts):
                    total[j] += each.weight * source[j]
                each += 1
            for j in range(parts):
                target[j] = total[j]
        term = last


cdef inline void recur(
    int size, const double* weights, double* values, Py_ssize_t stride, Py_ssize_t cells
) noexcept nogil:
    """values[t, j] += the sum over s of weights[t, s] values[s, j - 1]."""
    cdef double[MOST] before, here
    cdef Py_ssize_t j, t, s
    for t in range(size):
        before[t] = values[t * stride]
    for j in range(1, cells):
        for t in range(size):
            here[t] = values[t * stride + j]
            for s in range(size):
                here[t] += weights[t * size + s] * before[s]
        for t in range(size):
            values[t * stride + j] = before[t] = here[t]


cdef inline void run_along(
    int size, const double* weights, double* values, Py_ssize_t stride, Py_ssize_t cells
) noexcept nogil:
    """Adds to each cell what the one before passes on. Constant sizes are unrolled."""
    if size == 2:
        recur(2, weights, values, stride, cells)
    elif size == 3:
        recur(3, weights, values, stride, cells)
    elif size == 4:
        recur(4, weights, values, stride, cells)
    elif size == 5:
        recur(5, weights, values, stride, cells)
    else:
        recur(size, weights, values, stride, cells)


cdef inline void rescale(double* values, Py_ssize_t count) noexcept nogil:
    cdef double top = 1e-300
    cdef Py_ssize_t j
    for j in range(count):
        top = max(top, values[j])
    top = 1 / top
    for j in range(count):
        values[j] *= top
