"""Trees as text."""

import re
from collections.abc import Sequence

from ..ehmm.tree import Tree

# Newick reads a bare `_` as a space, and Nexus splits words at more marks than Newick does.
_BARE_NAME = re.compile(r"""[^\s()\[\]{}:;,='"\\#_]+""")
_NEXUS_MARKS = frozenset("/*`+-<>")


def newick(tree: Tree, comments: Sequence[str] = ()) -> str:
    """Write a tree whose labels are lengths, so that its names and lengths read back unchanged.

    `comments`, one for each node, are written as they are after the names.

    >>> newick(Tree([-1, 0, 0], [None, 0.1, 2], [None, "a", "b_c"]))
    "(a:0.1,'b_c':2.0);"
    """

    def node(n: int) -> str:
        name, length = tree.names[n], tree.labels[n]
        text = "" if name is None else quoted(name, for_nexus=bool(comments))
        return (
            text
            + (comments[n] if comments else "")
            + ("" if length is None else f":{float(length)!r}")
        )

    parts = []
    for n, end in enumerate(tree.subtree_ends):
        if n and tree.parents[n] != n - 1:
            parts.append(",")
        if end > n + 1:
            parts.append("(")
            continue
        parts.append(node(n))
        ancestor = tree.parents[n]
        while ancestor >= 0 and tree.subtree_ends[ancestor] == end:
            parts.append(")" + node(ancestor))
            ancestor = tree.parents[ancestor]
    return "".join(parts) + ";"


def quoted(name: str, for_nexus: bool = True) -> str:
    """If it needs to be."""
    is_bare = _BARE_NAME.fullmatch(name) and not (for_nexus and _NEXUS_MARKS.intersection(name))
    return name if is_bare else "'" + name.replace("'", "''") + "'"
