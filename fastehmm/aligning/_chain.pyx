"""A Markov chain over whole histories: a tour of the tree, with a move at each inner node.

Each node's residues keep a profile of all below them. The profile of all above is made on the way.
Both are messages of `pruning/_recurrence.pxd`, in single precision, with the classes end to end.
"""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from ..ehmm._buffer cimport Buffer, reserved
from ..ehmm._hints cimport cloned
from ..pruning._recurrence cimport combine, send_normalised
from ..pruning._vectors cimport WIDE
from ._move cimport Mover, Site
from ._steps cimport KIND, MATCH, READS, WRITES, Run, choose_states
from ._window cimport Window

import math

import numpy as np

from ..pruning.mixture import aligned
from ._steps import LETTERS

cdef float LEAST = 1e-9  # in a profile, which keeps products of floats in range
cdef bytes KIND_OF = bytes.maketrans(LETTERS, bytes([1, 2, 3]))
cdef bytes LETTER_OF = (b"\0" + LETTERS) * 64


@cython.final
cdef class Chain:
    """On a tree whose nodes have at most three neighbours. Not for several threads at once.

    `steps` and `starts` are a history's paths, as letters, and `letters[leaf]` is its residues.
    """

    cdef const Py_ssize_t[::1] parents, ends, depths
    cdef Py_ssize_t nodes, classes, symbols
    cdef Run* steps
    cdef Buffer* below  # by node, in terms of the parent's symbol
    cdef Buffer* above  # by depth: for each of the parent's residues, in terms of the node's symbol
    cdef Buffer product
    cdef list letters
    cdef Mover mover
    cdef const float[:, :, :, ::1] tables, transposed
    cdef const double[::1] activity
    cdef list windows, weights

    def __cinit__(self, parents, ends, list letters, steps, starts, uint64_t seed):
        self.parents, self.ends, self.letters, self.nodes = parents, ends, letters, len(parents)
        self.mover = Mover(seed)
        self.steps = <Run*>calloc(self.nodes, sizeof(Run))
        self.below = <Buffer*>calloc(self.nodes, sizeof(Buffer))
        self.above = <Buffer*>calloc(self.nodes, sizeof(Buffer))
        if self.steps == NULL or self.below == NULL or self.above == NULL:
            raise MemoryError
        depths, lengths = [], []
        cdef bytes path
        for n, parent in enumerate(parents.tolist()):
            path = steps[starts[n]:starts[n + 1]].tobytes()
            depths.append(depths[parent] + 1 if n else 0)
            lengths.append(len(path) - path.count(b"D"))
            if path.count(b"M") + path.count(b"D") != (lengths[parent] if n else 0) or (
                ends[n] == n + 1 and len(letters[n]) != lengths[n]
            ) or path.translate(None, b"MDI"):
                raise ValueError("the paths do not fit together")
            path = path.translate(KIND_OF)
            memcpy(reserved(&self.steps[n].buffer, len(path) + 1), <char*>path, len(path) + 1)
            self.steps[n].size = len(path)
        self.depths = np.array(depths, np.intp)
        children = np.bincount(parents[1:], minlength=2)
        if children[0] > 3 or children[1:].max() > 2:
            raise ValueError("a node has more than three neighbours")

    def __dealloc__(self):
        cdef Py_ssize_t n
        if self.steps and self.below and self.above:
            for n in range(self.nodes):
                free(self.steps[n].buffer.data)
                free(self.below[n].data)
                free(self.above[n].data)
        free(self.steps)
        free(self.below)
        free(self.above)
        free(self.product.data)

    def set_model(self, model):
        """Takes a `ChainModel`, and gives the steps their likeliest states under it."""
        mixture, shapes = model.mixture, model.shapes
        classes, symbols = mixture.checked_shape(self.nodes)
        if model.profiles.shape != (256, symbols) or not (
            len(shapes) == len(model.weights) == len(model.activity) == self.nodes
        ):
            raise ValueError("the model does not fit the tree")
        cdef Py_ssize_t _, n, i
        cdef const uint8_t[:, ::1] types = model.terms.types
        cdef const double[:, :, ::1] logs = model.terms.logs
        if not len(types) == len(logs) == self.nodes:
            raise ValueError("the model does not fit the tree")
        for n in range(self.nodes):
            choose_states(&self.steps[n], types[n], logs[n], &self.product)
        made = {id(shape): shape for shape in shapes if shape is not None}
        made = {key: Window(shape) for key, shape in made.items()}
        self.windows, self.weights = [made.get(id(shape)) for shape in shapes], model.weights
        if WIDE - 8 < symbols < WIDE:  # the symbols that are added never occur
            symbols = WIDE
        self.classes, self.symbols, self.activity = classes, symbols, model.activity
        self.tables = padded(mixture.tables, symbols, symbols)
        self.transposed = padded(mixture.tables.mT, symbols, symbols)
        self.mover.symbols = classes * symbols
        self.mover.frequencies = padded(mixture.priors, symbols).ravel()
        self.mover.ones = np.ones(classes * symbols, np.float32)
        cdef const float[:, ::1] seen = padded(model.profiles, symbols)
        cdef const uint8_t[::1] letters
        cdef Py_ssize_t size = self.mover.symbols
        cdef float* product
        for n in range(self.nodes - 1, 0, -1):
            if self.ends[n] > n + 1:
                self._renew_below(n)
                continue
            letters = self.letters[n]
            product = <float*>reserved(&self.product, 4 * size * len(letters))
            for i in range(len(letters)):
                for _ in range(self.classes):
                    memcpy(product, &seen[letters[i], 0], 4 * self.symbols)
                    product += self.symbols
            pass_along(self, n, len(letters), &self.below[n], True)

    def tour(self, bint exact, Py_ssize_t least=2):
        """One move at each node whose subtree has `least` nodes or more.

        Unless `exact`, gaps get more tries than is fair.
        """
        if self.windows is None:
            raise ValueError("the chain has no model")
        cdef Py_ssize_t n, node
        least = max(least, 2)
        cdef Window window
        cdef const double[::1] weights
        self.mover.exact = exact
        for n in range(self.nodes):
            if self.ends[n] - n >= least:
                window, weights = self.windows[n], self.weights[n]
                with nogil:
                    window.load(&weights[0])
                    self._visit(n, window)
            node = self.parents[n]
            while node > 0 and self.ends[node] == n + 1:
                if self.ends[node] - node >= least:
                    with nogil:
                        self._renew_below(node)
                node = self.parents[node]

    def paths(self):
        """(steps, starts), as letters."""
        paths = [(<char*>self.steps[n].buffer.data)[:self.steps[n].size] for n in range(self.nodes)]
        starts = np.cumsum([0, *map(len, paths)], dtype=np.intp)
        return np.frombuffer(b"".join(paths).translate(LETTER_OF), np.uint8), starts

    cdef int _visit(self, Py_ssize_t n, Window window) except -1 nogil:
        cdef Site site
        cdef Py_ssize_t count, child = n + 1
        site.is_root, site.own, site.neighbours = n == 0, &self.steps[n], n > 0
        if n:
            count = multiply(self, self.parents[n], n)
            pass_along(self, n, count, &self.above[self.depths[n]], False)
            site.profiles[0] = <float*>self.above[self.depths[n]].data
            site.activity[0] = self.activity[n]
        while child < self.ends[n]:
            site.steps[site.neighbours] = &self.steps[child]
            site.profiles[site.neighbours] = <float*>self.below[child].data
            site.activity[site.neighbours] = self.activity[child]
            site.neighbours, child = site.neighbours + 1, self.ends[child]
        return self.mover.move(window, &site)

    cdef int _renew_below(self, Py_ssize_t n) except -1 nogil:
        return pass_along(self, n, multiply(self, n, n), &self.below[n], True)

    cdef int _multiply(self, Py_ssize_t n, Py_ssize_t without, Py_ssize_t size) except -1 nogil:
        """For each residue of n, the product of the profiles from all sides but one.

        An inserted residue has the priors for its profile from above. Returns how many there are.
        """
        cdef Py_ssize_t k, a, count = 0, child = n + 1
        cdef const uint8_t* steps = <uint8_t*>self.steps[n].buffer.data
        cdef float* product = <float*>reserved(&self.product, 4 * size * self.steps[n].size)
        cdef const float* profile = <float*>self.above[self.depths[n]].data
        cdef const float* source
        cdef float* target
        for k in range(self.steps[n].size):
            if steps[k] & WRITES:
                target, count = product + count * size, count + 1
                source = profile if steps[k] & READS else &self.mover.frequencies[0]
                for a in range(size):
                    target[a] = 1 if without == n else source[a]
            if without != n and steps[k] & READS:
                profile += size
        while child < self.ends[n]:
            steps, profile = <uint8_t*>self.steps[child].buffer.data, <float*>self.below[child].data
            target = product
            if child != without:
                for k in range(self.steps[child].size):
                    if steps[k] & KIND == MATCH:
                        combine(size, target, profile)
                    target += size * (steps[k] & READS != 0)
                    profile += size * (steps[k] & WRITES != 0)
            child = self.ends[child]
        return count

    cdef int _pass(
        self, Py_ssize_t n, Py_ssize_t count, Buffer* into, bint up, Py_ssize_t classes,
        Py_ssize_t symbols,
    ) except -1 nogil:
        """Sends the products along branch n, and scales each to a likelihood of 1.

        Going down, the table is turned round, and the priors are in the product already.
        """
        cdef Py_ssize_t _, size = classes * symbols
        cdef float* out = <float*>reserved(into, 4 * size * count)
        cdef const float* product = <float*>self.product.data
        cdef const float* table = &self.transposed[n, 0, 0, 0] if up else &self.tables[n, 0, 0, 0]
        cdef const float* weights = &self.mover.frequencies[0] if up else &self.mover.ones[0]
        for _ in range(count):
            send_normalised(classes, symbols, product, table, weights, LEAST, out)
            out, product = out + size, product + size
        return 0


def padded(values, *sizes):
    """In single precision, with zeros up to these last dimensions, from a cache line's start."""
    shape = values.shape[:values.ndim - len(sizes)] + sizes
    count = math.prod(shape)
    out = aligned((count + 1) // 2).view(np.float32)[:count].reshape(shape)
    out.fill(0)
    out[tuple(map(slice, values.shape))] = values
    return out


# With a constant size, the loops over symbols unroll.

cdef cloned multiply(Chain chain, Py_ssize_t n, Py_ssize_t without) except -1 nogil:
    if chain.mover.symbols == 4:
        return chain._multiply(n, without, 4)
    if chain.mover.symbols == 20:
        return chain._multiply(n, without, 20)
    return chain._multiply(n, without, chain.mover.symbols)


cdef cloned pass_along(
    Chain chain, Py_ssize_t n, Py_ssize_t count, Buffer* into, bint up
) except -1 nogil:
    if chain.symbols == 4:
        return chain._pass(n, count, into, up, chain.classes, 4)
    if chain.symbols == 20 and chain.classes == 1:
        return chain._pass(n, count, into, up, 1, 20)
    if chain.symbols == 20 and chain.classes == 4:
        return chain._pass(n, count, into, up, 4, 20)
    if chain.symbols == 20:
        return chain._pass(n, count, into, up, chain.classes, 20)
    if chain.symbols == WIDE:
        return chain._pass(n, count, into, up, chain.classes, WIDE)
    return chain._pass(n, count, into, up, chain.classes, chain.symbols)
