"""A substitution model on a tree's branches, as pruning reads it."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..ehmm.arrays import Floats
from ..models.substitution import SubstitutionModel

_CACHE_LINE = 64


class Mixture(NamedTuple):
    """Each column belongs to one class."""

    weights: Floats
    frequencies: Floats
    """Class x symbol."""
    tables: Floats
    """Node x class x the parent's symbol x the node's."""

    @classmethod
    def of(cls, model: SubstitutionModel, lengths: Floats, transposed: bool = False) -> Self:
        """If `transposed`, the tables lie in memory as a sweep over a family reads them."""
        tables = aligned(len(lengths), len(model.rates), *model.rate_matrix.shape)
        tables = model.transition_tables(lengths, tables.mT if transposed else tables)
        return cls(model.weights, model.class_frequencies, tables)

    @property
    def priors(self) -> Floats:
        """Class x symbol, at a column's top."""
        return self.weights[:, None] * self.frequencies

    def checked_shape(self, nodes: int) -> tuple[int, int]:
        """The numbers of classes and symbols."""
        classes, symbols = self.frequencies.shape
        fits = self.tables.shape == (nodes, classes, symbols, symbols)
        if not fits or self.weights.shape != (classes,):
            raise ValueError("the mixture's arrays do not fit together")
        return classes, symbols


def aligned(*shape: int) -> Floats:
    """An empty array that starts a cache line, so that no vector of its lies across two."""
    size = math.prod(shape)
    room = np.empty(size + _CACHE_LINE // 8)
    start = -room.ctypes.data % _CACHE_LINE // 8
    return room[start : start + size].reshape(shape)
