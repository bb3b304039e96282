"""Trees as text."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from ..ehmm.tree import Tree

_BARE_NAME = re.compile(r"""[^\s()\[\]{}:;,='"\\#]+""")


def newick(tree: Tree, former_names: Sequence[str | None] = ()) -> str:
    """Write a tree whose labels are lengths, so that its names and lengths read back unchanged.

    A node's former name, if it was another, is kept in a comment, percent-encoded.

    >>> newick(Tree([-1, 0], [None, 1], ["node1", "a"]), ["95 [ML]", "a"])
    '(a:1.0)node1[&label=95%20%5BML%5D];'
    >>> newick(Tree([-1, 0, 0], [None, 0.1, 2], [None, "a_b", "c d"]))
    "(a_b:0.1,'c d':2.0);"
    """
    former_names = former_names or tree.names
    parts = []
    for n, end in enumerate(tree.subtree_ends):
        if n and tree.parents[n] != n - 1:
            parts.append(",")
        if end > n + 1:
            parts.append("(")
            continue
        parts.append(_name_and_length(tree, n, former_names[n]))
        ancestor = tree.parents[n]
        while ancestor >= 0 and tree.subtree_ends[ancestor] == end:
            parts.append(")" + _name_and_length(tree, ancestor, former_names[ancestor]))
            ancestor = tree.parents[ancestor]
    return "".join(parts) + ";"


def _name_and_length(tree: Tree, n: int, former_name: str | None) -> str:
    name, length = tree.names[n], tree.labels[n]
    comment = f"[&label={quote(former_name)}]" if former_name and former_name != name else ""
    if name is not None and not _BARE_NAME.fullmatch(name):
        name = "'" + name.replace("'", "''") + "'"
    return (name or "") + comment + ("" if length is None else f":{float(length)!r}")
