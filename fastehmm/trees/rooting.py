"""Where a tree's root goes, when the sequences cannot say."""

from collections.abc import Sequence

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Floats

_LEAST_SHARE = 0.05

type Neighbours = list[dict[int, float]]
"""An unrooted tree: the length from each node to each of its neighbours. Leaves come first."""


def with_balanced_root(tree: Tree, lengths: Floats) -> Floats:
    """The residues give only the sum of a root's two branches. It is split as a clock would.

    >>> with_balanced_root(Tree([-1, 0, 1, 1, 0]), np.array([0, 0.3, 0.1, 0.3, 0.3])).round(2)
    array([0. , 0.2, 0.1, 0.3, 0.4])
    """
    if len(sides := list(tree.children[0])) != 2:
        return lengths
    depths = np.zeros(len(tree))  # below the root's children
    for n, parent in enumerate(tree.parents):
        if parent > 0:
            depths[n] = depths[parent] + lengths[n]
    leaves = np.array(tree.leaves)
    first, second = (
        depths[part].mean() for part in np.split(leaves, [leaves.searchsorted(sides[1])])
    )
    balanced, total = lengths.copy(), lengths[sides].sum()
    share = np.clip((1 + (second - first) / total) / 2, _LEAST_SHARE, 1 - _LEAST_SHARE)
    balanced[sides] = total * share, total * (1 - share)
    return balanced


def unrooted_notes(tree: Tree) -> list[str]:
    if len(tree.children[0]) != 3:
        return []
    return [
        "the root has three children, as an unrooted tree's has: the root's ancestor, and whether "
        "an indel near it is an insertion or a deletion, depend on where the tree is rooted; "
        "--outgroup roots it"
    ]


def unrooted(tree: Tree, lengths: Floats) -> Neighbours:
    """Without the root of a binary tree. The leaves keep their order."""
    inner = [n for n in range(1, len(tree)) if tree.children[n]]
    number = {n: k for k, n in enumerate([*tree.leaves, *inner])}
    left, right = tree.children[0]
    edges = [(n, parent, lengths[n]) for n, parent in enumerate(tree.parents) if parent > 0]
    edges.append((left, right, lengths[left] + lengths[right]))
    return from_edges([(number[a], number[b], float(length)) for a, b, length in edges])


def from_edges(edges: Sequence[tuple[int, int, float]]) -> Neighbours:
    neighbours: Neighbours = [{} for _ in range(len(edges) + 1)]
    for a, b, length in edges:
        neighbours[a][b] = neighbours[b][a] = length
    return neighbours


def rooted(neighbours: Neighbours, names: Sequence[str], shortest: float) -> Tree:
    """Adds the root to `neighbours`, always inside a branch. `names` are the leaves'."""
    root, (a, b, from_a) = len(neighbours), _least_variance(neighbours, len(names))
    neighbours.append({a: max(from_a, shortest), b: max(neighbours[a][b] - from_a, shortest)})
    for side, other in (a, b), (b, a):
        del neighbours[side][other]
        neighbours[side][root] = neighbours[root][side]
    above = parents_from(neighbours, root)
    place = {node: n for n, node in enumerate(above)}
    return Tree(
        [place.get(parent, -1) for parent in above.values()],
        [neighbours[node].get(parent) for node, parent in above.items()],
        [names[node] if node < len(names) else None for node in above],
    )


def parents_from(neighbours: Neighbours, start: int) -> dict[int, int]:
    """Each node's parent, in preorder from `start`, whose own is -1."""
    above, pending = {}, [(start, -1)]
    while pending:
        node, parent = pending.pop()
        above[node] = parent
        pending += [(near, node) for near in sorted(neighbours[node])[::-1] if near != parent]
    return above


def _least_variance(neighbours: Neighbours, leaves: int) -> tuple[int, int, float]:
    """The point from which the distances to the leaves vary least: a branch's ends, and how far
    it is from the first.
    """
    (top, _), *branches = parents_from(neighbours, 0).items()
    # For each node: the leaves below it, and the sum of their distances from it.
    counts, below = [int(n < leaves) for n in range(len(neighbours))], [0.0] * len(neighbours)
    for node, parent in reversed(branches):
        counts[parent] += counts[node]
        below[parent] += below[node] + counts[node] * neighbours[node][parent]
    # At x above a node, the distances to all leaves total sums + excess x, and their squares
    # squares + 2 lean x + leaves x^2, but for a constant.
    sums, squares, points = {top: below[top]}, {top: 0.0}, []
    for node, parent in branches:
        length, excess = neighbours[node][parent], 2 * counts[node] - leaves
        sums[node] = total = sums[parent] - excess * length
        lean = 2 * below[node] - total
        squares[node] = squares[parent] - (2 * lean + leaves * length) * length
        x = min(max((excess * total - leaves * lean) / (leaves**2 - excess**2), 0), length)
        spread = squares[node] + (2 * lean + leaves * x) * x - (total + excess * x) ** 2 / leaves
        points.append((spread, node, parent, x))
    return min(points)[1:]
