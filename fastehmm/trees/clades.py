"""Leaves that a user names, and the node where they meet."""

from collections.abc import Collection, Iterable, Sequence

from ..ehmm import Tree
from ..errors import InputError, brief

type Names = str | Iterable[str]
"""Leaves' names: a list of them, or joined by commas."""


def checked_names(names: Names | None, what: str) -> tuple[str, ...]:
    if names is None:
        return ()
    each = (names,) if isinstance(names, str) or not isinstance(names, Iterable) else tuple(names)
    if not all(isinstance(name, str) and name for name in each):
        raise InputError(f"{what} takes leaves' names, not {brief(names)}")
    return each


def leaves_named(
    tree: Tree, names: Sequence[str], what: str, *, skips_absent: bool = False
) -> set[int]:
    """A name is split at its commas unless a leaf has all of it. `_` may stand for a space.

    >>> leaves_named(Tree([-1, 0, 0, 0], names=[None, "a b", "c,d", "e"]), ["a_b,e", "c,d"], "")
    {1, 2, 3}
    """
    exact = {name: n for n in tree.leaves if (name := tree.names[n])}
    loose = {name.replace(" ", "_"): n for name, n in exact.items()}

    def leaf(name: str) -> int | None:
        return exact.get(name, loose.get(name.strip().replace(" ", "_")))

    each = [part for name in names for part in (name.split(",") if leaf(name) is None else [name])]
    found = {n for n in map(leaf, each) if n is not None}
    absent = [name for name in each if leaf(name) is None]
    if absent and not (skips_absent and found):
        raise InputError(f"{what}: no leaf is named {brief(absent[0])}{hint(absent[0], exact)}")
    return found


def hint(name: str, known: Collection[str]) -> str:
    """The end of a message about a name that is not `known`."""
    from difflib import get_close_matches

    longer = [each for each in known if name and name.casefold() in each.casefold()]
    close = get_close_matches(name, longer, 1, 0) or get_close_matches(name, known, 1, 0.7)
    return f"; did you mean {brief(close[0])}?" if close else ""


def common_ancestor(tree: Tree, nodes: Collection[int]) -> int:
    """
    >>> common_ancestor(Tree([-1, 0, 1, 1, 0]), [2, 3])
    1
    """
    n, last = min(nodes), max(nodes)
    while tree.subtree_ends[n] <= last:
        n = tree.parents[n]
    return n


def counts_below(tree: Tree, nodes: Collection[int]) -> list[int]:
    """How many of `nodes` each node's subtree holds."""
    counts = [0] * len(tree)
    for n in nodes:
        counts[n] = 1
    for n in range(len(tree) - 1, 0, -1):
        counts[tree.parents[n]] += counts[n]
    return counts
