from ._steps cimport Code, Kernels, Operand

cdef enum:
    MOST_SEQUENCES = 8
    MOST_MOVES = 256


cdef struct Axis:  # one observed sequence
    const double* profile  # residues x symbols, in the order that this lattice reads them
    Py_ssize_t residue_step
    Py_ssize_t length
    Py_ssize_t stride  # in time; the first axis runs along the lanes instead


cdef class Lattice:
    cdef const Kernels* kernels
    cdef Axis axis[MOST_SEQUENCES]
    cdef Py_ssize_t delay[MOST_MOVES]  # how many steps back each move comes from
    cdef Py_ssize_t move[MOST_MOVES]
    cdef readonly Py_ssize_t axes, symbols, moves, width, depth
    cdef readonly Py_ssize_t first_lane, first_strip, strips, last_time, steps
    cdef readonly Py_ssize_t cell_rows, history_rows, crossing_rows
    cdef Py_ssize_t pitch, time_pitch, lane_rows, time_rows
    cdef bint banded, gathered
    cdef const long long[:, ::1] emissions
    cdef const double[::1] tensors, weights
    cdef const double[:, :, ::1] band
    cdef Code steady, whole  # the second also starts and ends paths
    cdef Py_ssize_t magnitude_instructions  # at the end of both, and needed only for pruning
    cdef Py_ssize_t rereading, reversing
    cdef Operand magnitude, least, rise, start, start_exponent, end, end_exponent
    cdef Code coasting, rebase  # as in coasting.py
    cdef readonly Py_ssize_t coast
    cdef Py_ssize_t copies, measures, settles
    cdef const Py_ssize_t[::1] exponent_rows
    cdef double* lane_tables
    cdef double* time_tables
    cdef readonly object loaded
    cdef list _owner

    cdef Operand operand(self, long long packed) noexcept nogil
    cdef int link(self, Code* code, listing) except -1
    cdef void expand(self, Py_ssize_t axis, Py_ssize_t move, const double* tensor, Py_ssize_t size,
                     double* out, double* scratch) noexcept nogil
    cdef void fill_lanes(self, Py_ssize_t row, const double* tensor,
                         Py_ssize_t symbol) noexcept nogil
    cdef void fill_band(self, Py_ssize_t lane_row, Py_ssize_t time_row) noexcept nogil
    cdef void fill(self) noexcept nogil


cdef inline const double* residue(const Axis* axis, Py_ssize_t position) noexcept nogil:
    """The profile of the residue that a move to this position reads."""
    return axis.profile + (position - 1) * axis.residue_step


cdef inline Py_ssize_t coordinate(const Axis* axis, Py_ssize_t time) noexcept nogil:
    return time // axis.stride % (axis.length + 2)


cdef inline Py_ssize_t last_lane(Lattice lattice) noexcept nogil:
    """The lane of the last cell, in the last strip."""
    return (lattice.first_lane + lattice.axis[0].length) % lattice.width
