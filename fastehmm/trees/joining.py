"""A tree for sequences that came without one: by neighbour joining."""

from collections.abc import Sequence

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Floats, Integers
from ..models.lengths import least_resolved
from ..models.substitution import SubstitutionModel
from ._joins import neighbour_joins
from .clusters import Edge, edges_of, joined_edges
from .distances import likeliest_distances, word_distances
from .rooting import from_edges, rooted

FEW_LEAVES = 200  # for which every pair has its likeliest distance
_LEAST_SHARE = 0.15  # of a larger family, in a column that counts


def fewest_in_a_column(leaves: int) -> float:
    """Residues, for it to count towards a tree. A large family's rare columns say little."""
    return _LEAST_SHARE * leaves if leaves > FEW_LEAVES else 2


def tree_from_sequences(names: Sequence[str], sequences: Sequence[Integers], size: int) -> Tree:
    """A rough tree for unaligned sequences, from the words that each two share.

    They hold symbols up to `size`, which is no symbol.
    """
    sites = sum(map(len, sequences)) / len(sequences)
    return _rooted(names, _edges(word_distances(sequences, size)), sites)


def tree_from_alignment(
    names: Sequence[str], rows: Bytes, substitution: SubstitutionModel, threads: int = 1
) -> Tree:
    """`rows` hold symbols, and their number for a gap or an ambiguity code.

    >>> from fastehmm import jc69
    >>> tree = tree_from_alignment("ab", np.array([[0, 1, 2, 3, 0, 4], [0, 1, 2, 3, 3, 1]]), jc69())
    >>> tree.names, round(tree.labels[1] + tree.labels[2], 2)
    ((None, 'a', 'b'), 0.23)
    """
    sites = np.count_nonzero(rows < len(substitution.alphabet)) / len(rows)
    if len(rows) <= FEW_LEAVES:
        return _rooted(names, _edges(likeliest_distances(rows, substitution)), sites)
    edges = joined_edges(rows, substitution, threads, clock=False)
    return rounded_if_large(_rooted(names, edges, sites))


def rounded_if_large(tree: Tree) -> Tree:
    """Two digits are more than the residues can tell, and equal branches share their tables."""
    if len(tree.leaves) <= FEW_LEAVES:
        return tree
    return Tree(tree.parents, [None, *(float(f"{t:.2g}") for t in tree.labels[1:])], tree.names)


def guide_tree(rows: Bytes, substitution: SubstitutionModel, threads: int) -> Tree:
    """The closest are joined first, which keeps a fragment with its source. Names are numbers."""
    edges = joined_edges(rows, substitution, threads, clock=True)
    return _rooted(list(map(str, range(len(rows)))), edges, rows.shape[1])


def _edges(distances: Floats) -> list[Edge]:
    pairs, lengths, _ = neighbour_joins(distances, np.zeros(len(distances)))
    return list(edges_of(pairs, lengths, np.arange(len(distances)), len(distances)))


def _rooted(names: Sequence[str], edges: list[Edge], sites: float) -> Tree:
    """The last two edges meet at no fork, so they are one branch."""
    if not edges:
        return Tree([-1], names=names)
    shortest, ((a, _, to_a), (b, _, to_b)) = least_resolved(sites), edges[-2:]
    branches = [(a, b, max(t, shortest)) for a, b, t in (*edges[:-2], (a, b, to_a + to_b))]
    return rooted(from_edges(branches), names, shortest)
