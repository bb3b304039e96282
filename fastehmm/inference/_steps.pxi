# The vector loops, written once and compiled for each instruction set.

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs
from libc.stdint cimport uint64_t

from ..ehmm._hints cimport Doubles, larger_of
from ._steps cimport (
    BEST, BEST_MIX, BLOCK, EMITTED, EXPORT, FOUR_PLUS_PLAIN, GATHER, LARGEST, MARGIN, MEASURE, MIX,
    MOST_INPUTS, PLAIN, PRODUCTS, RATIO, RESCALED, SUM, TERMS, WEIGHTED, WEIGHTED_PLUS_ONE, WIDEST,
    WITHIN, Code, Instruction, Kernels, as_bits, as_double, at, larger, no_exponent, ratio,
    steepest,
)

cdef extern from *:
    """
    /* Instrumenting every inlined copy would take minutes. */
    #if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    #ifdef __AVX2__
    #define WIDE_VECTORS 1
    #else
    #define WIDE_VECTORS 0
    #endif
    """
    bint WIDE_VECTORS
    # No row overlaps a row that is written beside it.
    ctypedef double* Out "double* __restrict"
    ctypedef const double* In "const double* __restrict"


# Each loop does one operation of _steps.pxd, which has their formulas, in every lane. Its first
# arguments are constants at every call, so each call is a loop of its own.

cdef inline double join(bint best, double a, double b) noexcept nogil:
    return larger(a, b) if best else a + b


cdef inline double sum_of(
    bint best, int terms, Py_ssize_t i, const double* w,
    const double* x0, const double* x1, const double* x2, const double* x3,
) noexcept nogil:
    cdef double total = w[0] * x0[i]
    if terms > 1:
        total = join(best, total, w[1] * x1[i])
    if terms == 3:
        total = join(best, total, w[2] * x2[i])
    if terms == 4:
        total = join(best, total, join(best, w[2] * x2[i], w[3] * x3[i]))
    return total


cdef inline void sum_loop(
    bint best, int terms, int factors, bint accumulate, Py_ssize_t lanes, In weight, Out out,
    In x0, In x1, In x2, In x3, In y0, In y1, In y2, In y3, In emission, In exponent, In scale,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total
    # out (+)= [emission] [2**(exponent - scale)] Σ weight x  [+ Σ weight y]
    for i in range(lanes):
        total = sum_of(best, 4 if factors == FOUR_PLUS_PLAIN else terms, i, weight, x0, x1, x2, x3)
        if factors == EMITTED or factors == WEIGHTED or factors == WEIGHTED_PLUS_ONE:
            total *= emission[i]
        if factors == EMITTED or factors == RESCALED:
            total *= ratio(exponent[i], scale[i])
        if factors == WEIGHTED_PLUS_ONE:
            total = join(best, total, weight[TERMS] * y0[i])
        if factors == FOUR_PLUS_PLAIN:
            total = join(best, total, sum_of(best, terms, i, weight + TERMS, y0, y1, y2, y3))
        out[i] = join(best, out[i], total) if accumulate else total


cdef inline void mix_loop(
    bint best, int outputs, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    cdef const Doubles* x[MOST_INPUTS]
    cdef const Doubles* y[MOST_INPUTS]
    cdef Doubles* out[2 * TERMS]
    cdef Doubles total[2 * TERMS][2]  # two vectors share each load of a weight
    cdef Doubles value, term
    cdef Py_ssize_t inputs = op.factors, i, k, r, u
    for r in range(outputs):
        out[r] = <Doubles*>at(base, op.x[r] if r < TERMS else op.y[r - TERMS])
    op += 1
    for k in range(inputs):
        x[k], y[k] = <const Doubles*>at(base, op[k].x[0]), <const Doubles*>at(base, op[k].y[0])
    for i in range(0, lanes * 8 // <Py_ssize_t>sizeof(Doubles), 2):
        for u in range(2):
            value = x[0][i + u] * y[0][i + u]
            for r in range(outputs):
                total[r][u] = op.weight[r] * value
        for k in range(1, inputs):
            for u in range(2):
                value = x[k][i + u] * y[k][i + u]
                for r in range(outputs):
                    term = op[k].weight[r] * value
                    total[r][u] = larger_of(total[r][u], term) if best else total[r][u] + term
        for r in range(outputs):
            for u in range(2):
                out[r][i + u] = total[r][u]


cdef inline void mix_as(
    bint best, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if op.terms == 1:
        mix_loop(best, 1, op, base, lanes)
    elif op.terms == 2:
        mix_loop(best, 2, op, base, lanes)
    elif op.terms == 3:
        mix_loop(best, 3, op, base, lanes)
    elif op.terms == 4:
        mix_loop(best, 4, op, base, lanes)
    elif op.terms == 5:
        mix_loop(best, 5, op, base, lanes)
    elif op.terms == 6:
        mix_loop(best, 6, op, base, lanes)
    elif op.terms == 7:
        mix_loop(best, 7, op, base, lanes)
    else:
        mix_loop(best, 8, op, base, lanes)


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
    # y 2**out = x 2**scale, with the largest y in [1, 2), unless every x is below `least_floor`.
    # A nonzero x below floor = max(least_floor, spread · that power of two) becomes sign · floor.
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


cdef inline void gather_loop(Py_ssize_t lanes, Out out, In offsets, In rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(lanes):
        out[i] = rows[as_bits(offsets[i])]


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
        at(base, op.y[0]), at(base, op.y[1]), at(base, op.y[2]), at(base, op.y[3]),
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
    elif op.factors == RESCALED or accumulate:
        sum_as(best, terms, RESCALED, accumulate, op, base, lanes)
    elif op.factors == WEIGHTED_PLUS_ONE:
        sum_as(best, terms, WEIGHTED_PLUS_ONE, False, op, base, lanes)
    else:
        sum_as(best, terms, FOUR_PLUS_PLAIN, False, op, base, lanes)


cdef inline void arithmetic_as(
    int terms, bint accumulate, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if op.operation == SUM:
        sum_with(False, terms, accumulate, op, base, lanes)
    elif op.operation == BEST:
        sum_with(True, terms, accumulate, op, base, lanes)
    else:
        products_loop(
            terms, accumulate, lanes, at(base, op.out),
            at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]), at(base, op.x[3]),
            at(base, op.y[0]), at(base, op.y[1]), at(base, op.y[2]), at(base, op.y[3]),
        )


cdef inline void scaling_as(
    int terms, bint accumulate, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    cdef double* out = at(base, op.out)
    cdef const double* x0 = at(base, op.x[0])
    cdef const double* x1 = at(base, op.x[1])
    cdef const double* x2 = at(base, op.x[2])
    cdef const double* x3 = at(base, op.x[3])
    if op.operation == LARGEST:
        largest_loop(terms, accumulate, lanes, out, x0, x1, x2, x3)
    elif op.operation == EXPORT:
        export_loop(
            terms, accumulate, lanes, op.weight, out, at(base, op.emission),
            at(base, op.exponent), at(base, op.scale), x0, x1, x2, x3,
            at(base, op.y[0]), at(base, op.y[1]), at(base, op.y[2]), at(base, op.y[3]),
        )
    else:  # MEASURE
        measure_loop(terms, accumulate, lanes, out, at(base, op.scale), x0, x1, x2, x3)


cdef inline void run_as(
    bint arithmetic, int terms, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if arithmetic and op.accumulate:
        arithmetic_as(terms, True, op, base, lanes)
    elif arithmetic:
        arithmetic_as(terms, False, op, base, lanes)
    elif op.accumulate:
        scaling_as(terms, True, op, base, lanes)
    else:
        scaling_as(terms, False, op, base, lanes)


cdef inline void run_by_terms(
    bint arithmetic, const Instruction* op, double** base, Py_ssize_t lanes
) noexcept nogil:
    if op.terms <= 2:
        if op.terms == 1:
            run_as(arithmetic, 1, op, base, lanes)
        else:
            run_as(arithmetic, 2, op, base, lanes)
    elif op.terms == 3:
        run_as(arithmetic, 3, op, base, lanes)
    else:
        run_as(arithmetic, 4, op, base, lanes)


cdef void run_other(const Instruction* op, double** base, Py_ssize_t blocks) noexcept nogil:
    """The rarer operations, which share one copy for all widths."""
    cdef Py_ssize_t lanes = blocks * BLOCK
    cdef double* out = at(base, op.out)
    if op.operation in (LARGEST, EXPORT, MEASURE):
        run_by_terms(False, op, base, lanes)
    elif op.operation == GATHER:
        gather_loop(lanes, out, at(base, op.x[0]), at(base, op.x[1]))
    elif op.operation == RATIO:
        ratio_loop(lanes, out, at(base, op.emission), at(base, op.exponent), at(base, op.scale))
    elif op.operation == WITHIN and op.accumulate:
        within_loop(True, lanes, out, at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]))
    elif op.operation == WITHIN:
        within_loop(False, lanes, out, at(base, op.x[0]), at(base, op.x[1]), at(base, op.x[2]))


cdef void run_mix(const Instruction* op, double** base, Py_ssize_t lanes) noexcept nogil:
    if op.operation == MIX:
        mix_as(False, op, base, lanes)
    else:
        mix_as(True, op, base, lanes)


cdef inline void run(const Code* code, double** base, Py_ssize_t lanes) noexcept nogil:
    cdef const Instruction* op = code.first
    cdef const Instruction* end = op + code.size
    while op != end:
        if op.operation in (SUM, BEST, PRODUCTS):
            run_by_terms(True, op, base, lanes)
        elif op.operation in (MIX, BEST_MIX):
            run_mix(op, base, lanes)
            op += op.factors
        else:
            run_other(op, base, code.blocks)
        op += 1


cdef void forward(const Code* code, double** base) noexcept nogil:
    """With a constant width, a loop of wide vectors is unrolled, and a third quicker."""
    if not WIDE_VECTORS:
        run(code, base, code.blocks * BLOCK)
    elif code.blocks == 8:
        run(code, base, 8 * BLOCK)
    elif code.blocks == 4:
        run(code, base, 4 * BLOCK)
    elif code.blocks == 2:
        run(code, base, 2 * BLOCK)
    else:
        run(code, base, code.blocks * BLOCK)


# The adjoint of a value is d log(likelihood) / d value, so their product is a posterior.

cdef inline void through_factors(
    bint emitted, Py_ssize_t lanes, Out out, In adjoint, In emission, In exponent, In scale
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    for i in range(lanes):
        value = adjoint[i] * ratio(exponent[i], scale[i])
        out[i] = value * emission[i] if emitted else value


cdef inline void term_adjoint(
    bint emitted, bint counted, Py_ssize_t lanes, double weight, In adjoint, In x, Out x_adjoint,
    Out uses, Out posterior,
) noexcept nogil:
    cdef Py_ssize_t block, i, lane
    cdef double share
    # For the term `weight x` of a sum: adjoint(x) += weight adjoint(sum). That times x is the
    # term's posterior.
    for block in range(lanes // BLOCK):
        for i in range(BLOCK):
            lane = block * BLOCK + i
            share = weight * adjoint[lane]
            x_adjoint[lane] += share
            if counted:
                uses[i] += share * x[lane]
            if emitted:
                posterior[lane] += share * x[lane]


cdef inline void sum_adjoint(
    bint emitted, bint counted, const Instruction* op, double** base, double** adjoints,
    Py_ssize_t lanes, double* uses, double* posterior,
) noexcept nogil:
    cdef double scaled[WIDEST]
    cdef const double* incoming = at(adjoints, op.out)
    cdef Py_ssize_t k
    if op.factors != PLAIN:
        through_factors(
            emitted, lanes, scaled, incoming,
            at(base, op.emission), at(base, op.exponent), at(base, op.scale),
        )
        incoming = scaled
    for k in range(op.terms):
        term_adjoint(
            emitted, counted, lanes, op.weight[k], incoming, at(base, op.x[k]),
            at(adjoints, op.x[k]), uses + k * BLOCK if counted else NULL, posterior,
        )


cdef inline void export_adjoint(
    Py_ssize_t lanes, In x, In y, In y_adjoint, Out x_adjoint
) noexcept nogil:
    """Posteriors below 1e-24 stop here, so adjoints meet neither overflow nor denormals."""
    cdef Py_ssize_t i
    cdef double posterior
    # y is x rescaled, so x adjoint(x) += y adjoint(y).
    for i in range(lanes):
        posterior = y_adjoint[i] * y[i]
        x_adjoint[i] += (posterior if posterior > 1e-24 else 0) / larger(x[i], 1e-300)


cdef inline void run_back(
    bint counted, const Code* code, double** base, double** adjoints, Py_ssize_t lanes,
    double* uses, double* posteriors,
) noexcept nogil:
    cdef Py_ssize_t n, k
    cdef const Instruction* op
    cdef double* own
    for n in range(code.size - 1, -1, -1):
        op = &code.first[n]
        own = uses + n * TERMS * BLOCK if counted else NULL
        if op.operation == EXPORT:
            for k in range(op.terms):
                export_adjoint(
                    lanes, at(base, op.x[k]), at(base, op.y[k]),
                    at(adjoints, op.y[k]), at(adjoints, op.x[k]),
                )
        elif op.operation == SUM and op.factors == EMITTED:
            sum_adjoint(
                True, counted, op, base, adjoints, lanes, own,
                posteriors + op.label * (lanes + MARGIN),
            )
        elif op.operation == SUM:
            sum_adjoint(False, counted, op, base, adjoints, lanes, own, NULL)


cdef void adjoint(
    const Code* code, double** base, double** adjoints, double* uses, double* posteriors
) noexcept nogil:
    """Run a step backwards. `uses`, if any, has BLOCK sums a term; `posteriors` a row a label."""
    if uses == NULL:
        run_back(False, code, base, adjoints, code.blocks * BLOCK, NULL, posteriors)
    else:
        run_back(True, code, base, adjoints, code.blocks * BLOCK, uses, posteriors)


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
