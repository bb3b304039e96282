"""What a forward sweep leaves for the backward one."""

cimport cython

from ._lattice cimport Lattice


@cython.final
cdef class Guide:
    """The size of the forward values, for a backward sweep to tell which cells matter.

    `ranges` gives each strip's first step, one past its last, and its first row of `exponents`.
    A row has the largest exponent in each run of `lanes` lanes.
    """

    def __cinit__(
        self, Lattice lattice not None, float[:, ::1] exponents, const Py_ssize_t[:, ::1] ranges
    ):
        self.exponents, self.ranges, self._array = &exponents[0, 0], ranges, exponents
        self.width, self.lanes = lattice.width, lattice.width // exponents.shape[1]
        self.last_lane = lattice.strips * lattice.width - 1
