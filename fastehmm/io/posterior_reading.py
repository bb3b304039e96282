"""posteriors.tsv, read back. What does not fit the history raises a `ValueError`."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..errors import brief
from ..history._cells import Cells
from ..history.results import CellPosteriors
from ..history.rows import Rows
from ..history.spelling import GAP, Spelling
from ..system.limits import require_memory
from .table import guarded, unguarded
from .text import text_pieces

_LEADING = ["node", "column", "present", "residue"]


def saved_symbols(path: Path, spelling: Spelling) -> Sequence[str]:
    """As the header spells them."""
    header = next(csv.reader([next(_pieces(path)).partition("\n")[0]], delimiter="\t"))
    symbols = list(map(unguarded, header[len(_LEADING) :][: len(spelling.alphabet)]))
    for usual in spelling.symbols(), spelling.symbols(is_rna=True):
        if header[: len(_LEADING)] == _LEADING and symbols == list(usual):
            return usual
    raise ValueError(f"its header is not that of a table of {spelling.alphabet.name}")


def read_posteriors(
    path: Path, history: Rows, only: int | None = None, is_whole: bool = True
) -> tuple[Cells, CellPosteriors]:
    """And the history's cells, with those that the table adds. `only` is the one node to read.

    Unless the table `is_whole`, a residue with no line is certain.
    """
    size, cells = len(saved_symbols(path, history.spelling)), history.cells
    wanted = [n for n, own in enumerate(history.tree.children) if own and only in (None, n)]
    nodes = {guarded(history.names[n]): n for n in wanted}
    line = np.dtype(
        [("node", object), ("column", int), ("present", "f4"), ("gap", object), ("p", "f4", size)]
    )
    # The tables start with a row for each certain symbol, which most cells share.
    keys, places, is_gap = ([np.empty(0, kind)] for kind in (np.intp, np.int32, bool))
    presence, residues = [np.ones(size, np.float32)], [np.eye(size, dtype=np.float32)]
    rows = size
    for lines in _lines(path, None if only is None else history.names[only]):
        table = np.loadtxt(
            lines, line, None, "\t", usecols=range(len(_LEADING) + size), ndmin=1, quotechar='"'
        )
        chances, columns = table["p"], table["column"] - 1
        is_share = (chances >= 0).all(axis=1) & (abs(chances.sum(axis=1) - 1) < 0.02)
        is_share &= (table["present"] >= 0) & (table["present"] <= 1)
        for k in np.flatnonzero(~is_share | (columns < 0) | (columns >= cells.width)):
            raise ValueError(f"the line {brief(lines[k])} is out of range")
        for name in set(table["node"]) - nodes.keys():
            raise ValueError(f"no ancestor is named {brief(name)}")
        keys.append(np.array([nodes[name] for name in table["node"]]) * cells.width + columns)
        is_gap.append(np.array([not text.strip("'-") for text in table["gap"]]))
        is_own = (chances.max(axis=1) < 1) | (table["present"] < 1)
        own = np.where(is_own, rows + is_own.cumsum() - 1, chances.argmax(axis=1))
        places.append(own.astype(np.int32))
        presence.append(table["present"][is_own])
        residues.append(chances[is_own])
        rows += len(presence[-1])
        require_memory(8 * rows * size, f"Reading {path}", "Read one ancestor at a time")
    held = np.concatenate([keys[0], *(cells.row(n)[0] + np.intp(n * cells.width) for n in wanted)])
    if not is_whole:
        unlisted = np.setdiff1d(held, np.concatenate(keys), assume_unique=True)
        found = cells.letters[cells.find(*np.divmod(unlisted, max(cells.width, 1)))]
        is_symbol = (symbols := history.spelling.indices[found]) < size
        keys.append(unlisted[is_symbol])
        places.append(symbols[is_symbol].astype(np.int32))
        is_gap.append(np.zeros(len(keys[-1]), bool))
    listed, gaps = np.concatenate(keys), np.concatenate(is_gap)
    letters = np.full(np.count_nonzero(gaps), GAP, np.uint8)
    order = listed.argsort(kind="stable")
    listed, gaps = listed[order], gaps[order]
    more = Cells.at(*np.divmod(listed[gaps], max(cells.width, 1)), letters, cells.shape)
    whole = cells.with_cells(more)
    is_apart = len(whole.letters) == len(cells.letters) + len(letters)
    if not is_apart or not np.array_equal(listed[~gaps], held):
        raise ValueError("its lines are not those of the ancestors in history.fa")
    sizes = np.zeros(cells.nodes + 1, np.intp)
    sizes[1:][wanted] = whole.sizes[wanted]
    tables = np.concatenate(places)[order], np.concatenate(presence), np.concatenate(residues)
    return whole, CellPosteriors(sizes.cumsum(), *tables)


def _pieces(path: Path) -> Iterator[str]:
    """Of whole lines."""
    rest = ""
    for piece in text_pieces(path):
        lines, end, rest = (rest + piece).rpartition("\n")
        if end:
            yield lines
    yield rest


def _lines(path: Path, node: str | None) -> Iterator[list[str]]:
    """Those after the header, some at a time: all, or one node's, whose name may be quoted."""
    name = guarded(node or "").replace('"', '""')
    starts = ("",) if node is None else (f"{name}\t", f'"{name}"\t')
    for k, piece in enumerate(_pieces(path)):
        lines = piece.split("\n")[k == 0 :] if name in piece else []
        if lines := [line for line in lines if line.startswith(starts) and line.strip()]:
            yield lines
