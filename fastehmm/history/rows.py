"""A history as text: a gapped row for every node, each under a name of its own."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from ..ehmm import Tree
from ..errors import InputError
from ..models.alphabets import PROTEIN
from ..models.codons import Codons
from ._cells import Cells
from .spelling import GAP as GAP, MISSING as MISSING, Spelling, Tokens

type Row = str | Any
"""Text or, if tokens would run together, a list of them."""

_SUPPORT = re.compile(r"[\d.]+(e[+-]?\d+)?%?(/[\d.]+(e[+-]?\d+)?%?)*", re.IGNORECASE)


class Rows(Mapping[str, Row]):
    """Rows by name, in preorder. Each is spelt out from `cells` when it is asked for."""

    def __init__(self, tree: Tree, cells: Cells, spelling: Spelling | None = None) -> None:
        """Without a `spelling`, the letters are their own text."""
        self.tree, self.cells, self.width = tree, cells, cells.width
        self.names = tuple(map(str, tree.names))
        self.spelling = spelling or Spelling.of(PROTEIN)

    @cached_property
    def nodes(self) -> dict[str, int]:
        """Each name's index in the tree."""
        return {name: n for n, name in enumerate(self.names)}

    def leaves(self) -> dict[str, Row]:
        return {self.names[n]: self[self.names[n]] for n in self.tree.leaves}

    def translated(self) -> Rows:
        """Codons as amino acids, column for column. A final stop is a star."""
        if not isinstance(self.spelling.alphabet, Codons):
            raise InputError("only codons can be translated")
        starts, columns, letters = self.cells.starts, self.cells.columns, self.cells.letters
        cells = Cells(starts, columns, self.spelling.translation[letters], self.width)
        return Rows(self.tree, cells, Spelling.of(PROTEIN))

    def text(self, n: int) -> str:
        """Node n's row, as FASTA has it."""
        if self.spelling.is_plain:
            return self.cells.spelt(n).decode("ascii")
        return self.spelling.separator.join(self._gapped(n))

    def between(self, n: int, start: int, stop: int) -> str:
        """Node n's residues in these columns."""
        if self.spelling.is_plain:
            return self.cells.between(n, start, stop).translate(None, b"-?").decode("ascii")
        columns, letters = self.cells.row(n)
        is_wanted = (start <= columns) & (columns < stop) & (letters != GAP) & (letters != MISSING)
        text = self.spelling.separator.join(self._tokens(n)[is_wanted].tolist())
        return text if self.spelling.separator else text.replace("-", "")

    def _tokens(self, n: int) -> Tokens:
        """Of its cells. Until `align` has placed a gene's final stop, that has no cell."""
        letters = self.cells.row(n)[1]
        tokens = self.spelling.tokens[letters]
        if (written := self.spelling.written.get(self.names[n])) is not None:
            given = np.flatnonzero((letters != GAP) & (letters != MISSING))
            tokens = tokens.astype(np.result_type(tokens, written))
            tokens[given] = written[: len(given)]
        return tokens

    def _gapped(self, n: int) -> list[str]:
        tokens = self._tokens(n)
        row = np.full(self.width, self.spelling.tokens[GAP], tokens.dtype)
        row[self.cells.row(n)[0]] = tokens
        return list(row.tolist())

    def __getitem__(self, name: str) -> Row:
        n = self.nodes[name]
        return self._gapped(n) if self.spelling.separator else self.text(n)

    def __contains__(self, name: object) -> bool:
        return name in self.nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __str__(self) -> str:
        width = max(map(len, self.names))
        return "\n".join(f"{name:{width}}  {self.text(n)}" for n, name in enumerate(self.names))

    def __repr__(self) -> str:
        return f"<Rows of {len(self):,} nodes and {self.width:,} columns>"


def with_unique_names(tree: Tree, observed: Container[int] = ()) -> Tree:
    """Name each node that has no name, or a support value, or a label that another has too.

    >>> with_unique_names(Tree([-1, 0, 1, 1, 0], names=[None, "0.9", "a", "b", "node1"])).names
    ('node_1', 'node_2', 'a', 'b', 'node1')
    """
    uses = Counter(tree.names)
    inner = [n for n, children in enumerate(tree.children) if children and n not in observed]
    numbers = {name for n in inner if (name := tree.names[n]) and _SUPPORT.fullmatch(name)}
    # Distinct whole numbers may well be node numbers.
    supports = numbers if any(uses[s] > 1 or not s.isdigit() for s in numbers) else set()

    def is_name(label: str | None) -> bool:
        fits_a_header = bool(label) and str(label).strip().splitlines() == [label]
        return fits_a_header and uses[label] == 1 and label not in supports

    unnamed = {n for n in inner if not is_name(tree.names[n])}
    unnamed |= {n for n, name in enumerate(tree.names) if not name}
    for prefix in ("node" + "_" * length for length in count()):
        fresh = {n: f"{prefix}{number}" for number, n in enumerate(sorted(unnamed), 1)}
        if uses.keys().isdisjoint(fresh.values()):
            break
    names = (fresh.get(n, name) for n, name in enumerate(tree.names))
    return Tree(tree.parents, tree.labels, names)
