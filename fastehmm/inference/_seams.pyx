"""The lanes that pass from each strip of a lattice to the next."""

cimport cython
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)
from libc.string cimport memcpy

from ..ehmm._memory cimport allocate
from ._lattice cimport Lattice


@cython.final
cdef class Seams:
    """Strip k reads seam k and writes seam k + 1, counted round a ring.

    A ring with a seam for every strip starts empty: `make_room` and `shrink` tend it.
    """

    def __cinit__(self, Lattice lattice not None, Py_ssize_t count, bint empty=False):
        cdef Py_ssize_t k, times = lattice.last_time + 1
        self.count, self._owner = count, [None] * count  # then what lasts as long as the ring
        self.seam = <Seam*>allocate(self._owner, count * sizeof(Seam))
        for k in range(count):
            self.seam[k] = Seam(NULL, NULL, 0, -1, 0, 0)
            if not empty:
                furnish(&self.seam[k], lattice, times, room_for(self._owner, lattice, times))
        self.lock, self.never = PyThread_allocate_lock(), PyThread_allocate_lock()
        if self.lock == NULL or self.never == NULL:
            raise MemoryError
        PyThread_acquire_lock(self.never, WAIT_LOCK)

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)
        if self.never != NULL:
            PyThread_release_lock(self.never)
            PyThread_free_lock(self.never)

    def make_room(self, Lattice lattice not None, Py_ssize_t k):
        """Lend seam k the space for a whole lane, which every seam takes in turn."""
        if self.lent == NULL:
            self.lent = room_for(self._owner, lattice, lattice.last_time + 1)
        furnish(&self.seam[k], lattice, lattice.last_time + 1, self.lent)

    def shrink(self, Lattice lattice not None, Py_ssize_t k):
        """Move seam k into space of its own, and return the bytes that it takes."""
        cdef Seam* seam = &self.seam[k]
        cdef Seam lent = seam[0]
        self._owner[k] = []
        furnish(seam, lattice, lent.size, room_for(self._owner[k], lattice, lent.size))
        memcpy(seam.time, lent.time, lent.size * sizeof(Py_ssize_t))
        memcpy(seam.values, lent.values, 8 * lent.size * lattice.crossing_rows)
        return 8 * lent.size * (lattice.crossing_rows + 1)


cdef double* room_for(list owner, Lattice lattice, Py_ssize_t capacity) except NULL:
    return <double*>allocate(owner, 8 * capacity * (lattice.crossing_rows + 1))


cdef void furnish(Seam* seam, Lattice lattice, Py_ssize_t capacity, double* room) noexcept:
    seam.values, seam.time = room, <Py_ssize_t*>(room + capacity * lattice.crossing_rows)
