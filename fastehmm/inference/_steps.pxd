# The instructions that fill one step of the lattice: a vector of cells, one a lane.
#
# A value is a double times 2**exponent, and the exponent belongs to a cell and a group of
# nodes. docs/lattice.md gives the scheme and why it cannot underflow unnoticed.
#
# Together they compute, for each node v of the network and each cell c,
#
#     F[v, c] = Σ weight · emission[label, c] · F[source, c − move[label]]
#
# over v's terms (source, label, weight). A silent term has no emission and no move, and its source
# comes before v. F[Start, origin] = 1, and the total is F[End, last cell].

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

cdef enum Operation:  # in the order of listing.py
    SUM  # out (+)= [emission] [2**(exponent - scale)] Σ weight x
    BEST  # the same, with max for +
    PRODUCTS  # out (+)= Σ x y
    LARGEST  # out (max)= max x
    # y = x / 2**k and out = scale + k, where 2**k is the magnitude of the largest x. With
    # `accumulate`, that largest is given in `exponent`. `emission` min= y. The weights are floors.
    EXPORT
    MEASURE  # out (max)= scale + log2(max x)
    WITHIN  # out (*)= x0 <= x1 <= x2
    GATHER  # out = the rows that x1 starts, each lane at its own offset x0
    RATIO  # out = 2**(exponent - scale), and emission max= exponent - scale
    # Output r = Σ weight[r] x0 y0, over the INPUTs that follow, which `factors` counts. The outputs
    # are x and then y, and `terms` counts them.
    MIX
    BEST_MIX
    INPUT

cdef enum Factors:
    PLAIN
    RESCALED
    EMITTED  # and rescaled
    WEIGHTED  # by the emission alone
    # Two sums in one instruction, the second plain and over y. These never accumulate.
    WEIGHTED_PLUS_ONE
    FOUR_PLUS_PLAIN  # `terms` counts the second

cdef enum:
    TERMS = 4  # the most in one instruction
    MOST_INPUTS = 16  # of a MIX
    BLOCK = 16  # lanes; every width is a multiple
    WIDEST = 8 * BLOCK
    MARGIN = 8  # doubles before lane 0 of a row; the last is the lane of the strip above

cdef enum:  # what an operand's offset counts from
    CELL  # this step's own rows
    LANE  # the tables along the first sequence
    TIME  # the tables along the others
    HISTORY  # plus a move: the rows exported by the step that the move comes from

cdef struct Operand:
    Py_ssize_t base
    Py_ssize_t offset

cdef struct Instruction:
    int32_t operation, terms, factors, accumulate
    Operand out, emission, exponent, scale
    Operand x[TERMS]
    Operand y[TERMS]
    double weight[2 * TERMS]
    Py_ssize_t label

cdef struct Code:
    const Instruction* first
    Py_ssize_t size
    Py_ssize_t blocks

# One for each instruction set.
cdef struct Kernels:
    void (*forward)(const Code* code, double** base) noexcept nogil
    void (*adjoint)(
        const Code* code, double** base, double** adjoint, double* uses, double* posteriors
    ) noexcept nogil
    void (*coarsen)(
        const double* exponents, Py_ssize_t blocks, Py_ssize_t lanes, float* out
    ) noexcept nogil


cdef inline double no_exponent() noexcept nogil:
    """The exponent of a group whose values are all zero."""
    return -1e15


cdef inline double as_double(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t as_bits(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b


cdef inline double steepest() noexcept nogil:
    """The most that one exponent may exceed another that it feeds, while both are held fixed."""
    return 200


cdef inline double ratio(double exponent, double scale) noexcept nogil:
    """2**(exponent - scale), or 2**-600 if that is more. Adding 2**52 makes an integer's bits."""
    return as_double(as_bits(larger(exponent - scale, -600) + 4503599627371519.0) << 52)


cdef inline double* at(double** base, Operand operand) noexcept nogil:
    return base[operand.base] + operand.offset
