"""Dropping leaves from a tree."""

from collections.abc import Iterable
from typing import Any

from ..errors import TreeError, brief
from .tree import Tree


def prune(tree: Tree, keep_leaves: Iterable[int]) -> Tree:
    """The tree that joins the nodes `keep_leaves`, with the distances between them unchanged.

    A node that pruning leaves with one child goes, the root included, unless it is listed too.

    >>> prune(Tree([-1, 0, 1, 1, 0], [None, 1, 2, 3, 4], names="rxabc"), [2, 4])
    Tree([-1, 0, 0], labels=[None, 3, 4], names=['r', 'a', 'c'])
    """
    survivors = surviving_nodes(tree, keep_leaves)
    renumbered = {old: new for new, old in enumerate(survivors)}
    parents, lengths = [-1], [tree.labels[0]]
    for n in survivors[1:]:
        parent, length = tree.parents[n], tree.labels[n]
        while parent not in renumbered:
            parent, length = tree.parents[parent], _sum(length, tree.labels[parent])
        parents.append(renumbered[parent])
        lengths.append(length)
    return Tree(parents, lengths, (tree.names[n] for n in survivors))


def surviving_nodes(tree: Tree, keep_leaves: Iterable[int]) -> list[int]:
    """For each node of `prune(tree, keep_leaves)`, its index in `tree`."""
    keep = set(keep_leaves)
    if not keep:
        raise TreeError("pruning must keep at least one leaf")
    for stranger in keep.difference(range(len(tree))):
        raise TreeError(f"cannot keep {brief(stranger)}: the nodes are 0 to {len(tree) - 1}")
    live_children = [0] * len(tree)
    for n in range(len(tree) - 1, 0, -1):
        if n in keep or live_children[n]:
            live_children[tree.parents[n]] += 1
    return [
        n
        for n, live in enumerate(live_children)
        if n in keep or live > 1 or live == len(tree.children[n]) == 1
    ]


def _sum(lower: Any, upper: Any) -> Any:
    return None if lower is None or upper is None else lower + upper
