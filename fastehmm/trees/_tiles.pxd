# Arithmetic on tiles. A tile is one class's values for a block of sites: symbol x site.

from ..ehmm._hints cimport eight_floats

cdef enum:
    SITES = 16  # in a block
    SYMBOLS_AT_ONCE = 4
    MOST_SYMBOLS = 256


cdef inline void transform(
    const float* matrix, const float* tile, float* out, Py_ssize_t size
) noexcept nogil:
    """out[m] = the sum over a of matrix[m, a] tile[a]. `size` is a multiple of four."""
    cdef Py_ssize_t m, a, k, lane, lanes = sizeof(eight_floats) // sizeof(float)
    cdef eight_floats[SYMBOLS_AT_ONCE] low, high
    cdef eight_floats first, second
    for lane in range(SITES // (2 * lanes)):
        for m in range(0, size, 4):
            first, second = vector(tile + 2 * lane * lanes)[0], vector(tile + 2 * lane * lanes)[1]
            for k in range(SYMBOLS_AT_ONCE):
                low[k], high[k] = first * matrix[(m + k) * size], second * matrix[(m + k) * size]
            for a in range(1, size):
                first = vector(tile + a * SITES + 2 * lane * lanes)[0]
                second = vector(tile + a * SITES + 2 * lane * lanes)[1]
                for k in range(SYMBOLS_AT_ONCE):
                    low[k] += first * matrix[(m + k) * size + a]
                    high[k] += second * matrix[(m + k) * size + a]
            for k in range(SYMBOLS_AT_ONCE):
                vector(out + (m + k) * SITES + 2 * lane * lanes)[0] = low[k]
                vector(out + (m + k) * SITES + 2 * lane * lanes)[1] = high[k]


cdef inline void add_rows(
    const float* weights, const float* tile, float* sums, Py_ssize_t size
) noexcept nogil:
    """sums += the sum over a of weights[a] tile[a]."""
    cdef Py_ssize_t a, lane, lanes = sizeof(eight_floats) // sizeof(float)
    cdef eight_floats low, high
    for lane in range(SITES // (2 * lanes)):
        low, high = vector(sums + 2 * lane * lanes)[0], vector(sums + 2 * lane * lanes)[1]
        for a in range(size):
            low += vector(tile + a * SITES + 2 * lane * lanes)[0] * weights[a]
            high += vector(tile + a * SITES + 2 * lane * lanes)[1] * weights[a]
        vector(sums + 2 * lane * lanes)[0], vector(sums + 2 * lane * lanes)[1] = low, high


cdef inline void multiply(
    const float* first, const float* second, float* out, Py_ssize_t rows
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows * SITES):
        out[i] = first[i] * second[i]


cdef inline void scale_to(float top, float* rows, Py_ssize_t count) noexcept nogil:
    """Each site's largest value becomes `top`."""
    cdef float[SITES] factors
    cdef Py_ssize_t row, s
    for s in range(SITES):
        factors[s] = rows[s]
    for row in range(1, count):
        for s in range(SITES):
            factors[s] = max(rows[row * SITES + s], factors[s])
    for s in range(SITES):
        factors[s] = top / factors[s]
    for row in range(count):
        for s in range(SITES):
            rows[row * SITES + s] *= factors[s]


cdef inline eight_floats* vector(const float* first) noexcept nogil:
    return <eight_floats*>first
