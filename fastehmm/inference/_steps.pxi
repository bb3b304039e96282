# The vector loops, written once and compiled for each instruction set.

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs
from libc.stdint cimport uint64_t

from ._steps cimport (
    BEST, BLOCK, EMITTED, EXPORT, LARGEST, MARGIN, MEASURE, PLAIN, PRODUCTS, RESCALED, SUM, TERMS,
    WEIGHTED, WIDEST, Code, Instruction, Kernels, as_bits, as_double, at, larger, no_exponent,
    ratio, steepest,
)

cdef extern from *:
    """
    #if defined(__GNUC__)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    """
    # No row overlaps a row that is written beside it.
    ctypedef double* Out "double* __restrict"
    ctypedef const double* In "const double* __restrict"


# Each loop's first arguments are constants at every call, so each call is a loop of its own.

cdef inline double join(bint best, double a, double b) noexcept nogil:
    return larger(a, b) if best else a + b


cdef inline void sum_loop(
    bint best, int terms, int factors, bint accumulate, Py_ssize_t lanes, const double* weight,
    Out out, In x0, In x1, In x2, In x3, In emission, In exponent, In scale,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total, w0 = weight[0], w1 = weight[1], w2 = weight[2], w3 = weight[3]
    for i in range(lanes):
        total = w0 * x0[i]
        if terms > 1:
            total = join(best, total, w1 * x1[i])
        if terms == 3:
            total = join(best, total, w2 * x2[i])
        if terms == 4:
            total = join(best, total, join(best, w2 * x2[i], w3 * x3[i]))
        if factors == EMITTED or factors == WEIGHTED:
            total *= emission[i]
        if factors == EMITTED or factors == RESCALED:
            total *= ratio(exponent[i], scale[i])
        out[i] = join(best, out[i], total) if accumulate else total


cdef inline void largest_loop(
    int terms, bint accumulate, Py_ssize_t lanes, Out out, In x0, In x1, In x2, In x3
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double top
    for i in range(lanes):
        top = largest_of(terms, i, x0, x1, x2, x3)
        out[i] = larger(out[i], top) if accumulate else top


cdef inline double largest_of(
    int terms, Py_ssize_t i, const double* x0, const double* x1, const double* x2, const double* x3
) noexcept nogil:
    cdef double top = larger(x0[i], x1[i]) if terms > 1 else x0[i]
    if terms > 2:
        top = larger(top, larger(x2[i], x3[i]) if terms > 3 else x2[i])
    return top


cdef inline void products_loop(
    int terms, bint accumulate, Py_ssize_t lanes, Out out,
    In x0, In x1, In x2, In x3, In y0, In y1, In y2, In y3,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total
    for i in range(lanes):
        total = x0[i] * y0[i]
        if terms > 1:
            total += x1[i] * y1[i]
        if terms > 2:
            total += x2[i] * y2[i] + x3[i] * y3[i] if terms > 3 else x2[i] * y2[i]
        out[i] = out[i] + total if accumulate else total


cdef inline uint64_t magnitude(double value) noexcept nogil:
    return as_bits(value) & 0x7FF0000000000000ULL


cdef inline double inverse(uint64_t magnitude) noexcept nogil:
    return as_double(0x7FE0000000000000ULL - magnitude)


cdef inline double log2_of(uint64_t magnitude) noexcept nogil:
    return as_double(magnitude >> 52 | 0x4330000000000000ULL) - 4503599627371519.0


cdef inline double floored(double value, double floor, double stand_in) noexcept nogil:
    return stand_in if (fabs(value) < floor) & (value != 0) else value


cdef inline double smaller(double a, double b) noexcept nogil:
    return a if a < b else b


cdef inline void export_loop(
    int terms, bint given, Py_ssize_t lanes, const double* weight, Out out, Out least, In top,
    In scale, In x0, In x1, In x2, In x3, Out y0, Out y1, Out y2, Out y3,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double largest, factor, lowest, floor, stand_in
    cdef double least_floor = weight[0], spread = weight[1], sign = weight[2]
    cdef double knee = least_floor / spread
    cdef uint64_t bits
    for i in range(lanes):
        largest = top[i] if given else largest_of(terms, i, x0, x1, x2, x3)
        bits = magnitude(larger(largest, least_floor))
        floor = larger(as_double(bits), knee) * spread
        stand_in = sign * floor
        factor = inverse(bits)
        y0[i] = lowest = floored(x0[i], floor, stand_in) * factor
        if terms > 1:
            y1[i] = floored(x1[i], floor, stand_in) * factor
            lowest = smaller(lowest, y1[i])
        if terms > 2:
            y2[i] = floored(x2[i], floor, stand_in) * factor
            lowest = smaller(lowest, y2[i])
        if terms > 3:
            y3[i] = floored(x3[i], floor, stand_in) * factor
            lowest = smaller(lowest, y3[i])
        least[i] = smaller(least[i], lowest)
        factor = scale[i] + log2_of(bits)
        out[i] = factor if largest > 0 else no_exponent()


cdef inline void measure_loop(
    int terms, bint accumulate, Py_ssize_t lanes, Out out, In scale, In x0, In x1, In x2, In x3
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double size
    for i in range(lanes):
        size = scale[i] + log2_of(magnitude(largest_of(terms, i, x0, x1, x2, x3)))
        out[i] = larger(out[i], size) if accumulate else size


cdef inline void ratio_loop(
    Py_ssize_t lanes, Out out, Out rise, In exponent, In scale
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(lanes):
        rise[i] = larger(rise[i], exponent[i] - scale[i])
        out[i] = ratio(smaller(exponent[i], scale[i] + steepest()), scale[i])


cdef inline void within_loop(
    bint accumulate, Py_ssize_t lanes, Out out, In low, In position, In high
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double inside
    for i in range(lanes):
        inside = out[i] if accumulate else 1
        inside = inside if low[i] <= position[i] else 0
        out[i] = inside if position[i] <= high[i] else 0


cdef inline void sum_as(
    bint best, int terms, int factors, bint accumulate,
    const Instruction* op, double** base, Py_ssize_t lanes,
) noexcept nogil:
    sum_loop(
        best, terms, factors, accumulate, lanes, op.weight, at(base, op.out),
        at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]), at(base, op.x[3]),
        at(base, op.emission), at(base, op.exponent), at(base, op.scale),
    )


cdef inline void sum_with(
    bint best, int terms, bint accumulate, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if op.factors == WEIGHTED:
        sum_as(best, terms, WEIGHTED, accumulate, op, base, lanes)
    elif op.factors == EMITTED:
        sum_as(best, terms, EMITTED, accumulate, op, base, lanes)
    elif op.factors == PLAIN:
        sum_as(best, terms, PLAIN, accumulate, op, base, lanes)
    else:
        sum_as(best, terms, RESCALED, accumulate, op, base, lanes)


cdef inline void run_as(
    int terms, bint accumulate, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if op.operation == SUM:
        sum_with(False, terms, accumulate, op, base, lanes)
    elif op.operation == BEST:
        sum_with(True, terms, accumulate, op, base, lanes)
    elif op.operation == LARGEST:
        largest_loop(
            terms, accumulate, lanes, at(base, op.out),
            at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]), at(base, op.x[3]),
        )
    elif op.operation == PRODUCTS:
        products_loop(
            terms, accumulate, lanes, at(base, op.out),
            at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]), at(base, op.x[3]),
            at(base, op.y[0]), at(base, op.y[1]), at(base, op.y[2]), at(base, op.y[3]),
        )
    elif op.operation == EXPORT:
        export_loop(
            terms, accumulate, lanes, op.weight, at(base, op.out), at(base, op.emission),
            at(base, op.exponent), at(base, op.scale),
            at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]), at(base, op.x[3]),
            at(base, op.y[0]), at(base, op.y[1]), at(base, op.y[2]), at(base, op.y[3]),
        )
    elif op.operation == MEASURE:
        measure_loop(
            terms, accumulate, lanes, at(base, op.out), at(base, op.scale),
            at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]), at(base, op.x[3]),
        )
    elif terms == 1:
        ratio_loop(
            lanes, at(base, op.out), at(base, op.emission),
            at(base, op.exponent), at(base, op.scale),
        )
    elif terms == 3:
        within_loop(
            accumulate, lanes, at(base, op.out),
            at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]),
        )


cdef inline void run_with(
    int terms, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if op.accumulate:
        run_as(terms, True, op, base, lanes)
    else:
        run_as(terms, False, op, base, lanes)


cdef inline void run(const Code* code, double** base, Py_ssize_t lanes) noexcept nogil:
    cdef const Instruction* op = code.first
    cdef const Instruction* end = op + code.size
    while op != end:
        if op.terms == 1:
            run_with(1, op, base, lanes)
        elif op.terms == 2:
            run_with(2, op, base, lanes)
        elif op.terms == 3:
            run_with(3, op, base, lanes)
        else:
            run_with(4, op, base, lanes)
        op += 1


cdef void forward(const Code* code, double** base) noexcept nogil:
    run(code, base, code.blocks * BLOCK)


# The adjoint of a value is d log(likelihood) / d value, so their product is a posterior.

cdef inline void through_factors(
    int factors, Py_ssize_t lanes, Out out, In adjoint, In emission, In exponent, In scale
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    for i in range(lanes):
        value = adjoint[i] * ratio(exponent[i], scale[i])
        out[i] = value * emission[i] if factors == EMITTED else value


cdef inline void term_adjoint(
    bint emitted, Py_ssize_t lanes, double weight, In adjoint, In x, Out x_adjoint,
    Out uses, Out posterior,
) noexcept nogil:
    cdef Py_ssize_t block, i, lane
    cdef double share
    for block in range(lanes // BLOCK):
        for i in range(BLOCK):
            lane = block * BLOCK + i
            share = weight * adjoint[lane]
            x_adjoint[lane] += share
            share *= x[lane]
            uses[i] += share
            if emitted:
                posterior[lane] += share


cdef inline void export_adjoint(
    Py_ssize_t lanes, In x, In y, In y_adjoint, Out x_adjoint
) noexcept nogil:
    """Posteriors below 1e-24 stop here, so adjoints meet neither overflow nor denormals."""
    cdef Py_ssize_t i
    cdef double posterior
    for i in range(lanes):
        posterior = y_adjoint[i] * y[i]
        x_adjoint[i] += (posterior if posterior > 1e-24 else 0) / larger(x[i], 1e-300)


cdef void adjoint(
    const Code* code, double** base, double** adjoints, double* uses, double* posteriors
) noexcept nogil:
    """Run a step backwards. `uses` has BLOCK sums a term, `posteriors` a row a label."""
    cdef double scaled[WIDEST]
    cdef Py_ssize_t n, k, lanes = code.blocks * BLOCK
    cdef const Instruction* op
    cdef const double* incoming
    for n in range(code.size - 1, -1, -1):
        op = &code.first[n]
        if op.operation == EXPORT:
            for k in range(op.terms):
                export_adjoint(
                    lanes, at(base, op.x[k]), at(base, op.y[k]),
                    at(adjoints, op.y[k]), at(adjoints, op.x[k]),
                )
        elif op.operation == SUM:
            incoming = at(adjoints, op.out)
            if op.factors == EMITTED:
                through_factors(
                    EMITTED, lanes, scaled, incoming,
                    at(base, op.emission), at(base, op.exponent), at(base, op.scale),
                )
                for k in range(op.terms):
                    term_adjoint(
                        True, lanes, op.weight[k], scaled, at(base, op.x[k]), at(adjoints, op.x[k]),
                        uses + (n * TERMS + k) * BLOCK, posteriors + op.label * (lanes + MARGIN),
                    )
                continue
            if op.factors == RESCALED:
                through_factors(
                    RESCALED, lanes, scaled, incoming,
                    NULL, at(base, op.exponent), at(base, op.scale),
                )
                incoming = scaled
            for k in range(op.terms):
                term_adjoint(
                    False, lanes, op.weight[k], incoming, at(base, op.x[k]), at(adjoints, op.x[k]),
                    uses + (n * TERMS + k) * BLOCK, NULL,
                )


cdef void coarsen(
    const double* exponents, Py_ssize_t blocks, Py_ssize_t lanes, float* out
) noexcept nogil:
    """The largest exponent in each run of `lanes` lanes, a power of two."""
    cdef double halves[WIDEST]
    cdef double* halved = halves
    cdef Py_ssize_t i, size = blocks * BLOCK
    while lanes > 1:
        size //= 2
        lanes //= 2
        halve(size, exponents, halved)
        exponents = halved
        halved += size
    for i in range(size):
        out[i] = <float>exponents[i]


cdef inline void halve(Py_ssize_t size, In values, Out out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = larger(values[2 * i], values[2 * i + 1])


cdef Kernels kernels = Kernels(forward, adjoint, coarsen)
KERNELS = PyCapsule_New(&kernels, "fastehmm.Kernels", NULL)
