"""Histories drawn from a model, one branch at a time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes, Integers
from ..errors import ModelError, check_counts
from ..inference._order import column_order
from ..models.indels import IndelModel, checked_transducer
from ..models.lengths import branch_lengths, locate_branch
from ..models.parameters import Parameters
from ..models.substitution import SubstitutionModel
from ..system.limits import format_count, memory_limit, require_memory
from ._cells import Cells
from ._draw import PathSampler, draw_from_rows
from .observed import BYTES_A_CELL
from .results import Simulation
from .rows import Rows, with_unique_names
from .spelling import Spelling

_MATCH, _DELETE, _INSERT = b"MDI"
_BYTES_A_STEP = 10  # its letter twice, its column, and the stack that finds the columns
_BYTES_A_COLUMN = 160  # the backward weights and the draws of the branch in hand
_WEIGHT_TOLERANCE = 1e-6


def simulate(
    tree: Tree, model: Parameters, *, seed: int = 0, length: int | None = None
) -> Simulation:
    """Draw every node's row. `length` fixes the root's length, which is otherwise drawn too.

    >>> tree = Tree([-1, 0, 0], [None, 0.1, 0.0], ["root", "a", "b"])
    >>> rows = simulate(tree, Parameters(), length=20).history
    >>> rows["b"] == rows["root"], len(rows["root"].replace("-", ""))
    (True, 20)
    """
    check_counts(seed=seed, length=0 if length is None else length)
    if length is not None:
        length = int(length)
        _require_room(
            tree, length, length * len(tree), f"a root of {format_count(length)} residues"
        )
    alphabet = model.implied_alphabet()
    model = model.completed(alphabet) if length is None else model.completed(alphabet, length)
    indel, substitution = model.indel_model(alphabet), model.substitution_model(alphabet)
    spelling, lengths = Spelling.of(alphabet, model.is_rna), branch_lengths(tree)
    letters = np.frombuffer(spelling.letters_of(spelling.symbols(model.is_rna)), np.uint8)

    streams = np.random.SeedSequence(int(seed)).generate_state(3 * len(tree) + 1, np.uint64)
    unused = iter(streams.tolist())
    paths, notes = _draw_paths(tree, lengths, indel, length, unused)
    cells = _draw_letters(tree, lengths, substitution, letters, paths, unused)
    history = Rows(with_unique_names(tree), cells, spelling)
    return Simulation(history, alphabet, model, int(seed), tree.names, notes)


def _require_room(tree: Tree, columns: int, steps: int, what: str) -> None:
    require_memory(
        columns * _BYTES_A_COLUMN + steps * (_BYTES_A_STEP + BYTES_A_CELL),
        f"Simulating {len(tree):,} nodes with {what}",
        "Take a smaller tree, a shorter root or a lower insertion rate",
    )


def _draw_paths(
    tree: Tree,
    lengths: Sequence[float],
    indel: IndelModel,
    root_length: int | None,
    streams: Iterator[int],
) -> tuple[list[bytearray], list[str]]:
    """Each branch's steps, given the number of residues above it, and any notes."""
    branch = lru_cache(256)(indel.branch)
    widest = min(memory_limit() // _BYTES_A_COLUMN, 2**31)
    paths: list[bytearray] = []
    notes: list[str] = []
    residues = [0] * len(tree)
    columns = steps = 0
    for n, parent in enumerate(tree.parents):
        absorbed, stream = residues[parent] if n else 0, next(streams)
        if n == 0 and root_length is not None:
            path, log_total = bytearray(b"I") * root_length, 0.0
        else:
            try:
                transducer = branch(lengths[n]) if n else indel.root()
                path, log_total = PathSampler(checked_transducer(transducer)).draw(
                    absorbed, widest - columns, stream
                )
            except ModelError as error:
                raise ModelError(f"cannot simulate {_place(tree, n)}: {error}", n) from None
        if abs(log_total) > _WEIGHT_TOLERANCE and not notes:
            notes.append(
                f"the weights of the paths on {_place(tree, n)} do not sum to 1; on each branch, "
                "a path was drawn in proportion to its weight, given the sequence above"
            )
        paths.append(path)
        residues[n] = len(path) - path.count(_DELETE)
        columns, steps = columns + path.count(_INSERT), steps + len(path)
        _require_room(tree, columns, steps, f"at least {columns:,} columns")
    return paths, notes


def _place(tree: Tree, n: int) -> str:
    return locate_branch(tree, n) if n else "the root"


def _draw_letters(
    tree: Tree,
    lengths: Sequence[float],
    substitution: SubstitutionModel,
    spelling: Bytes,
    paths: Sequence[bytearray],
    streams: Iterator[int],
) -> Cells:
    steps = np.frombuffer(b"".join(paths), np.uint8)
    starts = np.cumsum([0, *map(len, paths)], dtype=np.intp)
    columns, width = column_order(np.array(tree.parents, np.intp), steps, starts)
    size, weights = len(spelling), substitution.weights / substitution.weights.max()
    categories = draw_from_rows(weights[None], np.zeros(width, np.intp), next(streams))
    symbol_of = np.zeros(256, np.intp)
    symbol_of[spelling] = range(size)
    equilibrium = substitution.class_frequencies

    is_residue = steps != _DELETE
    sizes = [len(path) - path.count(_DELETE) for path in paths]
    letters = np.empty(sum(sizes), np.uint8)
    cells = Cells(np.cumsum([0, *sizes]), columns[is_residue], letters, width)
    del columns, is_residue
    for n, parent in enumerate(tree.parents):
        path, (places, own) = steps[starts[n] : starts[n + 1]], cells.row(n)
        is_matched = path[path != _DELETE] == _MATCH
        above = cells.row(parent)[1][path[path != _INSERT] == _MATCH] if n else own[:0]
        changes = substitution.transition_probabilities(lengths[n]).reshape(-1, size)
        rows: Integers = categories[places[is_matched]] * size + symbol_of[above]
        own[is_matched] = spelling[draw_from_rows(changes, rows, next(streams))]
        rows = categories[places[~is_matched]]
        own[~is_matched] = spelling[draw_from_rows(equilibrium, rows, next(streams))]
    return cells
