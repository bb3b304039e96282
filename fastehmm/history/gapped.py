"""Gapped text that takes little more room than its residues, from a file to cells."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Booleans
from . import _runs
from ._cells import Cells


class Gapped(NamedTuple):
    """A row, in which one character of `text` may stand for a run of gaps."""

    text: str
    repeats: bytes

    @classmethod
    def of(cls, row: str, drops_spaces: bool = False) -> Gapped:
        return cls(*_runs.squeezed(row, drops_spaces))

    @property
    def width(self) -> int:
        return _runs.width_of(self.repeats)

    def __str__(self) -> str:
        if self.width == len(self.text):
            return self.text
        points = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4")
        row = points.repeat(np.frombuffer(self.repeats, np.uint8))
        return row.tobytes().decode("utf-32-le", "surrogatepass")


class GappedRows(Mapping[int, str]):
    """Rows by node, each spelt out when it is asked for."""

    def __init__(self, rows: dict[int, Gapped]) -> None:
        self.rows = rows

    def __getitem__(self, n: int) -> str:
        return str(self.rows[n])

    def __iter__(self) -> Iterator[int]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def _only(letters: bytes) -> bytes:
    return bytes(byte in letters for byte in range(256))


def _all_but(letters: bytes) -> bytes:
    return bytes(byte not in letters for byte in range(256))


# For `cells_of`, where a star is a stop and where it is not: the residues' bytes, and the marks'.
_STOPPING = _all_but(b"-?*"), _only(b"?*")
_PLAIN = _all_but(b"-?"), _only(b"?")
_NO_ROW = b"", b"", _PLAIN


def residues_and_marks(
    tree: Tree, rows: Mapping[int, str], has_stops: bool
) -> tuple[Cells, Booleans, Cells]:
    """And between them, whether each node has a row that says anything."""
    squeezed = rows.rows if isinstance(rows, GappedRows) else _squeezed(rows)
    width = next(iter(squeezed.values())).width
    texts, has_row, patterns = [_NO_ROW] * len(tree), np.zeros(len(tree), bool), []
    for n, (text, repeats) in squeezed.items():
        is_inner = bool(tree.children[n])
        if is_inner and width == len(text) == text.count("?"):
            continue
        # A star is a stop, unless an ancestor's row holds nothing else.
        is_pattern = has_stops and is_inner and not text.strip("*-?")
        patterns += [n] * is_pattern
        kinds = _STOPPING if has_stops and not is_pattern else _PLAIN
        texts[n], has_row[n] = (text.encode("latin-1", "replace"), repeats, kinds), True
    residues, marks = (
        _runs.cells_of([(text, repeats, kinds[k]) for text, repeats, kinds in texts], width)
        for k in (0, 1)
    )
    for n in patterns:
        residues.row(n)[1][:] = ord("?")
    return residues, has_row, marks


def _squeezed(rows: Mapping[int, str]) -> dict[int, Gapped]:
    return {n: Gapped.of(row) for n, row in rows.items()}
