"""What the page's scripts read: packed rows, and a description of the family."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats, Integers
from ..history.node_cells import NodeCells, cells_by_node
from ..history.results import Reconstruction
from ..history.rows import GAP, MISSING, Rows
from ..models.codons import Codons
from ._pack import pack_changes, pack_doubts

MOST_DOUBT_BYTES = 8_000_000
_LEAST_DOUBTS = (1, 2, 5, 10, 20)  # percent. The page calls a site uncertain from the last on
_NODES_SAMPLED = 200


class FamilyData:
    """`rows` comes first, since `description` has their sizes."""

    def __init__(self, result: Reconstruction) -> None:
        self._result, self._symbols = result, result.history.spelling.letters_of(result.symbols)
        self._cells = list(cells_by_node(result))
        self._sizes: list[int] = []
        self._least = self._least_doubt()

    def notes(self) -> list[str]:
        """What is left out."""
        if self._least == _LEAST_DOUBTS[0]:
            return []
        return [
            f"to stay small, this page shows probabilities over {100 - self._least}% as certain "
            f"and leaves out those under {self._least_other(self._least)}%; posteriors.tsv has them"
        ]

    def _least_other(self, least: int) -> int:
        """The page adds up an amino acid's codons, and so needs the unlikely ones too."""
        return _LEAST_DOUBTS[0] if isinstance(self._result.alphabet, Codons) else least

    def _doubts(self, cells: NodeCells, least: int) -> bytes:
        return pack_doubts(self._symbols, least, self._least_other(least), *cells)

    def _least_doubt(self) -> int:
        """The lowest at which the posteriors fit, to judge by a sample of the ancestors."""
        ancestors = [cells for cells in self._cells if cells]
        most = (7 + 2 * len(self._symbols)) * len(self._result.posteriors.places)
        if most <= MOST_DOUBT_BYTES:
            return _LEAST_DOUBTS[0]
        sample = ancestors[:: max(1, len(ancestors) // _NODES_SAMPLED)]
        for least in _LEAST_DOUBTS:
            size = sum(len(self._doubts(cells, least)) for cells in sample)
            if size * len(ancestors) <= MOST_DOUBT_BYTES * len(sample):
                break
        return least

    def rows(self) -> Iterator[bytes]:
        """Each node's changes from its parent, and then its posteriors."""
        history = self._result.history
        for n, (parent, cells) in enumerate(zip(history.tree.parents, self._cells, strict=True)):
            changes = pack_changes(history.cells, n, parent)
            doubts = self._doubts(cells, self._least) if cells else b""
            self._sizes += len(changes), len(doubts)
            yield changes + doubts

    def description(self) -> dict[str, Any]:
        result, history = self._result, self._result.history
        labels, leaves = zip(result.labels, history, strict=False), history.tree.leaves
        return {
            "name": result.name,
            "names": history.names,
            "labels": {n: own for n, (own, name) in enumerate(labels) if own and own != name},
            "stepsToParent": [n - parent for n, parent in enumerate(history.tree.parents)],
            "lengths": [float(f"{length or 0:.4g}") for length in history.tree.labels],
            "occupancy": _runs(100 * history.cells.occupancy(leaves) // len(leaves)),
            "extents": {history.nodes[n]: (at.start, at.stop) for n, at in result.extents.items()},
            "alphabet": result.alphabet.name,
            "hasMissing": bool(result.extents) or MISSING in history.cells.letters,
            "symbols": list(self._symbols),
            "sizes": self._sizes,
            "leastDoubt": self._least,
            "events": _events(result),
            "tracks": _tracks(result),
            **_spelling(history),
        }


def _spelling(history: Rows) -> dict[str, Any]:
    """Each letter's text, unless it is its own."""
    if (spelling := history.spelling).is_plain:
        return {}
    is_coding = isinstance(spelling.alphabet, Codons)
    return {
        "tokens": spelling.tokens.tolist(),
        "separator": spelling.separator,
        "translation": list(map(chr, spelling.translation)) if is_coding else None,
        "written": dict(_written_otherwise(history)),
    }


def _written_otherwise(history: Rows) -> Iterator[tuple[int, dict[int, str]]]:
    """By leaf and column, the tokens that their letters do not tell, such as which stop it is."""
    for name, written in history.spelling.written.items():
        columns, letters = history.cells.row(n := history.nodes[name])
        is_given = (letters != GAP) & (letters != MISSING)
        columns, usual = columns[is_given], history.spelling.tokens[letters[is_given]]
        other = np.flatnonzero(written[: len(usual)] != usual)
        if len(other):
            other = other[np.strings.upper(written[other]) != np.strings.upper(usual[other])]
            yield n, dict(zip(columns[other].tolist(), written[other].tolist(), strict=True))


def _events(result: Reconstruction) -> dict[str, list[int]]:
    events, nodes = result.events, result.history.nodes
    return {
        "node": [nodes[event.node] for event in events],
        "inserts": [int(event.kind == "insertion") for event in events],
        "first": [int(event.first) for event in events],
        "span": [int(event.last - event.first) for event in events],
        "length": [int(event.length) for event in events],
        "probability": _percentages(np.array([event.probability for event in events])),
        "nearby": _percentages(np.array([event.nearby for event in events], float)),
    }


def _tracks(result: Reconstruction) -> dict[str, list[int]]:
    """A percentage for each column."""
    tracks: dict[str, Floats] = {}
    if (confidence := result.confidence) is not None:
        tracks |= {"whole": confidence.columns, "pairs": confidence.pairs}
    if (sites := result.sites) is not None:
        if isinstance(omegas := result.model.omega, tuple):
            tracks["omega"] = sites.components @ omegas
        if sites.categories.shape[1] > 1:
            tracks["rate"] = sites.rates
    return {name: _percentages(values) for name, values in tracks.items()}


def _runs(values: Integers) -> dict[str, list[int]]:
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return {
        "values": values[starts].tolist(),
        "lengths": np.diff(starts, append=len(values)).tolist(),
    }


def _percentages(probabilities: Floats) -> list[int]:
    """-1 stands for a value that is not defined."""
    whole: list[int] = np.nan_to_num(np.rint(100 * probabilities), nan=-1).astype(int).tolist()
    return whole
