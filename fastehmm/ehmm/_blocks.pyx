"""Writes the transition matrix of any transducers, as blocks of Kronecker products.

The nodes are cut in two: a state's head is those before the cut, and its tail the rest. States
with one emitter and one head are neighbours, and make a block. Blocks are of a few kinds, each
with its own list of tails. Since W·X·Y·Z is a product over the nodes,

    matrix[block a, block b] = (the head's share, a → b) · table[a's kind, b's kind]

where a table is the sparse matrix of the tails' shares. So the rule is applied only to heads and
to tails, of which each are about the square root of the number of states.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from ._buffer cimport Buffer, reserved
from ._hints cimport cloned
from ._memory cimport allocate
from ._rows cimport CHUNK, Rows, write_scaled
from ._rule cimport Tables
from ._states cimport StateSpace, Walk, Ways, advance_before, advance_from
from ._trie cimport Trie, Vertex, add_part, begins_with, find_successors, new_trie, read_part

cdef enum:  # in place of a table's place
    UNKNOWN = -1
    EMPTY = -2

cdef enum:
    BALANCE = 8  # a head costs more than a tail, which may have √(BALANCE · states) states


cdef struct Kind:
    Py_ssize_t emitter  # where it is in the tail
    Py_ssize_t start, end  # of its vertices
    Py_ssize_t tails


cdef struct Block:
    int32_t first_index, kind


cdef struct Link:  # from the block being written to another
    Py_ssize_t table
    double weight
    int32_t first_index


cdef struct Cut:
    Py_ssize_t node
    double tails  # roughly, of all kinds


cdef object scratch_bytes(StateSpace space, object entries):
    cdef Cut cut = choose_cut(space)
    tails = int(cut.tails)
    parts = tails + space.size // tails * (1 + space.rule.tables.branches - cut.node)
    return 8 * sizeof(Vertex) * parts + 12 * entries * tails // space.size


cdef int fill_matrix(StateSpace space, Rows out) except -1:
    cdef Writer writer = Writer(space)
    with nogil:
        return writer.write(out)


cdef Cut choose_cut(StateSpace space) noexcept:
    """The longest tail whose tables stay small beside the matrix."""
    cdef const Tables* t = &space.rule.tables
    cdef const Ways* w = space.ways
    cdef Cut cut = Cut(t.branches, 1)
    cdef Py_ssize_t n, top
    cdef double tails
    for n in range(t.branches - 1, 0, -1):
        tails, top = 1, n
        while top < t.branches:
            tails *= max(w[top].subtree_follows, w[top].subtree_waits)
            top = t.branch[top].end
        tails += w[n].waits_from + <double>(space.size - w[n].first_index) / w[n].prefixes
        if not tails * tails <= BALANCE * <double>space.size:
            break
        cut = Cut(n, max(tails, 1))
    return cut


@cython.final
cdef class Writer:
    cdef const Tables* tables
    cdef list owner
    cdef Trie heads, tails
    cdef Buffer kinds, blocks
    cdef Py_ssize_t kind_count, block_count
    cdef uint64_t* phi  # the source
    cdef Py_ssize_t* places  # of each table among `pointers`, kind x kind
    cdef Buffer pointers, indices, weights  # the tables' rows, one after another
    cdef Py_ssize_t rows, entries
    cdef int32_t* next_blocks
    cdef double* next_weights
    cdef Link* links

    def __cinit__(self, StateSpace space not None):
        cdef Py_ssize_t i, cut = choose_cut(space).node, branches = space.rule.tables.branches
        cdef list owner = [space]
        cdef Walk walk
        self.tables, self.owner = &space.rule.tables, owner
        self.heads, self.tails = new_trie(0, cut, owner), new_trie(cut, branches, owner)
        space.start(&walk, owner)
        with nogil:
            self.list_blocks(&walk)
        self.phi = walk.phi
        self.places = <Py_ssize_t*>allocate(owner, self.kind_count ** 2 * sizeof(Py_ssize_t))
        for i in range(self.kind_count * self.kind_count):
            self.places[i] = UNKNOWN
        self.next_blocks = <int32_t*>allocate(owner, self.block_count * sizeof(int32_t))
        self.next_weights = <double*>allocate(owner, self.block_count * sizeof(double))
        self.links = <Link*>allocate(owner, self.block_count * sizeof(Link))

    def __dealloc__(self):
        free(self.heads.vertices.data)
        free(self.tails.vertices.data)
        free(self.kinds.data)
        free(self.blocks.data)
        free(self.pointers.data)
        free(self.indices.data)
        free(self.weights.data)

    cdef int list_blocks(self, Walk* walk) except -1 nogil:
        cdef Py_ssize_t kind, index = 0, emitter = -1, n = 0
        while advance_before(walk, self.heads.stop):
            add_part(
                &self.heads, walk.phi, walk.emitter % self.tables.branches, n,
                walk.emitter != emitter,
            )
            emitter, kind = walk.emitter, self.kind_of(walk)
            (<Block*>reserved(&self.blocks, (n + 1) * sizeof(Block)))[n] = Block(index, kind)
            index += (<Kind*>self.kinds.data)[kind].tails
            n += 1
        self.block_count = n
        return 0

    cdef Py_ssize_t kind_of(self, Walk* walk) except -1 nogil:
        """Of the block that `walk` has just entered. Its first tail and emitter fix the rest."""
        cdef Kind* kinds = <Kind*>reserved(&self.kinds, (self.kind_count + 1) * sizeof(Kind))
        cdef Py_ssize_t k, emitter = walk.emitter % self.tables.branches
        if emitter < self.tails.first:
            emitter = 0
        for k in range(self.kind_count - 1, -1, -1):
            if kinds[k].emitter == emitter and begins_with(&self.tails, kinds[k].start, walk.phi):
                return k
        cdef Kind kind = Kind(emitter, self.tails.size, 0, 0)
        while kind.tails == 0 or advance_from(walk, self.tails.first):
            add_part(&self.tails, walk.phi, emitter, kind.tails, kind.tails == 0)
            kind.tails += 1
        kind.end = self.tails.size
        kinds[self.kind_count] = kind
        self.kind_count += 1
        return self.kind_count - 1

    cdef int tabulate(self, Py_ssize_t source, Py_ssize_t destination) except -1 nogil:
        """Make the table between two kinds."""
        cdef Kind a = (<Kind*>self.kinds.data)[source], b = (<Kind*>self.kinds.data)[destination]
        cdef Py_ssize_t row, room, at = a.start
        cdef int64_t* pointers = self.rows + <int64_t*>reserved(
            &self.pointers, (self.rows + a.tails + 1) * sizeof(int64_t)
        )
        cdef int32_t* indices
        cdef double* weights
        pointers[0] = self.entries
        for row in range(a.tails):
            room = self.entries + b.tails + CHUNK
            indices = <int32_t*>reserved(&self.indices, room * sizeof(int32_t))
            weights = <double*>reserved(&self.weights, room * sizeof(double))
            at = read_part(&self.tails, at, self.phi)
            self.entries += find_successors(
                self.tables, &self.tails, b.start, b.end, self.phi,
                indices + self.entries, weights + self.entries,
            )
            pointers[row + 1] = self.entries
        memset(<int32_t*>self.indices.data + self.entries, 0, CHUNK * sizeof(int32_t))
        memset(<double*>self.weights.data + self.entries, 0, CHUNK * sizeof(double))
        if self.entries == pointers[0]:
            self.places[source * self.kind_count + destination] = EMPTY
        else:
            self.places[source * self.kind_count + destination] = self.rows
            self.rows += a.tails
        return 0

    cdef Py_ssize_t link(self, Py_ssize_t kind) except -1 nogil:
        """Fill `links` for the source's head. Returns their number."""
        cdef const Py_ssize_t* places = self.places + kind * self.kind_count
        cdef Py_ssize_t i, count = 0
        cdef Block block
        for i in range(find_successors(
            self.tables, &self.heads, 0, self.heads.size, self.phi,
            self.next_blocks, self.next_weights,
        )):
            block = (<Block*>self.blocks.data)[self.next_blocks[i]]
            if places[block.kind] == UNKNOWN:
                self.tabulate(kind, block.kind)
            if places[block.kind] != EMPTY:
                self.links[count] = Link(
                    places[block.kind], self.next_weights[i], block.first_index
                )
                count += 1
        return count

    cdef int write(self, Rows out) except -1 nogil:
        cdef Py_ssize_t n, kind, tails, links, at = 0
        for n in range(self.block_count):
            kind = (<Block*>self.blocks.data)[n].kind
            tails = (<Kind*>self.kinds.data)[kind].tails
            at = read_part(&self.heads, at, self.phi)
            links = self.link(kind)
            write_block(
                out, tails, self.links, self.links + links,
                Rows(
                    <int64_t*>self.pointers.data, <int32_t*>self.indices.data,
                    <double*>self.weights.data,
                ),
            )
            out.pointers += tails
        return 0


cdef cloned write_block(
    Rows out, Py_ssize_t rows, const Link* first, const Link* stop, Rows tables
) noexcept nogil:
    cdef const Link* link
    cdef Py_ssize_t row, at, end, size = out.pointers[0]
    # row(head, tail) = for each link, its weight times the tail's row of its table.
    for row in range(rows):
        link = first
        while link < stop:
            at, end = tables.pointers[link.table + row], tables.pointers[link.table + row + 1]
            write_scaled(
                out.indices + size, out.weights + size, tables.indices + at, tables.weights + at,
                end - at, link.first_index, link.weight,
            )
            size += end - at
            link += 1
        out.pointers[row + 1] = size
    return 0
