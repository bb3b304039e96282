# Parts of states, on a range of nodes, stored so that the successors of a source are found
# without trying each: a prefix that the rule forbids is passed over with all that share it.

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int32_t, uint32_t, uint64_t

from ._buffer cimport Buffer, reserved
from ._memory cimport allocate
from ._rule cimport Branch, Tables, holds, term


cdef struct Vertex:  # in preorder; a leaf has the node `stop`, and its part's number as its state
    Py_ssize_t skip  # the first vertex that is not below this one
    int32_t node
    uint32_t state
    bint kept  # whether the node is before the emitter


cdef struct Trie:
    Buffer vertices  # the owner frees it
    Py_ssize_t size
    Py_ssize_t first, stop  # the nodes
    Py_ssize_t* latest  # each node's vertex in the last part
    double* product  # of the terms before each node


cdef inline Trie new_trie(Py_ssize_t first, Py_ssize_t stop, list owner) except *:
    return Trie(
        Buffer(NULL, 0), 0, first, stop,
        <Py_ssize_t*>allocate(owner, stop * sizeof(Py_ssize_t)),
        <double*>allocate(owner, (stop + 1) * sizeof(double)),
    )


cdef inline int add_part(
    Trie* trie, const uint64_t* phi, Py_ssize_t emitter, uint32_t number, bint apart
) except -1 nogil:
    """Parts come in order. One that is `apart` shares no vertex with the last."""
    cdef Py_ssize_t n = trie.first, start = trie.size
    cdef Vertex* vertex = <Vertex*>reserved(
        &trie.vertices, (start + trie.stop - trie.first + 1) * sizeof(Vertex)
    )
    while not apart and n < trie.stop and vertex[trie.latest[n]].state == phi[n]:
        n += 1
    for n in range(n, trie.stop):
        if start:
            vertex[trie.latest[n]].skip = start
        trie.latest[n] = trie.size
        vertex[trie.size] = Vertex(PY_SSIZE_T_MAX, n, phi[n], n < emitter)
        trie.size += 1
    vertex[trie.size] = Vertex(0, trie.stop, number, False)
    trie.size += 1
    return 0


cdef inline Py_ssize_t read_part(const Trie* trie, Py_ssize_t at, uint64_t* phi) noexcept nogil:
    """Change `phi` from the part before vertex `at` to the next. Returns the vertex after it."""
    cdef const Vertex* vertex = <Vertex*>trie.vertices.data
    while vertex[at].node < trie.stop:
        phi[vertex[at].node] = vertex[at].state
        at += 1
    return at + 1


cdef inline bint begins_with(const Trie* trie, Py_ssize_t at, const uint64_t* phi) noexcept nogil:
    """Whether `phi` has the part that was added apart, at this vertex."""
    cdef const Vertex* vertex = <Vertex*>trie.vertices.data + at
    while vertex.node < trie.stop and vertex.state == phi[vertex.node]:
        vertex += 1
    return vertex.node == trie.stop


cdef inline Py_ssize_t find_successors(
    const Tables* t, const Trie* trie, Py_ssize_t at, Py_ssize_t end, const uint64_t* phi,
    int32_t* numbers, double* weights,
) noexcept nogil:
    """List the parts among these vertices that `phi` may go to, with their share of W·X·Y·Z."""
    cdef const Vertex* vertices = <Vertex*>trie.vertices.data
    cdef const Vertex* vertex
    cdef const Branch* b
    cdef double* product = trie.product
    cdef Py_ssize_t n, count = 0, stop = trie.stop
    product[trie.first] = 1
    while at < end:
        vertex = &vertices[at]
        n = vertex.node
        at += 1
        if n == stop:
            numbers[count], weights[count] = vertex.state, product[n]
            count += 1
        elif vertex.kept:
            product[n + 1] = 1
            if vertex.state != phi[n]:
                at = vertex.skip
        else:
            b = &t.branch[n]
            if holds(b, phi[n], vertex.state):
                product[n + 1] = product[n] * term(b, phi[n], vertex.state)
            else:
                at = vertex.skip
    return count
