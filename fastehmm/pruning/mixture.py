"""A substitution model on a tree's branches, as pruning reads it."""

from typing import NamedTuple, Self

import numpy as np

from ..ehmm.arrays import Floats
from ..models.substitution import SubstitutionModel


class Mixture(NamedTuple):
    """Each column belongs to one class."""

    weights: Floats
    frequencies: Floats
    """Class x symbol."""
    tables: Floats
    """Node x class x the parent's symbol x the node's."""

    @classmethod
    def of(cls, model: SubstitutionModel, lengths: Floats) -> Self:
        return cls.of_rates(model.transition_tables(lengths), model.frequencies)

    @classmethod
    def of_rates(cls, tables: Floats, frequencies: Floats) -> Self:
        """Rate categories are equally likely, and share their frequencies."""
        classes = tables.shape[1]
        return cls(np.full(classes, 1 / classes), np.tile(frequencies, (classes, 1)), tables)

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
