"""A rooted tree in preorder."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsIndex

from .errors import TreeError


@dataclass(frozen=True, init=False)
class Tree:
    """Branches in preorder. Branch n leads to node n, the erratum's node n + 2."""

    parents: tuple[int, ...]
    labels: tuple[Any, ...]
    names: tuple[str | None, ...]

    def __init__(
        self,
        parents: Iterable[SupportsIndex],
        labels: Iterable[Any] | None = None,
        names: Iterable[str | None] | None = None,
    ) -> None:
        object.__setattr__(self, "parents", in_preorder(parents))
        for what, values in (("labels", labels), ("names", names)):
            given = (None,) * len(self) if values is None else values
            if not isinstance(given, Iterable) or len(given := tuple(given)) != len(self):
                raise TreeError(f"{what} must be a sequence, one a branch")
            object.__setattr__(self, what, given)

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        children: list[list[int]] = [[] for _ in self.parents]
        for n in range(1, len(self)):
            children[self.parents[n]].append(n)
        return tuple(map(tuple, children))

    @cached_property
    def leaves(self) -> tuple[int, ...]:
        return tuple(n for n in range(len(self)) if not self.children[n])

    @cached_property
    def subtree_ends(self) -> tuple[int, ...]:
        """In preorder, the descendants D(n) are `range(n + 1, subtree_ends[n])`."""
        ends = [n + 1 for n in range(len(self))]
        for n in reversed(range(1, len(self))):
            ends[self.parents[n]] = max(ends[self.parents[n]], ends[n])
        return tuple(ends)


def in_preorder(parents: Iterable[SupportsIndex]) -> tuple[int, ...]:
    try:
        given = list(parents)
    except TypeError:
        raise TreeError("parents must be a sequence of integers, one a branch") from None
    checked = []
    for n, parent in enumerate(given):
        try:
            checked.append(operator.index(parent))
        except TypeError:
            raise TreeError(f"branch {n}: parent {parent!r} is not an integer", n) from None
    if checked[:1] != [-1]:
        raise TreeError("branch 0 must be the root, with parent -1", 0)
    for n in range(1, len(checked)):
        ancestor = n - 1
        while ancestor not in (checked[n], -1):
            ancestor = checked[ancestor]
        if ancestor == -1:
            raise TreeError(
                f"branch {n}: parents are not in preorder: "
                f"its parent {checked[n]} must be branch {n - 1} or an ancestor of it",
                n,
            )
    return tuple(checked)
