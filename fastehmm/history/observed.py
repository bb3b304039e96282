"""An alignment on a tree, as the cells that the kernels read."""

from copy import copy
from functools import cached_property

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Booleans, Floats, Integers
from ..ehmm.prune import prune, surviving_nodes
from ..errors import InputError
from ..models.alphabets import Alphabet
from ..models.lengths import branch_lengths, with_lengths
from ..system.limits import require_memory
from . import _lineages
from ._cells import Cells
from ._paths import Paths
from .gapped import residues_and_marks
from .lettering import TokenRows, lettered
from .rows import with_unique_names
from .spelling import MISSING, Spelling

FIRST_GUESS = 0.1  # at a length that is missing, and is to be fitted
BYTES_A_CELL = 5
_FEWEST_SAMPLED = 32  # leaves
_COPIES = 2  # of the cells, at the most
_BYTES_A_COLUMN = 100


class Observed:
    """`known` has the cells that must hold a residue: those given, and a `?` at each between them.

    `marks` are a row's characters that are no residue and no gap: a `?`, or a stop. Cells that are
    not known are gaps if the node `has_row`, and open if not, or under a `?`.

    `top` is where each column's residues meet, or -1 if it has none. Only the `core` columns
    count in the indel model. `missing` is 2 x nodes: at each end, the columns whose gaps are `?`.
    """

    def __init__(
        self,
        tree: Tree,
        spelling: Spelling,
        residues: Cells,
        has_row: Booleans,
        marks: Cells | None = None,
    ) -> None:
        self.tree, self.has_row = tree, has_row
        self.spelling, self.alphabet = spelling, spelling.alphabet
        self.width, nothing = residues.width, np.empty(0, np.uint8)
        self.marks = marks or Cells.at(nothing, nothing, nothing, residues.shape)
        if not len(tree) == residues.nodes == len(has_row) or self.marks.shape != residues.shape:
            raise ValueError("the rows do not fit the tree")
        self.parents: Integers = np.array(tree.parents, np.intp)
        self.ends: Integers = np.array(tree.subtree_ends, np.intp)
        self.is_leaf: Booleans = self.ends == np.arange(1, len(tree) + 1)
        self.lengths: Floats = np.array(branch_lengths(tree, missing=FIRST_GUESS))
        self.core = slice(0, self.width)
        self.missing: Integers = np.zeros((2, len(tree)), np.intp)
        self.top, sizes = _lineages.meetings(self.parents, residues)
        require_memory(
            _COPIES * BYTES_A_CELL * int(sizes.sum()) + _BYTES_A_COLUMN * self.width,
            f"An alignment of {sizes.sum():,} residues, with its ancestors',",
            "Split it by columns or by clades",
        )
        self.known = _lineages.connected(self.ends, residues, self.top, sizes)
        for n in np.flatnonzero(has_row & (sizes > residues.sizes)).tolist():
            self._check_unbroken(n, residues.row(n)[0])

    def _check_unbroken(self, n: int, given: Integers) -> None:
        columns, letters = self.marks.row(n)
        gaps = np.setdiff1d(self.known.row(n)[0], np.append(given, columns[letters == MISSING]))
        if len(gaps):
            raise InputError(
                f"column {gaps[0] + 1}: {self.name(n)!r} has a gap, but lies between "
                "nodes that have a residue, and a residue is gained only once; "
                "split the column, or leave out the ancestors' rows"
            )

    @classmethod
    def from_rows(cls, tree: Tree, alphabet: Alphabet, rows: TokenRows) -> Observed:
        """`rows` are checked already, as `read_family` does."""
        spelling, texts = lettered(tree, alphabet, rows, aligned=True)
        has_stops = not (spelling.is_plain and "*" in alphabet)
        return cls(tree, spelling, *residues_and_marks(tree, texts, has_stops))

    def leave_out(self, missing: Integers, flanks: tuple[int, int]) -> None:
        """In a flank, only the nodes between residues have one."""
        self.missing, self.core = missing, slice(flanks[0], self.width - flanks[1])
        for name in "open_bounds", "open_counts", "hidden_sites":
            vars(self).pop(name, None)

    def with_lengths(self, lengths: Floats) -> Observed:
        changed = copy(self)
        changed.lengths = np.array([0.0, *lengths[1:]])
        changed.tree = with_lengths(self.tree, lengths)
        return changed

    def thinned(self, residues: float) -> Observed:
        """Evenly spaced columns of the core, with about so many of the leaves' residues."""
        step = max(int(self.mean_length * len(self.tree.leaves) / residues), 1)
        if step == 1 and self.core == slice(0, self.width):
            return self
        step += step % 3 == 0  # or all would have one position in their codons
        kept = np.zeros(self.width, bool)
        kept[self.core.start : self.core.stop : step] = True
        known, marks = self.known.in_columns(kept), self.marks.in_columns(kept)
        sample = Observed(self.tree, self.spelling, known, self.has_row, marks)
        return sample.with_lengths(self.lengths)

    def sampled(self, residues: float) -> Observed:
        """As `thinned`, but evenly spaced leaves go first, so that the sites stay many."""
        leaves = self.tree.leaves
        count = max(int(residues / max(self.mean_length, 1)), _FEWEST_SAMPLED)
        if count >= len(leaves):
            return self if self.mean_length * len(leaves) < 2 * residues else self.thinned(residues)
        kept = [leaves[k] for k in np.linspace(0, len(leaves) - 1, count).round().astype(int)]
        tree, nodes = (
            prune(with_lengths(self.tree, self.lengths), kept),
            surviving_nodes(self.tree, kept),
        )
        rows = [self.known.row(n) for n in nodes]
        sample = Observed(tree, self.spelling, Cells.of(rows, self.width), self.is_leaf[nodes])
        return sample.sampled(residues)

    def name(self, n: int) -> str | None:
        return with_unique_names(self.tree).names[n]

    @cached_property
    def open_bounds(self) -> Cells:
        """By turns, the columns where each node's runs of open cells start and stop.

        A known cell, or one in a column with no residue, is not open even there.
        """
        room, core = self.width + 1, self.core
        if not (len(self.marks.letters) or self.missing.any()):  # as is usual, and quicker
            starts = np.append(0, 2 * np.cumsum(~self.has_row & (core.start < core.stop)))
            bounds = np.resize([core.start, core.stop], starts[-1])
            return Cells(starts, bounds, np.zeros(len(bounds), np.uint8), room)
        is_unknown = self.marks.letters == MISSING
        unknown, nodes = self.marks.columns[is_unknown], np.arange(len(self.tree))
        before = np.where(self.has_row, self.missing[0], self.width)
        owners = np.concatenate([self.marks.owners[is_unknown], nodes, nodes])
        runs = np.concatenate(
            [
                [unknown, unknown + 1],
                [0 * before, before],
                [self.width - self.missing[1], 0 * before + self.width],
            ],
            axis=1,
        )
        runs = runs.clip(core.start, core.stop) + owners * room
        runs = runs[:, runs[0] < runs[1]]
        starts, stops = np.sort(runs)
        # Sorted apart, they still show where no run is under way.
        is_apart = np.ones(len(starts) + 1, bool)
        is_apart[1:-1] = starts[1:] > stops[:-1]
        bounds = np.column_stack([starts[is_apart[:-1]], stops[is_apart[1:]]]).ravel()
        return Cells.at(
            *np.divmod(bounds, room), np.zeros(len(bounds), np.uint8), (len(nodes), room)
        )

    @cached_property
    def open_counts(self) -> Integers:
        """By node."""
        used_before = np.append(0, np.cumsum(self.top >= 0))
        return _lineages.open_counts(self.known, self.open_bounds, used_before)

    @property
    def open_cells(self) -> int:
        return int(self.open_counts.sum())

    @property
    def has_incomplete_leaves(self) -> bool:
        """Those with missing cells, other than a lone root."""
        return bool(self.open_counts[1:][self.is_leaf[1:]].any())

    @cached_property
    def hidden_sites(self) -> Integers:
        """By node: the residues from above that enter a clade whose cells are all open."""
        steps = Paths(self).steps(matches=False)
        return _lineages.hidden_sites(self.parents, self.ends, steps, self.open_bounds)

    @cached_property
    def mean_length(self) -> float:
        """Of the leaves."""
        return int(self.known.sizes[self.is_leaf].sum()) / len(self.tree.leaves)
