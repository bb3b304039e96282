"""An alignment on a tree, as the arrays that the kernels read."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property, lru_cache

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Floats, Integers, read_only
from ..errors import InputError, ModelError
from ..models.alphabets import Alphabet
from ..models.lengths import branch_lengths, with_lengths
from ..system.limits import require_memory
from . import _cells
from .rows import GAP, MISSING, with_unique_names

ABSENT, PRESENT, OPEN = 0, 1, 2  # as in _cells.pxd
STAR = ord("*")
MOST_SYMBOLS = 64
FIRST_GUESS = 0.1  # at a length that is missing, and is to be fitted


class Observed:
    """`letters` and `status` are nodes x columns. A node without a row has `?` throughout.

    `top` is where each column's residues meet, or -1 if it has none. Only the `core` columns
    count in the indel model. `missing` is 2 x nodes: at each end, the columns whose gaps are `?`.
    """

    def __init__(self, tree: Tree, alphabet: Alphabet, letters: Bytes, status: Bytes) -> None:
        self.tree, self.alphabet, self.letters, self.status = tree, alphabet, letters, status
        self.parents: Integers = np.array(tree.parents, np.intp)
        self.ends: Integers = np.array(tree.subtree_ends, np.intp)
        self.lengths: Floats = np.array(branch_lengths(tree, missing=FIRST_GUESS))
        self.core = slice(0, status.shape[1])
        self.missing: Integers = np.zeros((2, len(tree)), np.intp)
        self.top, broken = _cells.connect(self.parents, status)
        if broken:
            raise InputError(
                f"column {broken[1] + 1}: {self.name(broken[0])!r} has a gap, but lies between "
                "nodes that have a residue, and a residue is gained only once; "
                "split the column, or leave out the ancestors' rows"
            )

    @classmethod
    def from_rows(cls, tree: Tree, alphabet: Alphabet, rows: Mapping[int, str]) -> Observed:
        """`rows` are checked already, as `read_family` does."""
        shape = cls.checked_shape(len(tree), len(next(iter(rows.values()))))
        check_alphabet(alphabet)
        letters, status = np.full(shape, MISSING, np.uint8), np.full(shape, OPEN, np.uint8)
        meanings = bytearray([PRESENT]) * 256
        meanings[GAP], meanings[MISSING] = ABSENT, OPEN
        for n, row in rows.items():
            # A star is a stop, unless an ancestor's row holds nothing else.
            meanings[STAR] = "*" in alphabet or bool(tree.children[n] and not row.strip("*-?"))
            text = row.encode("ascii", "replace")
            letters[n] = np.frombuffer(text, np.uint8)
            status[n] = np.frombuffer(text.translate(meanings), np.uint8)
        return cls(tree, alphabet, letters, status)

    @staticmethod
    def checked_shape(nodes: int, columns: int) -> tuple[int, int]:
        work = f"An alignment of {nodes:,} nodes and {columns:,} columns"
        require_memory(6 * nodes * columns, work, "Split it by columns or by clades")
        return nodes, columns

    def leave_out(self, missing: Integers, flanks: tuple[int, int]) -> None:
        """Before any other use. In a flank, only the nodes between residues have one."""
        width = self.status.shape[1]
        self.missing, self.core = missing, slice(flanks[0], width - flanks[1])
        is_used = self.top >= 0
        for n in np.flatnonzero(missing.any(axis=0)):
            for end in slice(missing[0, n]), slice(width - missing[1, n], width):
                cells = self.status[n, end]
                cells[(cells == ABSENT) & is_used[end]] = OPEN
        for flank in self.flanks_of(self.status):
            flank &= PRESENT

    def flanks_of(self, cells: Bytes) -> tuple[Bytes, Bytes]:
        return cells[:, : self.core.start], cells[:, self.core.stop :]

    def with_lengths(self, lengths: Floats) -> Observed:
        changed = copy(self)
        changed.lengths = np.array([0.0, *lengths[1:]])
        changed.tree = with_lengths(self.tree, lengths)
        return changed

    def thinned(self, residues: float) -> Observed:
        """Evenly spaced columns of the core, with about so many of the leaves' residues."""
        step = max(int(self.mean_length * len(self.tree.leaves) / residues), 1)
        if step == 1 and self.core == slice(0, self.status.shape[1]):
            return self
        step += step % 3 == 0  # or all would have one position in their codons
        columns = slice(self.core.start, self.core.stop, step)
        letters, status = (each[:, columns].copy() for each in (self.letters, self.status))
        return Observed(self.tree, self.alphabet, letters, status).with_lengths(self.lengths)

    def name(self, n: int) -> str | None:
        return with_unique_names(self.tree).names[n]

    @cached_property
    def incomplete_leaves(self) -> list[int]:
        """Those with missing cells, other than a lone root."""
        return [n for n in self.tree.leaves if n and OPEN in self.status[n].tobytes()]

    @cached_property
    def open_cells(self) -> int:
        return sum(int(np.count_nonzero(row & OPEN)) for row in self.status)

    @cached_property
    def mean_length(self) -> float:
        """Of the leaves."""
        leaves = self.tree.leaves
        return sum(int(np.count_nonzero(self.status[n] == PRESENT)) for n in leaves) / len(leaves)


def check_alphabet(alphabet: Alphabet) -> None:
    plain = all(len(code) == 1 and code.isascii() and code not in "-?" for code in alphabet.codes)
    if not plain or len(alphabet) > MOST_SYMBOLS:
        raise ModelError(
            f"whole families need an alphabet of at most {MOST_SYMBOLS} symbols, "
            "each one ASCII character other than - and ?"
        )


@lru_cache(8)
def profile_table(alphabet: Alphabet) -> Floats:
    """The symbols that each byte allows. One that is no residue allows all."""
    table = np.ones((256, len(alphabet)))
    letters = [chr(byte) for byte in range(128) if chr(byte) in alphabet]
    table[list(map(ord, letters))] = alphabet.profiles[alphabet.encode(letters)]
    return read_only(table)
