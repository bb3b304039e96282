"""A tree's labels as branch lengths."""

import math
from numbers import Real
from typing import Any

from ..ehmm.arrays import Floats
from ..ehmm.tree import Tree, describe_branch
from ..errors import TreeError, brief

_ROUNDING_NOISE = 1e-9
SHORTEST_BRANCH, LONGEST_BRANCH = 1e-8, 10.0
RAISED_NOTE = (
    "sequences that differ lie at distance 0, which has probability zero: "
    f"the shortest branches were raised to {SHORTEST_BRANCH:g}"
)


def branch_lengths(tree: Tree, missing: float | None = None) -> tuple[float, ...]:
    """Each branch's length, finite and not negative; 0.0 for the root.

    A branch with none is refused, unless it may be taken as `missing`.

    >>> branch_lengths(Tree([-1, 0, 0], [None, 0.1, -2e-13]))
    (0.0, 0.1, 0.0)
    """
    return (0.0, *(_length(tree, n, missing) for n in range(1, len(tree))))


def least_resolved(sites: float) -> float:
    """The length to estimate for a branch on which so many sites show no substitution."""
    return max(0.05 / max(sites, 100), SHORTEST_BRANCH)


def with_lengths(tree: Tree, lengths: Floats) -> Tree:
    """`lengths[0]` is the root's, and is not used."""
    return Tree(tree.parents, [None, *lengths[1:].tolist()], tree.names)


def scale_between(given: Tree, used: Tree) -> float:
    """The ratio of their total lengths, in which a missing length counts as 1."""
    before, after = (math.fsum(branch_lengths(tree, missing=1.0)) for tree in (given, used))
    return 1.0 if after == before else after / before if before else math.inf


def saturation_notes(tree: Tree) -> list[str]:
    longest = max(range(len(tree)), key=lambda n: tree.labels[n] or 0.0)
    if (tree.labels[longest] or 0.0) <= LONGEST_BRANCH:
        return []
    return [
        f"{locate_branch(tree, longest)} has the length {tree.labels[longest]:g}, which is "
        "near saturation or past it; lengths are read as substitutions per site, not as time"
    ]


def with_minimum_length(tree: Tree, floor: float) -> Tree:
    """Raise every length below `floor`, negative ones too, to `floor`. Missing ones stay so."""
    if not _is_finite_number(floor) or floor < 0:
        raise TreeError(
            f"the minimum length must be a finite number, 0 or more, not {brief(floor)}"
        )
    floored = (
        float(floor) if n and _is_finite_number(label) and label < floor else label
        for n, label in enumerate(tree.labels)
    )
    return Tree(tree.parents, floored, tree.names)


def locate_branch(tree: Tree, n: int) -> str:
    """Name branch n so that it can be found in the tree's file."""
    name, last = tree.names[n], tree.subtree_ends[n] - 1
    if last == n:
        return describe_branch(tree, n) if name is None else f"the branch to {brief(name)}"
    # An inner label may be a support value, so leaves are given with it.
    first = next(leaf for leaf in tree.leaves if leaf > n)
    below = [tree.names[leaf] for leaf in sorted({first, last})]
    if None in below:
        return describe_branch(tree, n)
    ancestor = f"{'an' if first == last else 'the'} ancestor of {' and '.join(map(brief, below))}"
    return f"the branch to {ancestor if name is None else f'{brief(name)} ({ancestor})'}"


def _length(tree: Tree, n: int, missing: float | None) -> float:
    label = missing if tree.labels[n] is None else tree.labels[n]
    if label is None:
        cause = "has no length; every branch needs one, in substitutions per site"
    elif not _is_finite_number(label):
        cause = f"has the length {brief(label)}, which is not a finite number"
    elif label <= -_ROUNDING_NOISE:
        cause = f"has the negative length {label}; --clamp-lengths reads such lengths as zero"
    else:
        return max(0.0, float(label))
    raise TreeError(f"{locate_branch(tree, n)} {cause}", n)


def _is_finite_number(value: Any) -> bool:
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    try:
        return is_number and math.isfinite(value)
    except OverflowError:  # an int beyond any float
        return False
