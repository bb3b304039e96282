# The vector loops of _block.pxd, written once and compiled for each instruction set.

from cpython.pycapsule cimport PyCapsule_New
from libc.string cimport memcpy, memset

from ...ehmm._hints cimport Doubles, larger_of
from ._block cimport (
    CLEAR, KEEP, KEPT, MEASURE, MOST_TERMS, PAIRS, PRODUCT, RECALL, REPORT, RESCALE, SEED, START,
    SUM, TOTAL, USES, Block, Found, Instruction, Operand, PairKernels, Strided,
)

cdef extern from *:
    """
    #if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    """
    enum:
        PARTS "(int)(64 / sizeof(Doubles))"  # vectors a place


cdef inline Doubles* at(const Block* block, Operand operand, Py_ssize_t place) noexcept nogil:
    return <Doubles*>(
        block.base[operand.area] + (operand.row * block.pitch[operand.area] + place) * PAIRS
    )


# The first arguments of each loop are constants at every call, so each call is a loop of its own.

cdef inline void sum_loop(
    int terms, bint weighted, bint accumulate,
    const Instruction* op, Block* block, Py_ssize_t first, Py_ssize_t places,
) noexcept nogil:
    cdef Doubles weight[MOST_TERMS][PAIRS]
    cdef const Doubles* x[MOST_TERMS]
    cdef Doubles* out = at(block, op.out, first)
    cdef const Doubles* emission = at(block, op.emission, first)
    cdef Doubles total
    cdef double floor = block.floor
    cdef Py_ssize_t place, part, k, i
    for k in range(terms):
        x[k] = at(block, op.x[k], first)
        for part in range(PARTS):
            weight[k][part] = (<Doubles*>(block.weights + op.weight[k] * PAIRS))[part]
    for place in range(places):
        for part in range(PARTS):
            i = place * PARTS + part
            total = weight[0][part] * x[0][i]
            for k in range(1, terms):
                total += weight[k][part] * x[k][i]
            if weighted:
                total *= emission[i]
            out[i] = out[i] + total + floor if accumulate else total + floor


cdef inline void uses_loop(
    int terms, const Instruction* op, Block* block, Py_ssize_t first, Py_ssize_t places
) noexcept nogil:
    cdef Doubles uses[MOST_TERMS][PAIRS]
    cdef const Doubles* x[MOST_TERMS]
    cdef const Doubles* source = at(block, op.out, first)
    cdef Py_ssize_t place, part, k
    for k in range(terms):
        x[k] = at(block, op.x[k], first)
        for part in range(PARTS):
            uses[k][part] = source[part] * x[k][part]
    for place in range(1, places):
        for part in range(PARTS):
            for k in range(terms):
                uses[k][part] += source[place * PARTS + part] * x[k][place * PARTS + part]
    for k in range(terms):
        for part in range(PARTS):
            (<Doubles*>(block.uses + op.weight[k] * PAIRS))[part] += uses[k][part]


cdef inline void terms_as(
    int terms, const Instruction* op, Block* block, Py_ssize_t first, Py_ssize_t places
) noexcept nogil:
    if op.operation == USES:
        uses_loop(terms, op, block, first, places)
    elif op.weighted and op.accumulate:
        sum_loop(terms, True, True, op, block, first, places)
    elif op.weighted:
        sum_loop(terms, True, False, op, block, first, places)
    elif op.accumulate:
        sum_loop(terms, False, True, op, block, first, places)
    else:
        sum_loop(terms, False, False, op, block, first, places)


cdef inline void product_loop(
    bint accumulate, Py_ssize_t places, Doubles* out, const Doubles* x, const Doubles* y
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(places * PARTS):
        out[i] = out[i] + x[i] * y[i] if accumulate else x[i] * y[i]


cdef inline void measure(Py_ssize_t places, const Doubles* x, double* top) noexcept nogil:
    cdef Doubles largest[PAIRS]
    cdef Py_ssize_t place, part
    for part in range(PARTS):
        largest[part] = (<Doubles*>top)[part]
    for place in range(places):
        for part in range(PARTS):
            largest[part] = larger_of(largest[part], x[place * PARTS + part])
    for part in range(PARTS):
        (<Doubles*>top)[part] = largest[part]


cdef inline void report(
    Block* block, const double* x, Py_ssize_t diagonal, Py_ssize_t first, Py_ssize_t places
) noexcept nogil:
    cdef double threshold = block.threshold
    cdef Found* found = block.found
    cdef Py_ssize_t pair, place
    memset(block.top, 0, sizeof(block.top))
    measure(places, <Doubles*>x, block.top)
    for pair in range(PAIRS):
        if block.top[pair] > threshold:
            for place in range(places):
                if x[place * PAIRS + pair] > threshold:
                    found.pair, found.i, found.j = pair, first + place, diagonal - first - place
                    found.probability = x[place * PAIRS + pair]
                    found += 1
    block.found = found


cdef inline void at_last_cells(
    bint seed, Block* block, double* out, Py_ssize_t diagonal, Py_ssize_t first, Py_ssize_t places
) noexcept nogil:
    cdef Py_ssize_t pair, place
    for pair in range(PAIRS):
        place = block.first_length[pair] - first
        if block.last_diagonal[pair] == diagonal and 0 <= place < places:
            if not seed:
                block.total[pair] = out[place * PAIRS + pair]
            elif block.total[pair] > 0:
                out[place * PAIRS + pair] = 1 / block.total[pair]


cdef inline void run_other(
    const Instruction* op, Block* block, Py_ssize_t diagonal, Py_ssize_t first, Py_ssize_t places
) noexcept nogil:
    cdef Doubles* out = at(block, op.out, first)
    cdef Doubles* stack = <Doubles*>block.stack
    cdef Py_ssize_t i, part
    if op.operation == PRODUCT and op.accumulate:
        product_loop(True, places, out, at(block, op.x[0], first), at(block, op.x[1], first))
    elif op.operation == PRODUCT:
        product_loop(False, places, out, at(block, op.x[0], first), at(block, op.x[1], first))
    elif op.operation == KEEP:
        memcpy(stack, out, 8 * PAIRS * places)
        block.stack += PAIRS * places
    elif op.operation == RECALL:
        block.stack -= PAIRS * places
        block.base[<int>KEPT] = block.stack - PAIRS * first
    elif op.operation == REPORT:
        report(block, <double*>out, diagonal, first, places)
    elif op.operation == MEASURE:
        measure(places, out, block.top)
    elif op.operation == RESCALE:
        for i in range(places):
            for part in range(PARTS):
                out[i * PARTS + part] *= (<Doubles*>block.factor)[part]
    elif op.operation == START:
        for i in range(PAIRS * places):
            (<double*>out)[i] = block.unit
    elif op.operation == TOTAL:
        at_last_cells(False, block, <double*>out, diagonal, first, places)
    elif op.operation in (CLEAR, SEED):
        memset(out, 0, 8 * PAIRS * places)
        if op.operation == SEED:
            at_last_cells(True, block, <double*>out, diagonal, first, places)


cdef void run(
    const Instruction** code, Py_ssize_t size, Block* block, Py_ssize_t diagonal,
    Py_ssize_t low, Py_ssize_t high,
) noexcept nogil:
    cdef const Instruction* op
    cdef Py_ssize_t n, first, places
    for n in range(size):
        op = code[n]
        first = max(low, op.box.i_low, diagonal - op.box.j_high)
        places = min(high, op.box.i_high, diagonal - op.box.j_low) + 1 - first
        if places <= 0:
            continue
        if op.operation != SUM and op.operation != USES:
            run_other(op, block, diagonal, first, places)
        elif op.terms == 1:
            terms_as(1, op, block, first, places)
        elif op.terms == 2:
            terms_as(2, op, block, first, places)
        elif op.terms == 3:
            terms_as(3, op, block, first, places)
        elif op.terms == 4:
            terms_as(4, op, block, first, places)
        elif op.terms == 5:
            terms_as(5, op, block, first, places)
        else:
            terms_as(6, op, block, first, places)


cdef inline void dots(
    int columns, Py_ssize_t inner, Strided left, Strided right, Strided out, bint accumulate
) noexcept nogil:
    """Some columns of one row. They share each load of `left`, and hide each other's latency."""
    cdef Doubles total[8][PAIRS]
    cdef const Doubles* x = <Doubles*>left.first
    cdef const Doubles* y = <Doubles*>right.first
    cdef Doubles* sums
    cdef Py_ssize_t c, part
    for c in range(columns):
        for part in range(PARTS):
            total[c][part] = x[part] * y[c * right.column * PARTS + part]
    for _ in range(1, inner):
        x += left.inner * PARTS
        y += right.inner * PARTS
        for c in range(columns):
            for part in range(PARTS):
                total[c][part] += x[part] * y[c * right.column * PARTS + part]
    for c in range(columns):
        sums = <Doubles*>out.first + c * out.column * PARTS
        for part in range(PARTS):
            sums[part] = sums[part] + total[c][part] if accumulate else total[c][part]


cdef void multiply(
    Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t inner, Strided left, Strided right,
    Strided out, bint accumulate,
) noexcept nogil:
    cdef Strided some_right = right, some_out = out
    cdef Py_ssize_t done, most = max(8 // PARTS, 1)
    for _ in range(rows):
        done = 0
        while done < columns:
            some_right.first = right.first + done * right.column * PAIRS
            some_out.first = out.first + done * out.column * PAIRS
            if columns - done >= most:
                dots(most, inner, left, some_right, some_out, accumulate)
                done += most
            elif columns - done >= 4:
                dots(4, inner, left, some_right, some_out, accumulate)
                done += 4
            else:
                dots(1, inner, left, some_right, some_out, accumulate)
                done += 1
        left.first += left.row * PAIRS
        right.first += right.row * PAIRS
        out.first += out.row * PAIRS


cdef void divide(Py_ssize_t places, double* out, const double* by) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(places * PARTS):
        (<Doubles*>out)[i] /= (<Doubles*>by)[i] + 1e-307


cdef PairKernels kernels = PairKernels(run, multiply, divide)
KERNELS = PyCapsule_New(&kernels, "fastehmm.PairKernels", NULL)
