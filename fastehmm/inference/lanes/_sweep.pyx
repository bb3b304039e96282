"""Takes one block of pairs through its lattices, forwards and back.

The diagonals go in epochs. Within one, a tile is a run of places that starts one lower on each
diagonal, so that it reads only itself and the tiles before it, and stays in the nearest cache.
The last three diagonals are a ring. Each pair has one exponent, set anew between epochs.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY, frexp, ldexp, log2
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from ...ehmm._memory cimport PREFETCH, allocate
from ._block cimport (
    ALONG_FIRST, ALONG_SECOND, EPOCH, KEPT, LOCAL, MATCH_SHARES, MATCHES, PAIRS, Box, Found,
    Instruction, PairKernels, Strided,
)

cdef enum:
    UNIT = 900  # the log2 of a diagonal's largest value, which leaves most of the range below it
    SLACK = 60

cdef enum:  # the columns of the program's `emissions`
    MOVE
    ROW
    TENSOR

cdef enum:  # and of its `labels`
    EMISSION
    SHARE
    COUNTS


cdef struct Epoch:
    Py_ssize_t diagonal, diagonals, low, high, pitch


@cython.final
cdef class PairSweep:
    """Room for pairs up to these lengths. With `keeps`, `backward` can follow `forward`."""

    def __cinit__(
        self, kernels, program, Py_ssize_t first, Py_ssize_t second, bint keeps, Py_ssize_t tile
    ):
        cdef Py_ssize_t area, symbols = program.symbols
        self.kernels = <const PairKernels*>PyCapsule_GetPointer(kernels, "fastehmm.PairKernels")
        self._owner, self.keeps, self.tile, self.symbols = [program], keeps, tile, symbols
        self.emissions, self.labels = program.emissions, program.labels
        self.weight_count, self.start_row = len(program.used), program.start_row
        for area, rows in enumerate(program.rows):
            self.rows[area] = rows
        self.plain, self.measure = listed(self, program.forward), listed(self, program.measure)
        self.rescale = listed(self, program.rescale)
        if keeps:
            self.keeping, self.back = listed(self, program.keeping), listed(self, program.backward)
            self.rescale_back = listed(self, program.rescale_back)
        self.active = <const Instruction**>allocate(
            self._owner, 8 * (self.plain.size + self.keeping.size + self.back.size)
        )
        self.block.unit = ldexp(1, UNIT)

        cdef Py_ssize_t pitch = first + 4, padded = (second + 2 * EPOCH + 1) * symbols
        cdef Py_ssize_t epochs = (first + second) // EPOCH + 1
        cdef Py_ssize_t epoch_size = EPOCH * (min(first, second + EPOCH) + 2)
        cdef Py_ssize_t all_epochs = (first + 2 * EPOCH) * (second + 4 * EPOCH)
        cdef Py_ssize_t matches = self.rows[<int>MATCHES], shares = self.rows[<int>MATCH_SHARES]
        self.first = places(self, (first + 1) * symbols)
        self.second = places(self, padded) + EPOCH * symbols * PAIRS
        self.tensors = places(self, 1 + len(self.emissions) * symbols * symbols)
        self.block.weights = self.weights = places(self, self.weight_count)
        self.ring = places(self, 3 * self.rows[0] * pitch)
        self.local = places(self, self.rows[<int>LOCAL] * (tile + 1))
        self.along[0] = places(self, self.rows[<int>ALONG_FIRST] * pitch)
        self.along[1] = places(self, self.rows[<int>ALONG_SECOND] * (second + 2))
        self.contracted = places(self, matches * padded)
        self.matches = places(self, matches * (all_epochs if keeps else epoch_size))
        self.factors = places(self, epochs)
        if keeps:
            self.stack = places(self, self.rows[<int>KEPT] * (first + 1) * (second + 1))
            self.block.uses = places(self, self.weight_count)
            self.emitted = places(self, program.emitted_size)
            self.match_shares = places(self, shares * epoch_size)
            self.spread = places(self, shares * (first + 1) * symbols)

    def __dealloc__(self):
        free(self.found)

    cdef void begin(self, const Py_ssize_t* first, const Py_ssize_t* second) noexcept nogil:
        """Take each pair's lengths, and clear the profiles."""
        cdef Py_ssize_t pair, least_i = first[0], least_j = second[0], i = 0, j = 0
        for pair in range(PAIRS):
            least_i, least_j = min(least_i, first[pair]), min(least_j, second[pair])
            i, j = max(i, first[pair]), max(j, second[pair])
            self.block.first_length[pair] = first[pair]
            self.block.last_diagonal[pair] = first[pair] + second[pair]
        self.first_length, self.second_length = i, j
        place(&self.plain, least_i, least_j)
        place(&self.keeping, least_i, least_j)
        place(&self.back, least_i, least_j)
        place(&self.measure, least_i, least_j)
        place(&self.rescale, least_i, least_j)
        place(&self.rescale_back, least_i, least_j)
        # An odd pitch keeps rows from sharing the sets of a cache.
        for pair in range(4):
            self.block.pitch[pair] = i + 3 | 1
        self.block.pitch[<int>LOCAL] = self.tile | 1
        self.block.pitch[<int>ALONG_FIRST] = i + 1 | 1
        self.block.pitch[<int>ALONG_SECOND] = j + 1 | 1
        self.block.base[<int>ALONG_FIRST] = self.along[0]
        clear(self.first, (i + 1) * self.symbols)
        clear(self.second - EPOCH * self.symbols * PAIRS, second_size(self))

    cdef void fill_tables(self) noexcept nogil:
        """Contract each tensor with the profiles. The second's positions run down in memory."""
        cdef Py_ssize_t e, symbols = self.symbols, rows = self.second_length + 1
        cdef Strided tensor
        cdef double* out
        for e in range(self.emissions.shape[0]):
            tensor = Strided(self.tensors + self.emissions[e, TENSOR] * PAIRS, 0, 0, 1)
            if self.emissions[e, MOVE] != 3:
                self.kernels.multiply(
                    1, positions(self, self.emissions[e, MOVE]), symbols, tensor,
                    profile(self, self.emissions[e, MOVE], False),
                    gap_row(self, self.emissions[e, MOVE], self.emissions[e, ROW]), False,
                )
                continue
            # contracted[j, a] = Σ second[j, b] tensor[b, a], and zero beyond the ends
            out = self.contracted + self.emissions[e, ROW] * second_size(self) * PAIRS
            clear(out, EPOCH * symbols)
            clear(out + (EPOCH + rows) * symbols * PAIRS, EPOCH * symbols)
            self.kernels.multiply(
                rows, symbols, symbols, Strided(self.second, symbols, 0, 1),
                Strided(tensor.first, 0, 1, symbols),
                Strided(out + EPOCH * symbols * PAIRS, symbols, 1, 0), False,
            )

    cdef void forward(self, bint keep, double floor) noexcept nogil:
        """Sets `log2_total`. `floor` is added to every sum, in units where 2**UNIT is large."""
        cdef Py_ssize_t n, pair, end
        cdef Py_ssize_t exponent[PAIRS]
        cdef int shift
        cdef Epoch epoch
        clear(self.ring, 3 * self.rows[0] * self.block.pitch[0])
        self.block.floor, self.block.stack, self.epoch_matches = floor, self.stack, self.matches
        for pair in range(PAIRS):
            exponent[pair], self.block.total[pair] = -UNIT, 0
        for n in range(epoch_count(self)):
            epoch = epoch_at(self, n)
            fill_matches(self, epoch)
            cross(self, &self.keeping if keep else &self.plain, epoch, 1)
            if keep:
                self.epoch_matches += self.rows[<int>MATCHES] * EPOCH * epoch.pitch * PAIRS
            end = epoch.diagonal + epoch.diagonals
            for pair in range(PAIRS):
                if epoch.diagonal <= self.block.last_diagonal[pair] < end:
                    # Through the mantissa, so that the bits do not depend on the scale.
                    self.log2_total[pair] = log2(frexp(self.block.total[pair], &shift))
                    self.log2_total[pair] += exponent[pair] + shift
            if n + 1 < epoch_count(self):
                set_exponents(self, end - 2, exponent)
                memcpy(self.factors + n * PAIRS, self.block.factor, 8 * PAIRS)

    cdef int backward(self, double* arrived) except -1 nogil:
        """The exact adjoint of `forward`. `arrived` is each pair's posterior of Start: about 1."""
        cdef Py_ssize_t n, k, pair, symbols = self.symbols
        cdef Epoch epoch
        clear(self.ring, 3 * self.rows[0] * self.block.pitch[0])
        clear(self.block.uses, self.weight_count)
        clear(self.spread, self.rows[<int>MATCH_SHARES] * (self.first_length + 1) * symbols)
        for k in range(self.labels.shape[0]):
            n = self.emissions[self.labels[k, EMISSION], MOVE]
            if n != 3:
                clear(row_start(self, n, self.labels[k, SHARE]), positions(self, n))
        self.block.found = self.found
        for n in range(epoch_count(self) - 1, -1, -1):
            epoch = epoch_at(self, n)
            if n + 1 < epoch_count(self):
                memcpy(self.block.factor, self.factors + n * PAIRS, 8 * PAIRS)
                rescale(self, &self.rescale_back, epoch.diagonal + EPOCH)
            self.epoch_matches -= self.rows[<int>MATCHES] * EPOCH * epoch.pitch * PAIRS
            clear(self.match_shares, self.rows[<int>MATCH_SHARES] * EPOCH * epoch.pitch)
            make_room(self, PAIRS * EPOCH * epoch.pitch)
            cross(self, &self.back, epoch, -1)
            spread_shares(self, epoch)
        aim(self, 0, -1)
        for pair in range(PAIRS):
            arrived[pair] = self.block.unit * (
                self.block.base[0][self.start_row * self.block.pitch[0] * PAIRS + pair]
            )
        count_emissions(self)
        return 0


cdef double* places(PairSweep sweep, Py_ssize_t count) except NULL:
    return <double*>allocate(sweep._owner, 8 * PAIRS * count)


cdef inline void clear(double* first, Py_ssize_t count) noexcept nogil:
    memset(first, 0, 8 * PAIRS * count)


cdef Listing listed(PairSweep sweep, const int[:, ::1] table) except *:
    cdef Listing listing = Listing(NULL, NULL, table.shape[0])
    if listing.size:
        listing.given = <const Instruction*>&table[0, 0]
        listing.placed = <Instruction*>allocate(sweep._owner, listing.size * sizeof(Instruction))
        memcpy(listing.placed, listing.given, listing.size * sizeof(Instruction))
    return listing


cdef inline void place(Listing* listing, Py_ssize_t least_i, Py_ssize_t least_j) noexcept nogil:
    cdef Py_ssize_t n
    for n in range(listing.size):
        listing.placed[n].box.i_low = least_i - listing.given[n].box.i_low
        listing.placed[n].box.j_low = least_j - listing.given[n].box.j_low


cdef inline Py_ssize_t second_size(PairSweep sweep) noexcept nogil:
    """With an epoch of zeros at either end."""
    return (sweep.second_length + 2 * EPOCH + 1) * sweep.symbols


cdef inline Py_ssize_t positions(PairSweep sweep, Py_ssize_t move) noexcept nogil:
    return (sweep.first_length if move == 1 else sweep.second_length) + 1


cdef inline Strided profile(PairSweep sweep, Py_ssize_t move, bint by_symbol) noexcept nogil:
    """Its columns are positions or, `by_symbol`, symbols."""
    cdef double* first = sweep.first if move == 1 else sweep.second
    return Strided(first, 0, 1, sweep.symbols) if by_symbol else Strided(first, 0, sweep.symbols, 1)


cdef inline double* row_start(PairSweep sweep, Py_ssize_t move, Py_ssize_t row) noexcept nogil:
    return sweep.along[move - 1] + row * sweep.block.pitch[<int>LOCAL + move] * PAIRS


cdef inline Strided gap_row(PairSweep sweep, Py_ssize_t move, Py_ssize_t row) noexcept nogil:
    """From position 0, by column or by inner index."""
    if move == 1:
        return Strided(row_start(sweep, 1, row), 0, 1, 1)
    return Strided(row_start(sweep, 2, row) + sweep.second_length * PAIRS, 0, -1, -1)


cdef inline Py_ssize_t epoch_count(PairSweep sweep) noexcept nogil:
    return (sweep.first_length + sweep.second_length) // EPOCH + 1


cdef inline Epoch epoch_at(PairSweep sweep, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t first = n * EPOCH, last = sweep.first_length + sweep.second_length
    cdef Py_ssize_t count = min(<Py_ssize_t>EPOCH, last + 1 - first)
    cdef Py_ssize_t low = max(0, first - sweep.second_length)
    cdef Py_ssize_t high = min(sweep.first_length, first + count - 1)
    return Epoch(first, count, low, high, high - low + 1 | 1)


cdef inline void aim(PairSweep sweep, Py_ssize_t diagonal, Py_ssize_t way) noexcept nogil:
    """Point the bases at a diagonal, and at those before it in this direction."""
    cdef Py_ssize_t size = sweep.rows[0] * sweep.block.pitch[0] * PAIRS
    cdef double* ring = sweep.ring + PAIRS
    sweep.block.base[0] = ring + diagonal % 3 * size
    sweep.block.base[2] = ring + (diagonal + 3 - way) % 3 * size
    sweep.block.base[1] = sweep.block.base[2] - way * PAIRS
    sweep.block.base[3] = ring + (diagonal + 3 + way) % 3 * size - way * PAIRS


cdef void fill_matches(PairSweep sweep, Epoch epoch) noexcept nogil:
    cdef Py_ssize_t row, symbols = sweep.symbols
    cdef double* contracted = sweep.contracted + (
        (EPOCH + epoch.diagonal - epoch.low) * symbols * PAIRS
    )
    # matches[k, i] = Σ first[i, a] contracted[diagonal + k − i, a]
    for row in range(sweep.rows[<int>MATCHES]):
        sweep.kernels.multiply(
            epoch.high - epoch.low + 1, EPOCH, symbols,
            Strided(sweep.first + epoch.low * symbols * PAIRS, symbols, 0, 1),
            Strided(contracted + row * second_size(sweep) * PAIRS, -symbols, symbols, 1),
            Strided(sweep.epoch_matches + row * EPOCH * epoch.pitch * PAIRS, 1, epoch.pitch, 0),
            False,
        )


cdef void cross(PairSweep sweep, Listing* listing, Epoch epoch, Py_ssize_t way) noexcept nogil:
    """Run a listing over an epoch. Going back, tiles and diagonals come in the opposite order."""
    # Tile t has the places whose i + k is in [start, start + width), on the epoch's k-th diagonal.
    cdef Py_ssize_t span = epoch.high - epoch.low + epoch.diagonals
    cdef Py_ssize_t tiles = (span + sweep.tile - 1) // sweep.tile
    cdef Py_ssize_t width = (span + tiles - 1) // tiles
    cdef Py_ssize_t t, step, k, start, size, diagonal, low, high, offset
    sweep.block.pitch[<int>MATCHES] = sweep.block.pitch[<int>MATCH_SHARES] = EPOCH * epoch.pitch
    for t in range(tiles):
        start = epoch.low + width * (t if way > 0 else tiles - 1 - t)
        size = choose(sweep, listing, epoch, start - epoch.diagonals + 1, start + width - 1)
        for step in range(epoch.diagonals):
            k = step if way > 0 else epoch.diagonals - 1 - step
            diagonal = epoch.diagonal + k
            low = max(start - k, diagonal - sweep.second_length, 0)
            high = min(start - k + width - 1, sweep.first_length, diagonal)
            if low > high:
                continue
            if way < 0:
                fetch_ahead(sweep, epoch, k, low, high)
            aim(sweep, diagonal, way)
            offset = (k * epoch.pitch - epoch.low) * PAIRS
            sweep.block.base[<int>LOCAL] = sweep.local - low * PAIRS
            sweep.block.base[<int>ALONG_SECOND] = (
                sweep.along[1] + (sweep.second_length - diagonal) * PAIRS
            )
            sweep.block.base[<int>MATCHES] = sweep.epoch_matches + offset
            if sweep.keeps:
                sweep.block.base[<int>MATCH_SHARES] = sweep.match_shares + offset
            sweep.kernels.run(sweep.active, size, &sweep.block, diagonal, low, high)


cdef inline void fetch_ahead(
    PairSweep sweep, Epoch epoch, Py_ssize_t k, Py_ssize_t low, Py_ssize_t high
) noexcept nogil:
    """What the way back reads two diagonals on, which no cache would hold or foresee."""
    cdef Py_ssize_t row, i, kept = (high + 1 - low) * sweep.rows[<int>KEPT]
    cdef const double* first = sweep.block.stack - 3 * kept * PAIRS
    if first >= sweep.stack:
        for i in range(kept):
            PREFETCH(first + i * PAIRS)
    for row in range(sweep.rows[<int>MATCHES] if k >= 2 else 0):
        first = sweep.epoch_matches + ((row * EPOCH + k - 2) * epoch.pitch - epoch.low) * PAIRS
        for i in range(low, high + 1):
            PREFETCH(first + (i + 2) * PAIRS)


cdef inline Py_ssize_t choose(
    PairSweep sweep, Listing* listing, Epoch epoch, Py_ssize_t low, Py_ssize_t high
) noexcept nogil:
    """List the instructions whose boxes may reach these places of an epoch. Returns how many."""
    cdef Py_ssize_t n, size = 0, first, last
    cdef Box box
    for n in range(listing.size):
        box = listing.placed[n].box
        first = max(low, box.i_low, epoch.diagonal - box.j_high)
        last = min(high, box.i_high, epoch.diagonal + epoch.diagonals - 1 - box.j_low)
        sweep.active[size] = &listing.placed[n]
        size += first <= last
    return size


cdef void on_two_diagonals(PairSweep sweep, Listing* listing, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t n, diagonal
    for n in range(listing.size):
        sweep.active[n] = &listing.placed[n]
    for diagonal in range(first, first + 2):
        aim(sweep, diagonal, 1)
        sweep.kernels.run(
            sweep.active, listing.size, &sweep.block, diagonal,
            max(0, diagonal - sweep.second_length), min(sweep.first_length, diagonal),
        )


cdef void rescale(PairSweep sweep, Listing* listing, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t pair
    for pair in range(PAIRS):
        if sweep.block.factor[pair] != 1:
            on_two_diagonals(sweep, listing, first)
            return


cdef void set_exponents(PairSweep sweep, Py_ssize_t first, Py_ssize_t* exponent) noexcept nogil:
    """Bring each pair's largest value on two diagonals back near the unit, if it has strayed."""
    cdef Py_ssize_t pair
    cdef int size
    clear(sweep.block.top, 1)
    on_two_diagonals(sweep, &sweep.measure, first)
    for pair in range(PAIRS):
        sweep.block.factor[pair] = 1
        if 0 < sweep.block.top[pair] < INFINITY:
            frexp(sweep.block.top[pair], &size)
            if abs(size - UNIT) > SLACK:
                size = min(UNIT - size, 1000)
                sweep.block.factor[pair] = ldexp(1, size)
                exponent[pair] -= size
    rescale(sweep, &sweep.rescale, first)


cdef int make_room(PairSweep sweep, Py_ssize_t more) except -1 nogil:
    cdef Py_ssize_t size = sweep.block.found - sweep.found
    cdef void* grown
    if size + more > sweep.found_capacity:
        grown = realloc(sweep.found, 2 * (size + more) * sizeof(Found))
        if grown == NULL:
            raise MemoryError
        sweep.found, sweep.found_capacity = <Found*>grown, 2 * (size + more)
        sweep.block.found = sweep.found + size
    return 0


cdef void spread_shares(PairSweep sweep, Epoch epoch) noexcept nogil:
    cdef Py_ssize_t k, row, symbols = sweep.symbols, size = EPOCH * epoch.pitch
    cdef double* shares
    cdef double* matches
    # spread[i, b] += Σ (posterior / emission)[i, j] second[j, b]
    for k in range(sweep.labels.shape[0]):
        if sweep.emissions[sweep.labels[k, EMISSION], MOVE] == 3:
            shares = sweep.match_shares + sweep.labels[k, SHARE] * size * PAIRS
            matches = sweep.epoch_matches + (
                sweep.emissions[sweep.labels[k, EMISSION], ROW] * size * PAIRS
            )
            for row in range(epoch.diagonals):
                sweep.kernels.divide(
                    epoch.high - epoch.low + 1, shares + row * epoch.pitch * PAIRS,
                    matches + row * epoch.pitch * PAIRS,
                )
            row = sweep.labels[k, SHARE] * (sweep.first_length + 1) + epoch.low
            sweep.kernels.multiply(
                epoch.high - epoch.low + 1, symbols, epoch.diagonals,
                Strided(shares, 1, 0, epoch.pitch),
                Strided(
                    sweep.second + (epoch.diagonal - epoch.low) * symbols * PAIRS,
                    -symbols, 1, symbols,
                ),
                Strided(sweep.spread + row * symbols * PAIRS, symbols, 1, 0), True,
            )


cdef void count_emissions(PairSweep sweep) noexcept nogil:
    """`emitted` becomes the expected uses of each entry of each label's tensor."""
    cdef Py_ssize_t k, e, i, move, row, symbols = sweep.symbols
    cdef double* out
    # uses[entry] = tensor[entry] Σ (posterior / emission)[cell] · the entry's profile weights
    for k in range(sweep.labels.shape[0]):
        e, row = sweep.labels[k, EMISSION], sweep.labels[k, SHARE]
        move, out = sweep.emissions[e, MOVE], sweep.emitted + sweep.labels[k, COUNTS] * PAIRS
        if move == 3:
            row *= sweep.first_length + 1
            sweep.kernels.multiply(
                symbols, symbols, sweep.first_length + 1,
                Strided(sweep.spread + row * symbols * PAIRS, 1, 0, symbols),
                profile(sweep, 1, True), Strided(out, symbols, 1, 0), False,
            )
        else:
            sweep.kernels.divide(
                positions(sweep, move), row_start(sweep, move, row),
                row_start(sweep, move, sweep.emissions[e, ROW]),
            )
            sweep.kernels.multiply(
                1, symbols, positions(sweep, move), gap_row(sweep, move, row),
                profile(sweep, move, True), Strided(out, 0, 1, 0), False,
            )
        for i in range(PAIRS * (symbols * symbols if move == 3 else symbols)):
            out[i] *= sweep.tensors[sweep.emissions[e, TENSOR] * PAIRS + i]
