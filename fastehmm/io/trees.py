"""Newick and Nexus trees.

DendroPy splits the text into words, quoted names and comments. The nodes are assembled here
because its tree builder recurses, and reads the leaf `chr2:10:0.25` as `chr2` without complaint.
"""

import io
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..ehmm.tree import Tree
from ..errors import TreeError, brief
from .text import FilePath, describe_path, read_text

_NEXUS_HEADER = re.compile(r"\s*#nexus", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)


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
    try:
        trees = _nexus_trees(text) if _NEXUS_HEADER.match(text) else _newick_trees(text)
        first, second = next(trees, None), next(trees, None)
        if second is not None:
            raise _several_trees(second[0][0])
        if first is not None:
            return _assemble(*first)
    except TreeError as error:
        raise TreeError(f"{source}, {error}", error.branch) from None
    raise TreeError(f"{source} holds no tree")


class _Token(NamedTuple):
    text: str
    mark: str
    """The text of a punctuation mark; empty for a word."""
    line: int
    column: int

    def error(self, cause: str, branch: int | None = None) -> TreeError:
        # After the first line, DendroPy counts the line end as a column.
        column = self.column - (self.line > 1)
        return TreeError(f"line {self.line}, column {column}: {cause}", branch)


_UnparsedTree = tuple[list[_Token], dict[str, str]]
"""A tree's tokens, and the names that its leaf labels stand for."""


def _tokens(text: str, marks: str) -> Iterator[_Token]:
    from dendropy.dataio.nexusprocessing import NexusTokenizer

    reader = NexusTokenizer(io.StringIO(text, newline=None), preserve_unquoted_underscores=True)
    reader.captured_delimiters = delimiters = set(marks)
    reader.quote_chars = set("'\"")
    reader.capture_comments = False
    try:
        for word in reader:
            mark = word if word in delimiters and not reader.is_token_quoted else ""
            yield _Token(word, mark, reader.token_line_num, reader.token_column_num)
        return
    except reader.UnterminatedQuoteError:
        cause = "the tree ends inside the quotation that opens here"
    except RecursionError:
        cause = "too many comments in a row"
    raise _Token("", "", reader.token_line_num, reader.token_column_num).error(cause)


def _statements(tokens: Iterator[_Token]) -> Iterator[list[_Token]]:
    statement: list[_Token] = []
    for token in tokens:
        if token.mark != ";":
            statement.append(token)
        elif statement:
            yield statement
            statement = []
    if statement:
        yield statement


def _newick_trees(text: str) -> Iterator[_UnparsedTree]:
    for count, statement in enumerate(_statements(_tokens(text, "(),:;"))):
        first = statement[0]
        is_lone_leaf = count == 0 and [token.mark for token in statement] in ([""], ["", ":", ""])
        if first.mark != "(" and not is_lone_leaf:
            raise first.error(
                f"found {brief(first.text)} outside a Newick tree, which starts with '('"
            )
        yield statement, {}


def _nexus_trees(text: str) -> Iterator[_UnparsedTree]:
    names: dict[str, str] = {}
    for command, *rest in _statements(_tokens(text, "(),:;=")):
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
            yield rest[start:], names


def _translation(tokens: list[_Token]) -> dict[str, str]:
    for n, token in enumerate(tokens):
        if token.mark != ("," if n % 3 == 2 else ""):
            raise token.error(f"unexpected {brief(token.text)} in the tree's translate table")
    names = {}
    for key, name in zip(tokens[::3], tokens[1::3], strict=False):
        if key.text in names:
            raise key.error(f"{brief(key.text)} appears twice in the tree's translate table")
        names[key.text] = name.text
    return names


def _assemble(tokens: list[_Token], translation: dict[str, str]) -> Tree:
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


def _length(from_colon: list[_Token], node: int, name: str | None) -> float:
    if len(from_colon) == 1:
        raise _cut_short(from_colon[0])
    colon, value, *following = from_colon
    if following and following[0].mark == ":":
        whole = f"{name or ''}:{value.text}"
        raise colon.error(f"two colons on one branch; if {brief(whole)} is a name, quote it", node)
    # The root's length is dropped, so it need not be finite.
    if _NUMBER.fullmatch(value.text) and (node == 0 or math.isfinite(float(value.text))):
        return float(value.text)
    owner = "" if name is None else f" of {brief(name)}"
    raise value.error(f"the branch length{owner} is {brief(value.text)}, not a finite number", node)


def _misplaced(token: _Token, previous: _Token, node: int) -> TreeError:
    if token.mark == "(" and node == 0:
        return _several_trees(token)
    if token.mark in (",", ")"):
        return token.error(f"{brief(token.text)} lies outside the tree's parentheses")
    return token.error(
        f"unexpected {brief(token.text)} after {brief(previous.text)} in the tree; "
        "add the missing comma, or quote a name that holds spaces or punctuation",
        node,
    )


def _cut_short(last: _Token) -> TreeError:
    return last.error(f"the tree is cut short after {brief(last.text)}, or lacks a ')'")


def _several_trees(start: _Token) -> TreeError:
    return start.error("a second tree starts here; of several trees, pass only the one to use")
