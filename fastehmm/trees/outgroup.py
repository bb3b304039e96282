"""Rooting a tree on the branch to an outgroup."""

from collections.abc import Container, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..ehmm import Tree
from ..errors import InputError, TreeError, listed
from ..history.rows import with_unique_names
from ..models.lengths import with_lengths
from .clades import counts_below, leaves_named
from .rooting import with_balanced_root

OPTION = "--outgroup"


class _Split(NamedTuple):
    """The branch that best parts an outgroup from the other leaves."""

    node: int
    """Below the branch."""
    has_outgroup: bool
    strays: list[str | None]
    """The leaves on the wrong side."""
    fork: int | None
    """A polytomy that parts them where no branch does."""


class _Branch(NamedTuple):
    length: Any
    support: str | None


def outgroup_leaves(tree: Tree, names: Sequence[str], skips_absent: bool = False) -> set[int]:
    leaves = leaves_named(tree, names, OPTION, skips_absent=skips_absent)
    if len(leaves) == len(tree.leaves):
        raise InputError(f"{OPTION} names every leaf: leave out those of the ingroup")
    return leaves


def on_outgroup(
    tree: Tree, names: Sequence[str], *, skips_absent: bool = False, kept: Container[str] = ()
) -> Tree:
    """A given tree, rooted. Its old root goes if it joins only two branches, unless it is `kept`.

    >>> on_outgroup(Tree([-1, 0, 0, 0], [None, 1, 1, 5], [None, *"abc"]), ["c"])
    Tree([-1, 0, 1, 1, 0], labels=[None, 2.0, 1.0, 1.0, 3.0], names=[None, None, 'a', 'b', 'c'])
    """
    if not names:
        return tree
    split = _best_split(tree, outgroup_leaves(tree, names, skips_absent))
    if split.strays and split.fork is None:
        raise TreeError(
            f"{OPTION}: no branch of the tree parts these leaves from the others; the nearest "
            f"has {listed(split.strays)} on the wrong side. Name one clade, or one leaf"
        )
    return _rooted(tree, split, kept)


def near_outgroup(tree: Tree, names: Sequence[str]) -> Tree:
    """An estimated tree, rooted as well as it can be. Some of the leaves may be absent."""
    return _rooted(tree, _best_split(tree, outgroup_leaves(tree, names, True))) if names else tree


def outgroup_notes(tree: Tree, names: Sequence[str]) -> list[str]:
    """On what `near_outgroup` returned."""
    if not names or not (strays := _best_split(tree, outgroup_leaves(tree, names, True)).strays):
        return []
    return [
        "the outgroup is no clade of the estimated tree, so the root is on the nearest branch, "
        f"which has {listed(strays)} on the wrong side"
    ]


def _best_split(tree: Tree, outgroup: set[int]) -> _Split:
    leaves, outside = (np.array(counts_below(tree, each)) for each in (tree.leaves, outgroup))
    if_below = leaves + outside[0] - 2 * outside  # the strays, were the outgroup below the branch
    strays = np.minimum(if_below, leaves[0] - if_below)
    # A branch with none of the outgroup on its side would root the tree at random.
    has_outgroup = strays == if_below
    is_useless = (leaves == leaves[0]) | (outside == np.where(has_outgroup, 0, outside[0]))
    n = int(np.where(is_useless, len(tree), strays).argmin())
    wrong = [
        tree.names[leaf]
        for leaf in tree.leaves
        if (n <= leaf < tree.subtree_ends[n]) != ((leaf in outgroup) == has_outgroup[n])
    ]
    is_pure = (outside == 0) | (outside == leaves)
    is_pure_above = (outside == outside[0]) | (outside[0] - outside == leaves[0] - leaves)
    forks = (
        k
        for k, children in enumerate(tree.children if wrong else ())
        if children and is_pure_above[k] and is_pure[list(children)].all()
    )
    return _Split(n, bool(has_outgroup[n]), wrong, next(forks, None))


def _rooted(tree: Tree, split: _Split, kept: Container[str] = ()) -> Tree:
    below, above = split.node, tree.parents[split.node]
    if split.fork == 0 or (split.fork is None and above == 0 and len(tree.children[0]) == 2):
        return tree
    # A name stays with its node, and a support with its branch.
    unique = with_unique_names(tree, {n for n, name in enumerate(tree.names) if name in kept}).names
    names = [own if own == name else None for own, name in zip(tree.names, unique, strict=True)]
    near: list[dict[int, _Branch]] = [{} for _ in range(len(tree) + 1)]

    def join(a: int, b: int, branch: _Branch) -> None:
        near[a][b] = near[b][a] = branch

    def part(a: int, b: int) -> _Branch:
        del near[a][b]
        return near[b].pop(a)

    for n, parent in enumerate(tree.parents[1:], 1):
        join(n, parent, _Branch(tree.labels[n], None if names[n] else tree.names[n]))
    top = 0
    while len(near[top]) == 1 and names[top] not in kept:  # a stem above the first fork
        part(top, top := top + 1)
    if len(near[top]) == 2 and names[top] not in kept:
        first, second = ends = list(near[top])
        one, other = (part(top, end) for end in ends)
        length = None if None in (one.length, other.length) else one.length + other.length
        join(first, second, _Branch(length, one.support or other.support))
        above = first + second - below if above == top else above
    root, order = split.fork, list(range(len(near)))
    if root is None:
        root, (length, support) = len(tree), part(below, above)
        for end in below, above:
            join(root, end, _Branch(length and length / 2, support))
        order[above if split.has_outgroup else below] = -1  # the ingroup comes first
    rows: list[tuple[int, Any, str | None]] = []
    pending = [(root, -1, -1)]
    while pending:
        n, parent, place = pending.pop()
        length, support = near[n].get(parent, (None, None))
        children = sorted(near[n].keys() - {parent}, key=order.__getitem__, reverse=True)
        pending += [(child, n, len(rows)) for child in children]
        name = names[n] if n < len(tree) else None
        rows.append((place, length, name or (support if children else None)))
    return _balanced(Tree(*zip(*rows, strict=True)))


def _balanced(tree: Tree) -> Tree:
    if not all(isinstance(length, Real) for length in tree.labels[1:]):
        return tree
    lengths = np.array([0, *tree.labels[1:]], float)
    if not np.isfinite(lengths).all() or lengths[list(tree.children[0])].sum() <= 0:
        return tree
    return with_lengths(tree, with_balanced_root(tree, lengths))
