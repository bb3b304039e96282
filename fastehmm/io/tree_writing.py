"""Trees as text."""

import re
from collections.abc import Sequence

from ..ehmm.tree import Tree

_BARE_NAME = re.compile(r"""[^\s()\[\]{}:;,='"\\#]+""")
_STRICT_MARKS = frozenset("_/*`+-<>")  # a space in Newick, and punctuation in Nexus


def newick(tree: Tree, *, strict: bool = False, comments: Sequence[str] = ()) -> str:
    """Write a tree whose labels are lengths, so that its names and lengths read back unchanged.

    DendroPy and scikit-bio read a bare `_` as a space, and IQ-TREE reads quotes as part of a name.
    `strict` quotes for the former. `comments`, one a node, are written as they are.

    >>> tree = Tree([-1, 0, 0], [None, 0.1, 2], [None, "a_b", "c d"])
    >>> newick(tree), newick(tree, strict=True)
    ("(a_b:0.1,'c d':2.0);", "('a_b':0.1,'c d':2.0);")
    """

    def node(n: int) -> str:
        name, length = tree.names[n], tree.labels[n]
        text = "" if name is None else quoted(name, strict)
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


def quoted(name: str, strict: bool = True) -> str:
    """If it needs to be."""
    is_bare = _BARE_NAME.fullmatch(name) and not (strict and _STRICT_MARKS.intersection(name))
    return name if is_bare else "'" + name.replace("'", "''") + "'"
