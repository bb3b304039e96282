"""Rows of an alignment, by node."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Booleans
from ..errors import TreeError
from ..models.alphabets import Alphabet
from .observations import Observation, find_node, node_name

GAP = "-"


class Alignment(Mapping[int, Sequence[str]]):
    """Index it by a node's name or number. A row is a string, or a list if tokens are longer."""

    def __init__(self, ehmm: EHMM, rows: Mapping[int, tuple[Booleans, Sequence[str]]]) -> None:
        self._ehmm = ehmm
        self._rows = {node: _gapped(present, tokens) for node, (present, tokens) in rows.items()}

    def __getitem__(self, node: int | str) -> Sequence[str]:
        try:
            return self._rows[find_node(self._ehmm, node)]
        except TreeError:
            raise KeyError(node) from None

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __str__(self) -> str:
        names = [node_name(self._ehmm, node) for node in self]
        width = max(map(len, names), default=0)
        rows = (row if isinstance(row, str) else " ".join(row) for row in self._rows.values())
        return "\n".join(f"{name:{width}}  {row}" for name, row in zip(names, rows, strict=True))

    def __repr__(self) -> str:
        return f"<Alignment of {len(self)} rows>"


def spelt(observation: Observation, alphabet: Alphabet) -> Sequence[str]:
    """A sequence as it was given; a profile by each row's likeliest symbol."""
    if observation.tokens is not None:
        return observation.tokens
    return [alphabet.symbols[symbol] for symbol in observation.profile.argmax(axis=1)]


def _gapped(present: Booleans, tokens: Sequence[str]) -> Sequence[str]:
    row = np.full(len(present), GAP, object)
    row[present] = list(tokens)
    text = "".join(row)
    return text if len(text) == len(row) else row.tolist()
