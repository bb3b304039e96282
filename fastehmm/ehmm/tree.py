"""A rooted tree in preorder."""

import operator
import reprlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any, SupportsIndex

from ..errors import TreeError, brief
from .frozen import Frozen


class Tree(Frozen):
    """Branches in preorder. Branch n leads to node n, the erratum's node n + 2.

    `parents[0]` is -1. A label is usually a length, but any value will do.

    >>> Tree([-1, 0, 0], labels=[None, 0.1, 0.2], names=[None, "a", "b"]).leaves
    (1, 2)
    """

    parents: tuple[int, ...]
    labels: tuple[Any, ...]
    names: tuple[str | None, ...]
    subtree_ends: tuple[int, ...]
    """The descendants of n are `range(n + 1, subtree_ends[n])`."""

    def __init__(
        self,
        parents: Iterable[SupportsIndex],
        labels: Iterable[Any] | None = None,
        names: Iterable[str | None] | None = None,
    ) -> None:
        checked = _integers(parents)
        self._set(
            parents=checked,
            subtree_ends=_subtree_ends(checked),
            labels=_one_a_branch("labels", labels, len(checked)),
            names=_one_a_branch("names", names, len(checked)),
        )

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        """Each node's children, in order."""
        children: list[list[int]] = [[] for _ in self.parents]
        for n, parent in enumerate(self.parents[1:], 1):
            children[parent].append(n)
        return tuple(map(tuple, children))

    @cached_property
    def leaves(self) -> tuple[int, ...]:
        """The nodes without children."""
        return tuple(n for n, end in enumerate(self.subtree_ends) if end == n + 1)

    def __len__(self) -> int:
        return len(self.parents)

    def _arguments(self) -> tuple[Any, ...]:
        return self.parents, self.labels, self.names

    def __repr__(self) -> str:
        short = reprlib.Repr(maxlist=16)
        parts = [short.repr(list(self.parents))]
        for field, values in (("labels", self.labels), ("names", self.names)):
            if any(value is not None for value in values):
                parts.append(f"{field}={short.repr(list(values))}")
        return f"Tree({', '.join(parts)})"


def describe_branch(tree: Tree, n: int) -> str:
    """Name branch n for a message."""
    name = tree.names[n]
    if name is None:
        return f"branch {n}"
    return f"branch {n} ({name if isinstance(name, str) and len(name) < 100 else brief(name)})"


def _integers(parents: Iterable[SupportsIndex]) -> tuple[int, ...]:
    try:
        given = list(parents)
    except TypeError:
        raise TreeError("parents must be a sequence of integers, one a branch") from None
    checked = []
    for n, parent in enumerate(given):
        try:
            checked.append(operator.index(parent))
        except TypeError:
            raise TreeError(f"branch {n}: parent {brief(parent)} is not an integer", n) from None
    return tuple(checked)


def _subtree_ends(parents: tuple[int, ...]) -> tuple[int, ...]:
    if not parents or parents[0] != -1:
        raise TreeError("branch 0 must be the root, with parent -1", 0)
    ends = [len(parents)] * len(parents)
    lineage = [0]
    for n, parent in enumerate(parents[1:], 1):
        while lineage and lineage[-1] != parent:
            ends[lineage.pop()] = n
        if not lineage:
            raise TreeError(
                f"branch {n}: parents are not in preorder: "
                f"its parent {brief(parent)} must be branch {n - 1} or an ancestor of it",
                n,
            )
        lineage.append(n)
    return tuple(ends)


def _one_a_branch(what: str, values: Iterable[Any] | None, branches: int) -> tuple[Any, ...]:
    if values is None:
        return (None,) * branches
    try:
        given = tuple(values)
    except TypeError:
        raise TreeError(f"{what} must be a sequence, one a branch") from None
    if len(given) != branches:
        raise TreeError(f"{len(given)} {what} for {branches} branches: give one a branch")
    return given
