"""The erratum's test and product, for one pair of states and for batches."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.number cimport PyNumber_AsSsize_t
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc

from ._block cimport PAIRS, Row, block_product
from ._tables cimport Storage

from collections.abc import Iterable, Sequence
from typing import SupportsIndex

import numpy as np

from ..errors import EHMMError, StateError, TransducerError, TreeError, brief
from .batch import Batch
from .factors import Factors
from .transducer import Transducer
from .tree import Tree

cdef enum:
    ON_STACK = 128  # branches

cdef enum:
    ONE_STATE
    MANY_STATES

cdef enum:
    SMALL_INTS = 256
    INT_BYTES = 32

# CPython keeps the small ints in one array, so an address tells both the type and the value.
# Where it does not, the span is 0, and every state is read the slow way.
cdef size_t small_ints = id(0)
cdef size_t small_int_span = SMALL_INTS * INT_BYTES * all(
    [id(n) == small_ints + n * INT_BYTES for n in range(<object>SMALL_INTS)]
)

cdef object ndarray = np.ndarray

# What callers should give. It is checked when read, so that an error can name the branch.
State = Sequence[SupportsIndex] | np.ndarray
States = State | Sequence[State]


cdef class Rule:
    """The part of `EHMM` that answers questions about given states."""

    def __cinit__(self, tree: Tree, transducers: Iterable[Transducer]):
        if not isinstance(tree, Tree):
            raise TreeError(f"tree must be a Tree, not {type(tree).__name__}")
        cdef tuple given = tuple(transducers) if isinstance(transducers, Iterable) else ()
        if len(given) != len(tree):
            raise EHMMError(f"give one transducer a branch: {len(tree)}, not {len(given)}")
        for n, transducer in enumerate(given):
            if not isinstance(transducer, Transducer):
                raise TransducerError(f"branch {n}: {brief(transducer)} is not a Transducer", n)
        cdef Storage storage = Storage(tree, given)
        self.tree, self.transducers, self._storage = tree, given, storage
        self.tables = storage.tables

    def log_terms(self):
        """Each branch's term of W·X·Y·Z, (branch, from, to), as logs padded with -inf.

        That is τ on the root's branch; on the others, δ between wait states and υ otherwise.
        """
        cdef Py_ssize_t n, i, j, size = (<Storage>self._storage).largest
        terms = np.full((self.tables.branches, size, size), -INFINITY)
        cdef double[:, :, ::1] out = terms
        for n in range(self.tables.branches):
            size = self.tables.branch[n].size
            for i in range(size):
                for j in range(size):
                    out[n, i, j] = log_term(&self.tables.branch[n], i, j)
        return terms

    def is_state(self, state: States, *, threads: SupportsIndex = 1):
        """Whether a tuple of branch states is a collapsed state."""
        return self._ask(IS_STATE, state, state, threads)

    def emitter(self, state: States, *, threads: SupportsIndex = 1):
        """β(φ): the highest branch in an insert state, or 0 if there is none."""
        return self._ask(BETA, state, state, threads)

    def first_eclipsed(self, state: States, *, threads: SupportsIndex = 1):
        """γ(φ): the first branch past the emitter's subtree, or the number of branches."""
        return self._ask(GAMMA, state, state, threads)

    def allowed(self, src: States, dst: States, *, threads: SupportsIndex = 1):
        """Whether every node meets its condition; right even where the product underflows."""
        return ask_pair(self, ALLOWED, src, dst, threads)

    def factors(self, src: States, dst: States, *, threads: SupportsIndex = 1):
        """The named tuple (W, X, Y, Z)."""
        return self._ask(FACTORS, src, dst, threads)

    def probability(self, src: States, dst: States, *, threads: SupportsIndex = 1):
        """W·X·Y·Z. Integer arrays (..., branches) broadcast, here as in every method above."""
        return ask_pair(self, PROBABILITY, src, dst, threads)

    def log_probability(self, src: States, dst: States, *, threads: SupportsIndex = 1):
        """The natural logarithm of W·X·Y·Z: finite exactly when the transition is allowed."""
        return ask_pair(self, LOG_PROBABILITY, src, dst, threads)

    def _checked(self, state: State, str role):
        """One collapsed state, as an array for the kernels."""
        array = np.empty(self.tables.branches, np.uint64)
        cdef uint64_t[::1] phi = array
        if self._read(state, &phi[0], role) == MANY_STATES:
            raise StateError(f"{role} must be one state: a sequence of integers, one a branch")
        self._checked_beta(&phi[0], role)
        return array

    def _nodes(self, src: State, dst: State):
        """Each node's row of the erratum's table, whether its condition holds, and its term."""
        cdef const uint64_t[::1] phi = self._checked(src, "source")
        cdef const uint64_t[::1] phi_ = self._checked(dst, "destination")
        cdef const Tables* t = &self.tables
        cdef Py_ssize_t n, e = beta(t, &phi[0]), m = beta(t, &phi_[0])
        return [
            (
                <int>region(t, n, e, m),
                phi[n] == phi_[n] if n < m else holds(&t.branch[n], phi[n], phi_[n]),
                node_term(t, n, m, phi[n], phi_[n]),
            )
            for n in range(t.branches)
        ]

    cdef int _read(self, object state, uint64_t* into, str role) except -1:
        """Copy one tuple of indices in range, or find that `state` holds many."""
        cdef tuple entries
        cdef Py_ssize_t n, index, branches = self.tables.branches
        if read_plain(state, branches, into) and in_range(&self.tables, into):
            return ONE_STATE
        if type(state) is tuple:
            entries = <tuple>state
        elif isinstance(state, ndarray) and state.ndim > 1:
            return MANY_STATES
        else:
            try:
                entries = tuple(state.tolist() if isinstance(state, ndarray)
                                and state.dtype.kind in "iu" else state)
            except TypeError:
                raise StateError(f"{role} must be a sequence of integers, one a branch") from None
        if entries and type(entries[0]) is not int and is_row(entries[0]):
            return MANY_STATES
        if len(entries) != branches:
            raise StateError(f"{role} has {len(entries)} entries: give one a branch, {branches}")
        for n in range(branches):
            entry = entries[n]
            try:
                index = PyNumber_AsSsize_t(entry, <object>NULL)
            except TypeError:
                cause = f"{brief(entry)} is not an integer"
                raise StateError(f"{role}, branch {n}: {cause}", n) from None
            if <uint64_t>index >= self.tables.branch[n].size:
                cause = f"index {brief(int(entry))} is out of range"
                raise StateError(f"{role}, branch {n}: {cause}", n)
            into[n] = index
        return ONE_STATE

    cdef Py_ssize_t _checked_beta(self, const uint64_t* phi, str role) except -1:
        cdef Py_ssize_t n = beta(&self.tables, phi)
        if n >= 0:
            return n
        n = misfit(&self.tables, phi, ~n)
        letter = self.transducers[n].types[phi[n]]
        raise StateError(f"{role} is no collapsed state: branch {n} cannot have type {letter}", n)

    cdef object _ask(self, int query, object src, object dst, object threads):
        cdef uint64_t stack[2 * ON_STACK]
        cdef double out[4]
        cdef Py_ssize_t e, m, branches = self.tables.branches
        cdef uint64_t* phi = stack
        cdef uint64_t* phi_
        cdef bint pair = query >= ALLOWED
        cdef str role = "source" if pair else "state"
        if branches > ON_STACK:
            phi = <uint64_t*>PyMem_Malloc(2 * branches * sizeof(uint64_t))
            if phi == NULL:
                raise MemoryError
        phi_ = phi + branches
        try:
            if self._read(src, phi, role) == MANY_STATES:
                return ask_many(self, query, src, dst, threads)
            if query == IS_STATE:
                return beta(&self.tables, phi) >= 0
            e = self._checked_beta(phi, role)
            if not pair:
                return e if query == BETA else gamma(&self.tables, e)
            if self._read(dst, phi_, "destination") == MANY_STATES:
                return ask_many(self, query, src, dst, threads)
            m = self._checked_beta(phi_, "destination")
            answer(&self.tables, query, phi, phi_, e, m, out)
        finally:
            if phi != stack:
                PyMem_Free(phi)
        if query == FACTORS:
            return Factors(out[0], out[1], out[2], out[3])
        if query == ALLOWED:
            return out[0] != 0
        return out[0]


cdef inline bint read_plain(object state, Py_ssize_t branches, uint64_t* into) noexcept:
    """Copy a tuple of small ints, one a branch. False for anything else."""
    cdef Py_ssize_t n
    cdef size_t offset, every_offset = 0
    if type(state) is not tuple or PyTuple_GET_SIZE(state) != branches:
        return False
    for n in range(branches):
        offset = <size_t>PyTuple_GET_ITEM(state, n) - small_ints
        every_offset |= offset
        into[n] = offset // INT_BYTES
    return every_offset < small_int_span


cdef inline object ask_pair(Rule rule, int query, object src, object dst, object threads):
    """Answer two plain collapsed states at once. `_ask` takes the rest, and names any fault."""
    cdef uint64_t phi[ON_STACK]
    cdef uint64_t phi_[ON_STACK]
    cdef const Tables* t = &rule.tables
    cdef Py_ssize_t m
    cdef double value
    if (
        t.branches <= ON_STACK
        and read_plain(src, t.branches, phi)
        and read_plain(dst, t.branches, phi_)
        and beta(t, &phi[0]) >= 0
    ):
        m = beta(t, &phi_[0])
        if m >= 0:
            if query == PROBABILITY:
                return product(t, &phi[0], &phi_[0], m)
            value = log_product(t, &phi[0], &phi_[0], m)
            if query == ALLOWED:
                return value != -INFINITY
            return value
    return rule._ask(query, src, dst, threads)


cdef bint is_row(object entry):
    return isinstance(entry, (tuple, list)) or (isinstance(entry, ndarray) and entry.ndim > 0)


cdef Py_ssize_t misfit(const Tables* t, const uint64_t* phi, Py_ssize_t stuck) noexcept:
    """The node to blame: the first that does not fit around the tuple's highest inserter."""
    cdef Py_ssize_t n, e = t.branches - 1
    while e > 0 and t.branch[e].chi[phi[e]] != INSERT:
        e -= 1
    for n in range(min(e, stuck)):
        if t.branch[n].chi[phi[n]] & ((DELETE | WAIT | END) if e < t.branch[n].end else INSERT):
            return n
    return stuck


cdef inline double node_term(
    const Tables* t, Py_ssize_t n, Py_ssize_t m, uint64_t psi, uint64_t psi_
) noexcept nogil:
    return <double>(psi == psi_) if n < m else term(&t.branch[n], psi, psi_)


cdef void split_factors(
    const Tables* t, const index_t* phi, const index_t* phi_, Py_ssize_t e, Py_ssize_t m,
    double* WXYZ,
) noexcept nogil:
    cdef Py_ssize_t n, factor
    cdef double value
    WXYZ[0] = WXYZ[1] = WXYZ[2] = WXYZ[3] = 1
    for n in range(t.branches):
        factor = <int>region(t, n, e, m) % 4  # the first and last rows are both W
        value = node_term(t, n, m, phi[n], phi_[n])
        WXYZ[factor] = WXYZ[factor] * value if value != 0 and WXYZ[factor] != 0 else 0


cdef inline void answer(
    const Tables* t, int query, const index_t* phi, const index_t* phi_,
    Py_ssize_t e, Py_ssize_t m, double* out,
) noexcept nogil:
    if query == PROBABILITY:
        out[0] = product(t, phi, phi_, m)
    elif query == LOG_PROBABILITY:
        out[0] = log_product(t, phi, phi_, m)
    elif query == ALLOWED:
        out[0] = log_product(t, phi, phi_, m) != -INFINITY
    elif query == FACTORS:
        split_factors(t, phi, phi_, e, m, out)
    elif query == IS_STATE:
        out[0] = e >= 0
    else:
        out[0] = e if query == BETA else gamma(t, e)


cdef bint answer_block(
    const Tables* t, int query, const index_t* phi, const index_t* phi_,
    Py_ssize_t step, Py_ssize_t step_, Row* rows, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    if query == PROBABILITY:
        return block_product(False, t, phi, phi_, step, step_, rows, out)
    if not block_product(True, t, phi, phi_, step, step_, rows, out):
        return False
    if query == ALLOWED:
        for i in range(PAIRS):
            out[i] = out[i] != -INFINITY
    return True


cdef bint in_range(const Tables* t, const index_t* phi) noexcept nogil:
    cdef Py_ssize_t n
    for n in range(t.branches):
        if phi[n] >= t.branch[n].size:
            return False
    return True


cdef Row* block_rows(const Tables* t, int query, Py_ssize_t count) noexcept nogil:
    """Scratch for blocks of pairs. NULL, where they do not serve or fit, means one at a time."""
    if count >= PAIRS and (
        query in (ALLOWED, LOG_PROBABILITY) or query == PROBABILITY and t.floor == 0
    ):
        return <Row*>malloc((t.branches + 1) * sizeof(Row))
    return NULL


cdef Py_ssize_t answer_strided(
    const Tables* t, int query, const index_t* phi, const index_t* phi_,
    Py_ssize_t step, Py_ssize_t step_, Py_ssize_t count, Row* rows, double* out,
) noexcept nogil:
    """Answer evenly spaced pairs, up to the first bad one. Returns how many were answered."""
    cdef Tables tables = t[0]
    cdef Py_ssize_t done = 0, e = 0, m = 0, width = 4 if query == FACTORS else 1
    cdef bint first = True, pair = query >= ALLOWED
    while rows != NULL and done + PAIRS <= count and answer_block(
        &tables, query, phi, phi_, step, step_, rows, out
    ):
        phi += PAIRS * step
        phi_ += PAIRS * step_
        out += PAIRS
        done += PAIRS
    while done < count:
        if first or step:
            e = beta(&tables, phi)
        if pair and (first or step_):
            m = beta(&tables, phi_)
        if (e | m) < 0 and not (query == IS_STATE and in_range(&tables, phi)):
            break
        answer(&tables, query, phi, phi_, e, m, out)
        phi += step
        phi_ += step_
        out += width
        done += 1
        first = False
    return done


cdef Py_ssize_t answer_pairs(
    const Tables* t, int query, const uint64_t* phi, const uint64_t* phi_, Py_ssize_t count,
    double* out,
) noexcept nogil:
    """The same for the rows of two arrays."""
    cdef Row* rows = block_rows(t, query, count)
    count = answer_strided(t, query, phi, phi_, t.branches, t.branches, count, rows, out)
    free(rows)
    return count


def _answer_run(
    Rule rule, int query, const index_t[:, ::1] sources, const index_t[:, ::1] destinations,
    const Py_ssize_t[:, ::1] axes, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """Answer positions `start` to `stop` of a `Batch`. Returns the first bad one, or -1."""
    cdef Tables tables = rule.tables
    cdef Py_ssize_t last = axes.shape[0] - 1, bad = -1
    cdef Py_ssize_t source_step = axes[last, 1] * tables.branches
    cdef Py_ssize_t destination_step = axes[last, 2] * tables.branches
    cdef Py_ssize_t axis, rest, i, j, run_end, position = start
    cdef const index_t* phi
    cdef const index_t* phi_
    cdef Row* rows = block_rows(&tables, query, axes[last, 0])
    with nogil:
        # A position is a mixed-radix number over `axes`, whose rows are (size, source's stride,
        # destination's stride). Each turn answers up to the end of the last axis.
        while position < stop and bad < 0:
            rest, i, j = position, 0, 0
            for axis in range(last, -1, -1):
                i += rest % axes[axis, 0] * axes[axis, 1]
                j += rest % axes[axis, 0] * axes[axis, 2]
                rest //= axes[axis, 0]
            phi, phi_ = &sources[i, 0], &destinations[j, 0]
            run_end = min(stop, (position // axes[last, 0] + 1) * axes[last, 0])
            position += answer_strided(
                &tables, query, phi, phi_, source_step, destination_step, run_end - position,
                rows, &out[position, 0],
            )
            if position < run_end:
                bad = position
    free(rows)
    return bad


def ask_many(Rule rule, int query, src: States, dst: States, threads: SupportsIndex):
    roles = {"source": src, "destination": dst} if query >= ALLOWED else {"state": src}
    batch = Batch(roles, rule.tables.branches, (<Storage>rule._storage).largest)
    out = np.empty((batch.size, 4 if query == FACTORS else 1))
    bad = batch.run(
        lambda start, stop: _answer_run(
            rule, query, batch.rows[0], batch.rows[len(roles) - 1], batch.axes, out, start, stop
        ),
        threads,
    )
    if bad >= 0:
        for role, state in batch.at(bad):
            rule._checked(state, role)
    if query == FACTORS:
        return Factors(*[column.reshape(batch.shape) for column in out.T])
    dtype = bool if query in (IS_STATE, ALLOWED) else np.intp if query < ALLOWED else float
    return out.reshape(batch.shape).astype(dtype, copy=False)
