# Arithmetic on one cell's vector of symbols, or on a few cells' at once.

from ..ehmm._hints cimport eight_floats, four_doubles, four_floats

cdef enum:
    WIDE = 64  # floats that fill eight registers. The chain makes codons up to so many

ctypedef fused real:
    float
    double

ctypedef fused lanes:
    four_floats
    four_doubles


cdef inline void mix_rows(
    Py_ssize_t size, const real* shares, const real* matrix, real* out, lanes* total
) noexcept nogil:
    cdef Py_ssize_t i, j, width = sizeof(lanes) // sizeof(real), whole = size // width
    if real is float or lanes is four_doubles:  # the fourth pairing would not compile
        for j in range(whole):
            total[j] = shares[0] * (<lanes*>matrix)[j]
        for i in range(1, size):
            for j in range(whole):
                total[j] += shares[i] * (<lanes*>(matrix + i * size))[j]
        for j in range(whole):
            (<lanes*>out)[j] = total[j]
    for j in range(whole * width, size):
        out[j] = 0
        for i in range(size):
            out[j] += shares[i] * matrix[i * size + j]


cdef inline void mix_wide_rows(const float* shares, const float* matrix, float* out) noexcept nogil:
    """Cython cannot tell `eight_floats` from `four_floats` in a fused type."""
    cdef Py_ssize_t i, j, parts = WIDE * sizeof(float) // sizeof(eight_floats)
    cdef eight_floats[WIDE] total
    for j in range(parts):
        total[j] = shares[0] * (<eight_floats*>matrix)[j]
    for i in range(1, WIDE):
        for j in range(parts):
            total[j] += shares[i] * (<eight_floats*>(matrix + i * WIDE))[j]
    for j in range(parts):
        (<eight_floats*>out)[j] = total[j]


cdef inline void times_matrix(
    Py_ssize_t size, const real* vector, const real* matrix, real* out
) noexcept nogil:
    """With a constant size, the sums stay in registers. Past 64 symbols, they are in `out`."""
    cdef four_floats[64] floats
    cdef four_doubles[64] doubles
    if real is float:
        if size == WIDE:
            mix_wide_rows(vector, matrix, out)
        else:
            mix_rows[float, four_floats](
                size, vector, matrix, out, &floats[0] if size <= 64 else <four_floats*>out
            )
    else:
        mix_rows[double, four_doubles](
            size, vector, matrix, out, &doubles[0] if size <= 64 else <four_doubles*>out
        )


cdef inline real dot(Py_ssize_t size, const real* first, const real* second) noexcept nogil:
    cdef real[4] total
    cdef Py_ssize_t i = 0, j
    cdef four_doubles sums
    cdef eight_floats wide
    total[0] = total[1] = total[2] = total[3] = 0
    if real is float:
        if size >= WIDE and not size % WIDE and sizeof(eight_floats) == 8 * sizeof(float):
            wide = (<eight_floats*>first)[0] * (<eight_floats*>second)[0]
            for j in range(1, size // 8):
                wide += (<eight_floats*>first)[j] * (<eight_floats*>second)[j]
            for j in range(4):
                total[j] = (<float*>&wide)[j] + (<float*>&wide)[j + 4]
            i = size
    if real is double:
        if size >= 4 and sizeof(four_doubles) == 4 * sizeof(double):
            sums = (<four_doubles*>first)[0] * (<four_doubles*>second)[0]
            for j in range(1, size // 4):
                sums += (<four_doubles*>first)[j] * (<four_doubles*>second)[j]
            (<four_doubles*>&total[0])[0], i = sums, size // 4 * 4
    while i + 4 <= size:
        for j in range(4):
            total[j] += first[i + j] * second[i + j]
        i += 4
    for j in range(i, size):
        total[0] += first[j] * second[j]
    return (total[0] + total[2]) + (total[1] + total[3])


cdef inline void multiply(Py_ssize_t size, real* values, const real* factors) noexcept nogil:
    cdef Py_ssize_t j, whole = 0, width = sizeof(four_doubles) // sizeof(double)
    if real is double:
        whole = size // width
        for j in range(whole):
            (<four_doubles*>values)[j] *= (<four_doubles*>factors)[j]
    for j in range(whole * width, size):
        values[j] *= factors[j]


cdef struct Product:
    # out[r, j] (+)= the sum over i of shares[r * row_step + i * term_step] terms[i, j]
    Py_ssize_t size, count  # of j, and of i
    const double* shares
    Py_ssize_t row_step, term_step
    const double* terms
    double* out
    bint adds


cdef inline void tile(
    Product p, Py_ssize_t row, Py_ssize_t rows, Py_ssize_t start, Py_ssize_t vectors,
    Py_ssize_t skipped,
) noexcept nogil:
    """Up to 4 `rows` x 3 `vectors` of `out`, but for the first `skipped` numbers of each row."""
    cdef four_doubles[4][3] sums
    cdef Py_ssize_t i, r, j, width = sizeof(four_doubles) // sizeof(double)
    cdef const double* shares = p.shares + row * p.row_step
    cdef double* out
    for r in range(rows):
        for j in range(vectors):
            sums[r][j] = shares[r * p.row_step] * (<four_doubles*>(p.terms + start))[j]
    for i in range(1, p.count):
        for r in range(rows):
            for j in range(vectors):
                sums[r][j] += shares[r * p.row_step + i * p.term_step] * (
                    <four_doubles*>(p.terms + i * p.size + start)
                )[j]
    for r in range(rows):
        out = p.out + (row + r) * p.size + start
        for j in range(vectors):
            if p.adds:
                sums[r][j] += (<four_doubles*>out)[j]
            if not skipped:
                (<four_doubles*>out)[j] = sums[r][j]
        if skipped:
            for j in range(skipped, width):
                out[j] = (<double*>&sums[r][0])[j]


cdef inline void strip(
    Product p, Py_ssize_t rows, Py_ssize_t start, Py_ssize_t vectors, Py_ssize_t skipped
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(0, rows - 3, 4):
        tile(p, row, 4, start, vectors, skipped)
    for row in range(rows // 4 * 4, rows):
        tile(p, row, 1, start, vectors, skipped)


cdef inline void multiply_out(Product p, Py_ssize_t rows) noexcept nogil:
    """A tile's sums stay in registers, and each number that it loads is used several times.

    `count` is 1 or more, and `size` is 4 or more: a last vector overlaps the one before.
    """
    cdef Py_ssize_t j, width = sizeof(four_doubles) // sizeof(double)
    cdef Py_ssize_t whole = p.size // width, done = whole // 3 * 3
    for j in range(0, done, 3):
        strip(p, rows, j * width, 3, 0)
    if whole - done == 2:
        strip(p, rows, done * width, 2, 0)
    elif whole - done:
        strip(p, rows, done * width, 1, 0)
    if p.size % width:
        strip(p, rows, p.size - width, 1, width - p.size % width)


cdef inline void add_multiple(
    Py_ssize_t size, double* values, double share, const double* terms
) noexcept nogil:
    cdef Py_ssize_t j, width = sizeof(four_doubles) // sizeof(double)
    for j in range(size // width):
        (<four_doubles*>values)[j] += share * (<four_doubles*>terms)[j]
    for j in range(size // width * width, size):
        values[j] += share * terms[j]
