# Felsenstein's steps on one cell's vector of symbols.

ctypedef fused real:
    float
    double


cdef inline void mix_rows(
    Py_ssize_t size, const real* shares, const real* matrix, real* out
) noexcept nogil:
    cdef real[64] total
    cdef Py_ssize_t i, j
    for j in range(size):
        total[j] = 0
    for i in range(size):
        for j in range(size):
            total[j] += shares[i] * matrix[i * size + j]
    for j in range(size):
        out[j] = total[j]


cdef inline void times_matrix(
    Py_ssize_t size, const real* vector, const real* matrix, real* out
) noexcept nogil:
    """For up to 64 symbols. With a constant size, the sums stay in registers."""
    if size == 4:
        mix_rows(4, vector, matrix, out)
    elif size == 20:
        mix_rows(20, vector, matrix, out)
    else:
        mix_rows(size, vector, matrix, out)


cdef inline real dot(Py_ssize_t size, const real* first, const real* second) noexcept nogil:
    cdef real[4] total
    cdef Py_ssize_t i = 0, j
    total[0] = total[1] = total[2] = total[3] = 0
    while i + 4 <= size:
        for j in range(4):
            total[j] += first[i + j] * second[i + j]
        i += 4
    for j in range(i, size):
        total[0] += first[j] * second[j]
    return (total[0] + total[2]) + (total[1] + total[3])
