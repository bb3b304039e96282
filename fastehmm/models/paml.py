"""PAML's matrix files: the exchangeabilities' lower triangle, the frequencies, and any remarks."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from ..errors import ModelError, brief

_PAIRS, _AMINO_ACIDS = 190, 20
_NUMBER = re.compile(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


def read_paml_matrix(path: str) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The exchangeabilities' upper triangle, and the frequencies."""
    count = _PAIRS + _AMINO_ACIDS
    try:
        words = Path(path).read_text("utf-8-sig", "replace").split(maxsplit=count)[:count]
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None
    numbers = list(map(float, takewhile(_NUMBER.fullmatch, words)))
    if len(numbers) < len(words):
        found = f"{brief(words[len(numbers)])} after {len(numbers)} numbers"
    elif len(numbers) < count:
        found = f"only {len(numbers)} numbers"
    elif abs((total := sum(numbers[_PAIRS:])) - 1) > 0.02:
        found = f"a sum of {total:.4g}"
    else:
        return from_lower_triangle(numbers[:_PAIRS]), tuple(numbers[_PAIRS:])
    raise ModelError(
        f"{path} is no PAML matrix, which has {_PAIRS} exchangeabilities and then "
        f"{_AMINO_ACIDS} frequencies that sum to 1: it has {found}"
    )


def from_lower_triangle(pairs: list[float]) -> tuple[float, ...]:
    matrix = np.zeros((_AMINO_ACIDS, _AMINO_ACIDS))
    matrix[np.tril_indices(_AMINO_ACIDS, -1)] = pairs
    return tuple(matrix.T[np.triu_indices(_AMINO_ACIDS, 1)].tolist())
