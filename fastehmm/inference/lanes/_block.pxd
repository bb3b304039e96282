# The instructions that fill the lattices of a block of pairs, one pair a lane.
#
# Cell (i, j) is at place i of the diagonal i + j, and a place holds a number for each pair. The
# recurrence is that of _steps.pxd, on a network whose every node has one label or none:
#
#     F[v, c] = emission[v, c] · Σ weight · F[source, c − move[v]]
#
# Backwards, B is the derivative of the log total by F, so that F · B is a posterior:
#
#     B[v, c] = Σ weight · (emission · B)[target, c + move[target]]

from libc.stdint cimport int32_t

cdef enum:
    PAIRS = 8  # in a block
    EPOCH = 16  # diagonals between changes of scale
    MOST_TERMS = 6  # in one instruction

cdef enum Operation:  # in the order of program.py
    SUM  # out (+)= [emission] Σ weight x + floor
    PRODUCT  # out (+)= x0 x1
    USES  # uses[weight] += Σ out x, over the cells, for each x
    CLEAR  # out = 0
    START  # out = unit
    TOTAL  # total = out, in each pair's last cell
    SEED  # out = 1 / total there, and 0 elsewhere
    KEEP  # push out on the stack
    RECALL  # pop it, as row 0 of KEPT
    REPORT  # list the cells where out is above the threshold
    MEASURE  # top max= out
    RESCALE  # out *= factor

cdef enum Area:  # 0 to 3 are the diagonals that each move comes from, or backwards leads to
    LOCAL = 4  # rows that last for one diagonal of one tile
    ALONG_FIRST  # emissions and their posteriors, for the moves 1, 2 and 3
    ALONG_SECOND
    MATCHES
    MATCH_SHARES
    KEPT
    AREAS

cdef struct Operand:
    int32_t area, row

cdef struct Box:  # the cells that an instruction fills
    int32_t i_low, i_high, j_low, j_high

cdef struct Instruction:  # a row of a listing
    int32_t operation, terms, accumulate, weighted
    Operand out, emission
    Operand x[MOST_TERMS]
    int32_t weight[MOST_TERMS]
    Box box

cdef struct Found:
    int32_t pair, i, j
    double probability

cdef struct Block:
    # Place i of a row is at base[area] + (row · pitch[area] + i) · PAIRS.
    double* base[<int>AREAS]
    Py_ssize_t pitch[<int>AREAS]
    const double* weights
    double* uses
    double* stack
    Found* found
    double unit, floor, threshold
    Py_ssize_t first_length[PAIRS]
    Py_ssize_t last_diagonal[PAIRS]
    double total[PAIRS]
    double top[PAIRS]
    double factor[PAIRS]

cdef struct Strided:  # steps are in places
    double* first
    Py_ssize_t row, column, inner

# One for each instruction set.
cdef struct PairKernels:
    # Places `low` to `high` of one diagonal.
    void (*run)(
        const Instruction** code, Py_ssize_t size, Block* block, Py_ssize_t diagonal,
        Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil
    # out[row, column] (+)= Σ left[row, inner] right[row, column, inner]
    void (*multiply)(
        Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t inner, Strided left, Strided right,
        Strided out, bint accumulate,
    ) noexcept nogil
    # out /= by, with 0 / 0 = 0
    void (*divide)(Py_ssize_t places, double* out, const double* by) noexcept nogil
