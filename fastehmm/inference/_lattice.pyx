"""The shape of one lattice, and its emission tables.

The first sequence runs along the lanes, in strips of `width`. The positions in all the others
are flattened into one index, time, with a dead cell after each row so that no move wraps.
At step s, lane l holds the cell at time s - l: the cells of one step do not depend on each other.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.string cimport memset

from ..ehmm._memory cimport allocate
from ._steps cimport BLOCK, MARGIN, TERMS, TIME, Code, Instruction, Kernels, Operand, as_double

from types import CapsuleType

from .program import Loaded


cdef struct Listed:  # how a row of a listing's table begins; its operands are packed
    long long operation, terms, factors, accumulate, label, out, emission, exponent, scale
    long long x[TERMS]
    long long y[TERMS]


cdef struct Emission:  # a row of the layout's `emissions`
    long long move, row, tensor_start, tensor_size


@cython.final
cdef class Lattice:
    """`backwards` reads each profile from its end, and puts the origin at `first_lane`."""

    def __cinit__(
        self, kernels: CapsuleType, loaded: Loaded, list profiles not None, Py_ssize_t width,
        const double[:, :, ::1] band=None, bint backwards=False, Py_ssize_t first_lane=0,
        bint coast=False,
    ):
        cdef const double[:, ::1] profile
        cdef Py_ssize_t d, m, stride = 1
        self.kernels = <const Kernels*>PyCapsule_GetPointer(kernels, "fastehmm.Kernels")
        self.loaded, self._owner, program = loaded, [profiles], loaded.program
        self.weights, layout = loaded.weights, program.layout
        self.axes, self.width, self.first_lane = len(profiles), width, first_lane
        for d in range(self.axes):
            profile = profiles[d]
            self.symbols = profile.shape[1]
            self.axis[d] = Axis(NULL, self.symbols * (-1 if backwards else 1), len(profile), stride)
            if len(profile):
                self.axis[d].profile = &profile[len(profile) - 1 if backwards else 0, 0]
            if d > 0:
                self.last_time += len(profile) * stride
                stride *= len(profile) + 2
        self.first_strip = first_lane // width
        self.strips = (first_lane + self.axis[0].length) // width + 1
        self.steps = self.last_time + width
        self.pitch = width + MARGIN
        self.time_pitch = (self.last_time + 2 * width + 16) // 8 * 8
        self.banded = band is not None
        self.depth = 2
        self.moves = len(layout.moves)
        for m, move in enumerate(layout.moves):
            self.move[m] = move
            self.delay[m] = 0
            for d in range(self.axes):
                self.delay[m] += (self.move[m] >> d & 1) * self.axis[d].stride
            self.depth = max(self.depth, self.delay[m] + 1)

        self.cell_rows, self.history_rows = layout.cell_rows, len(layout.exponent_rows)
        self.crossing_rows, self.lane_rows = layout.crossing_rows, layout.lane_rows
        self.exponent_rows = layout.exponent_rows
        self.magnitude_instructions = program.magnitude_instructions
        landmarks = program.landmarks
        self.magnitude = self.operand(landmarks.magnitude)
        self.least = self.operand(landmarks.least)
        self.start, self.end = self.operand(landmarks.start), self.operand(landmarks.end)
        self.start_exponent = self.operand(landmarks.start_exponent)
        self.end_exponent = self.operand(landmarks.end_exponent)
        self.link(&self.steady, program.steady)
        self.link(&self.whole, program.whole)
        self.rereading, self.reversing = program.rereading, program.reversing
        coasting = program.coasting
        if coast and self.last_time > 2 * BLOCK:
            self.link(&self.coasting, coasting.step)
            self.link(&self.rebase, coasting.rebase)
            self.coast, self.rise = loaded.coast, self.operand(landmarks.rise)
            self.settles = coasting.settles
            self.copies, self.measures = coasting.copies, coasting.measures

        self.emissions, self.tensors, self.band = layout.emissions, loaded.tensors, band
        self.gathered, self.time_rows = layout.gathered, layout.time_rows
        cdef Py_ssize_t lane_size = self.strips * self.lane_rows * self.pitch + MARGIN
        cdef Py_ssize_t time_size = self.time_rows * self.time_pitch
        self.lane_tables = <double*>allocate(
            self._owner, 8 * (lane_size + time_size + 2 * layout.largest_tensor)
        )
        self.time_tables = self.lane_tables + lane_size

    def fill_tables(self):
        """Before any sweep."""
        with nogil:
            self.fill()

    cdef void fill(self) noexcept nogil:
        cdef double* scratch = self.time_tables + self.time_rows * self.time_pitch
        cdef const double* tensor
        cdef const Emission* emission
        cdef Py_ssize_t i
        memset(self.lane_tables, 0, 8 * (scratch - self.lane_tables))
        if self.gathered:
            fill_offsets(self)
        else:
            for i in range(self.symbols):
                self.fill_lanes(i, NULL, i)
        # emission[cell] = Σ tensor[a, b, ...] profile_0[a] profile_1[b] ..., over the axes that
        # the move reads. If those are the first and some others, each step sums over a itself.
        for i in range(self.emissions.shape[0]):
            emission = <const Emission*>&self.emissions[i, 0]
            tensor = &self.tensors[emission.tensor_start]
            if emission.move == 1:
                self.fill_lanes(emission.row, tensor, 0)
            else:
                self.expand(
                    self.axes - 1, emission.move, tensor, emission.tensor_size,
                    self.time_tables + emission.row * self.time_pitch + self.steps, scratch,
                )
        if self.banded:
            self.fill_band(self.lane_rows - 2 * (self.axes - 1), self.time_rows - (self.axes - 1))

    cdef Operand operand(self, long long packed) noexcept nogil:
        cdef Py_ssize_t base = packed & 511, row = packed >> 9
        return Operand(base, row * self.time_pitch if base == TIME else row * self.pitch + MARGIN)

    cdef int link(self, Code* code, listing) except -1:
        """Turn a listing into instructions, with the model's weights and this width's offsets."""
        cdef const long long[:, ::1] table = listing.table
        cdef const long long[::1] entries = listing.entries
        cdef const double[::1] constants = listing.constants
        cdef const Listed* row
        cdef Instruction* op = <Instruction*>allocate(self._owner, len(table) * sizeof(Instruction))
        cdef Py_ssize_t n, k, place
        code[0] = Code(op, table.shape[0], self.width // BLOCK)
        for n in range(table.shape[0]):
            row = <const Listed*>&table[n, 0]
            op.operation, op.terms, op.factors = row.operation, row.terms, row.factors
            op.accumulate, op.label = row.accumulate, row.label
            op.out, op.emission = self.operand(row.out), self.operand(row.emission)
            op.exponent, op.scale = self.operand(row.exponent), self.operand(row.scale)
            for k in range(TERMS):
                op.x[k], op.y[k] = self.operand(row.x[k]), self.operand(row.y[k])
            for k in range(2 * TERMS):
                place = 2 * TERMS * n + k
                op.weight[k] = constants[place] if entries[place] < 0 else (
                    self.weights[entries[place]]
                )
            op += 1
        return 0

    cdef void fill_lanes(
        self, Py_ssize_t row, const double* tensor, Py_ssize_t symbol
    ) noexcept nogil:
        """One symbol's row of the first profile or, given a tensor, its emission."""
        cdef Py_ssize_t position, a
        cdef const double* profile
        cdef double value
        for position in range(1, self.axis[0].length + 1):
            profile = residue(&self.axis[0], position)
            if tensor == NULL:
                value = profile[symbol]
            else:
                value = 0
                for a in range(self.symbols):
                    value += profile[a] * tensor[a]
            lane_entry(self, row, position)[0] = value

    cdef void expand(
        self, Py_ssize_t d, Py_ssize_t move, const double* tensor, Py_ssize_t size,
        double* out, double* scratch,
    ) noexcept nogil:
        """Contract a tensor with each profile from axis d down to axis 1, at every time.

        Time runs backwards in memory, so that the lanes of a step read it forwards.
        """
        cdef const Axis* axis = &self.axis[d]
        cdef bint reads = move >> d & 1
        cdef const double* rest = tensor
        cdef Py_ssize_t position, a
        if reads:
            size //= self.symbols
        for position in range(reads, axis.length + 1):
            if reads:
                rest = contracted(tensor, residue(axis, position), self.symbols, size, scratch)
            if d > 1:
                self.expand(d - 1, move, rest, size, out - position * axis.stride, scratch + size)
            else:
                for a in range(size):
                    out[a * self.time_pitch - position] = rest[a]

    cdef void fill_band(self, Py_ssize_t lane_row, Py_ssize_t time_row) noexcept nogil:
        """`band` is axis - 1, lowest or highest, position on the first axis."""
        cdef Py_ssize_t d, side, position, time
        cdef double* times
        for d in range(self.axes - 1):
            for side in range(2):
                for position in range(self.axis[0].length + 1):
                    lane_entry(self, lane_row + 2 * d + side, position)[0] = (
                        self.band[d, side, position]
                    )
            times = self.time_tables + (time_row + d) * self.time_pitch + self.steps
            for time in range(self.last_time + 1):
                times[-time] = coordinate(&self.axis[d + 1], time)


cdef inline double* lane_entry(Lattice lattice, Py_ssize_t row, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t lane = lattice.first_lane + position, strip = lane // lattice.width
    row += strip * lattice.lane_rows
    return lattice.lane_tables + row * lattice.pitch + MARGIN + lane % lattice.width


cdef void fill_offsets(Lattice lattice) noexcept nogil:
    """Where each lane finds its symbol's row. Past the last symbol's is a row of zeros."""
    cdef Py_ssize_t position, offset, symbol
    cdef const double* profile
    for position in range(-lattice.first_lane, lattice.strips * lattice.width - lattice.first_lane):
        offset = lattice.symbols * lattice.time_pitch
        if 0 < position <= lattice.axis[0].length:
            profile, symbol = residue(&lattice.axis[0], position), 0
            while symbol + 1 < lattice.symbols and profile[symbol] == 0:
                symbol += 1
            offset = symbol * lattice.time_pitch + (lattice.first_lane + position) % lattice.width
        lane_entry(lattice, 0, position)[0] = as_double(offset)


cdef inline const double* contracted(
    const double* tensor, const double* profile, Py_ssize_t symbols, Py_ssize_t size, double* out
) noexcept nogil:
    """out[i] = Σ profile[a] tensor[a, i]."""
    cdef Py_ssize_t a, i
    for i in range(size):
        out[i] = 0
    for a in range(symbols):
        if profile[a] != 0:
            for i in range(size):
                out[i] += profile[a] * tensor[a * size + i]
    return out
