"""Newick and Nexus trees.

DendroPy splits the text into words, quoted names and comments. The nodes are assembled here
because its tree builder recurses, and reads the leaf `chr2:10:0.25` as `chr2` without complaint.
"""

import math
import re
from collections.abc import Iterable, Iterator, Set
from itertools import islice, takewhile

from ..ehmm.tree import Tree
from ..errors import TreeError, brief
from .formats import SEQUENCE_FORMATS, Format, format_of
from .text import FilePath, describe_path, read_text
from .tokens import Token, statements

# PAML's marks for a branch, a clade and an age, as in `#1`, and HyPhy's tags, as in `{Test}`.
_MARKS = r"(?:[#$@] ?\d[\d.]*|\{[^{}]*\}| )+"
_MARK_SIGNS = frozenset("#$@{")
_MOST_WORDS = 8  # in one branch's marks
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)


def read_tree(path: FilePath) -> Tree:
    """Read the one tree of a Newick or Nexus file."""
    return parse_tree(read_text(path), describe_path(path))


def parse_tree(text: str, source: str = "tree") -> Tree:
    """Parse one Newick or Nexus tree, as written. `source` names the text in messages.

    >>> parse_tree("(a:0.1,'b c')top:5;")
    Tree([-1, 0, 0], labels=[None, 0.1, None], names=['top', 'a', 'b c'])
    """
    if not isinstance(text, str):
        raise TreeError(f"{source} must be Newick or Nexus text, not {brief(text)}")
    found, start = format_of(text)
    if found in SEQUENCE_FORMATS:
        raise TreeError(
            f"{source} holds {found.value} sequences, not a tree; are the arguments swapped?"
        )
    if found not in (Format.NEWICK, Format.NEXUS, None):
        raise TreeError(f"{source} is {found.value}, which is not read; give the tree as Newick")
    if found is not None:  # Comment lines go, and places in messages stay right.
        text = re.sub(r".", " ", text[:start]) + text[start:]
    try:
        trees = _nexus_trees(text) if found is Format.NEXUS else _newick_trees(text)
        first, second = next(trees, None), next(trees, None)
        if second is not None:
            raise _several_trees(second[0][0])
        if first is not None:
            return _assemble(*first)
    except TreeError as error:
        raise TreeError(f"{source}, {error}", error.branch) from None
    has_matrix = found is Format.NEXUS and bool(re.search(r"(?i)\bmatrix\b", text))
    hint = ", only a matrix; are the arguments swapped?" * has_matrix
    raise TreeError(f"{source} holds no tree{hint}")


def without_marks(tree: Tree, names: Iterable[str]) -> Tree:
    """Drop PAML's and HyPhy's marks from the nodes' names, but for a record's `names`.

    Only the sequences can tell `wren#1`, a marked branch, from `lane_5#12`, a name.

    >>> without_marks(parse_tree("(a{Test},b#2)#1;"), {"a", "b#2"}).names
    (None, 'a', 'b#2')
    """
    if _MARK_SIGNS.isdisjoint("".join(filter(None, tree.names))):
        return tree
    kept = {name.replace(" ", "_") for name in names}
    plain = [name and (_unmarked(name, kept) or None) for name in tree.names]
    leaves = [plain[leaf] for leaf in tree.leaves]
    if tuple(plain) == tree.names or len(set(leaves)) < len(leaves):
        return tree
    return Tree(tree.parents, tree.labels, plain)


_UnparsedTree = tuple[list[Token], dict[str, str]]
"""A tree's tokens, and the names that its leaf labels stand for."""


def _newick_trees(text: str) -> Iterator[_UnparsedTree]:
    for count, statement in enumerate(statements(text, "(),:;")):
        # PAML's and PHYLIP's files start by counting their trees, perhaps after their leaves.
        counts = list(takewhile(lambda token: token.text.isdigit(), statement[:2]))
        if counts and not count and [each.mark for each in statement[len(counts) :][:1]] == ["("]:
            yield statement[len(counts) :], {}
            if counts[-1].text == "1":
                return  # Notes may follow.
            continue
        first = statement[0]
        is_lone_leaf = count == 0 and [token.mark for token in statement] in ([""], ["", ":", ""])
        if first.mark != "(" and not is_lone_leaf:
            raise first.error(
                f"found {brief(first.text)} outside a Newick tree, which starts with '('"
            )
        yield statement, {}


def _nexus_trees(text: str) -> Iterator[_UnparsedTree]:
    names: dict[str, str] = {}
    last: tuple[list[str], _UnparsedTree] | None = None
    for command, *rest in statements(text, "(),:;="):
        keyword = command.text.lower()
        if keyword == "taxlabels":
            # A leaf may be given by its taxon's number, unless that is some taxon's name.
            names = {str(number): token.text for number, token in enumerate(rest, 1)}
            names |= {token.text: token.text for token in rest}
        elif keyword == "translate":
            names = names | _translation(rest)
        elif keyword in ("tree", "utree"):
            start = next((n for n, token in enumerate(rest, 1) if token.mark == "="), len(rest))
            if start == len(rest):
                raise command.error("expected 'tree NAME = (...);'")
            title, tree = [token.text for token in rest[:start]], (rest[start:], names)
            # MrBayes writes its consensus twice under one name: with supports, then without.
            if last is None or last[0] != title or _shape(last[1]) != _shape(tree):
                yield tree
            last = title, tree


def _shape(unparsed: _UnparsedTree) -> object:
    tree = _assemble(*unparsed)
    return tree.parents, tree.labels, [tree.names[leaf] for leaf in tree.leaves]


def _translation(tokens: list[Token]) -> dict[str, str]:
    for n, token in enumerate(tokens):
        if token.mark != ("," if n % 3 == 2 else ""):
            raise token.error(f"unexpected {brief(token.text)} in the tree's translate table")
    names = {}
    for key, name in zip(tokens[::3], tokens[1::3], strict=False):
        if key.text in names:
            raise key.error(f"{brief(key.text)} appears twice in the tree's translate table")
        names[key.text] = name.text
    return names


def _assemble(tokens: list[Token], translation: dict[str, str]) -> Tree:
    parents = [-1]
    names: dict[int, str] = {}
    lengths: dict[int, float] = {}
    leaf_names = set()
    node = 0
    position = 0
    while position < len(tokens):
        token = tokens[position]
        is_leaf = node == len(parents) - 1
        is_blank = node not in names and node not in lengths
        if token.mark == "(" and is_leaf and is_blank:
            parents.append(node)
            node += 1
        elif token.mark == "," and node:
            parents.append(parents[node])
            node = len(parents) - 1
        elif token.mark == ")" and node:
            node = parents[node]
        elif token.mark == ":":
            lengths[node] = _length(tokens[position : position + 3], node, names.get(node))
            position += 1
        elif not token.mark and (words := _mark_words(tokens, position, is_blank)):
            position += words - 1
        elif token.mark or not is_blank:
            raise _misplaced(token, tokens[position - 1], node)
        elif is_leaf:
            names[node] = translation.get(token.text, token.text)
            if names[node] in leaf_names:
                raise token.error(f"two leaves of the tree are named {brief(names[node])}", node)
            leaf_names.add(names[node])
        else:
            names[node] = token.text
        position += 1
    if node:
        raise _cut_short(tokens[-1])
    lengths.pop(0, None)
    nodes = range(len(parents))
    return Tree(parents, map(lengths.get, nodes), map(names.get, nodes))


def _mark_words(tokens: list[Token], position: int, may_be_name: bool) -> int:
    """How many words from here make a branch's mark. One that could be a name stays as one."""
    if tokens[position].text[:1] not in _MARK_SIGNS:
        return 0
    words = [token.text for token in takewhile(_is_word, tokens[position : position + _MOST_WORDS])]
    sizes = range(1 + may_be_name, len(words) + 1)
    return next((n for n in sizes if re.fullmatch(_MARKS, " ".join(words[:n]))), 0)


def _is_word(token: Token) -> bool:
    return not token.mark


def _unmarked(word: str, names: Set[str] = frozenset()) -> str:
    """The word without the marks at its end, or with as many as one of `names` has."""
    starts = islice((at for at, sign in enumerate(word) if sign in _MARK_SIGNS), _MOST_WORDS)
    stems = [word[:at] for at in starts if re.fullmatch(_MARKS, word[at:])] + [word]
    return next((stem for stem in stems[::-1] if stem.replace(" ", "_") in names), stems[0])


def _length(from_colon: list[Token], node: int, name: str | None) -> float:
    if len(from_colon) == 1:
        raise _cut_short(from_colon[0])
    colon, value, *following = from_colon
    if following and following[0].mark == ":":
        whole = f"{name or ''}:{value.text}"
        raise colon.error(f"two colons on one branch; if {brief(whole)} is a name, quote it", node)
    # The root's length is dropped, so it need not be finite.
    number = _NUMBER.fullmatch(value.text) or _NUMBER.fullmatch(_unmarked(value.text))
    if number and (node == 0 or math.isfinite(float(number[0]))):
        return float(number[0])
    owner = "" if name is None else f" of {brief(name)}"
    raise value.error(f"the branch length{owner} is {brief(value.text)}, not a finite number", node)


def _misplaced(token: Token, previous: Token, node: int) -> TreeError:
    if token.mark == "(" and node == 0:
        return _several_trees(token)
    if token.mark in (",", ")"):
        return token.error(f"{brief(token.text)} lies outside the tree's parentheses")
    return token.error(
        f"unexpected {brief(token.text)} after {brief(previous.text)} in the tree; "
        "add the missing comma, or quote a name that holds spaces or punctuation",
        node,
    )


def _cut_short(last: Token) -> TreeError:
    return last.error(f"the tree is cut short after {brief(last.text)}, or lacks a ')'")


def _several_trees(start: Token) -> TreeError:
    return start.error("a second tree starts here; of several trees, pass only the one to use")
