"""A family's distinct columns. Close relatives have few, and a fit prunes each only once."""

from typing import NamedTuple, Self

import numpy as np

from ..ehmm.arrays import Floats
from ..history._cells import Cells
from ..history.observed import Observed
from ..history.residues import Residues
from ..models.substitution import SubstitutionModel

_NEGLIGIBLE = 1e-8  # a posterior, in the slopes


class Distinct(NamedTuple):
    family: Observed
    cells: Cells
    uses: Floats
    """How many of the family's columns each stands for."""

    @classmethod
    def of(cls, family: Observed) -> Self:
        """Columns are told apart by a sum of random products, modulo 2⁶⁴."""
        draws = np.random.PCG64(0).random_raw(256 + len(family.tree)) | np.uint64(1)
        keys = np.zeros(family.width, np.uint64)
        for n in np.flatnonzero(family.has_row).tolist():
            columns, letters = family.known.row(n)
            keys[columns] += draws.take(letters) * draws[256 + n]
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        uses = np.zeros(family.width)
        uses[firsts] = counts * (family.top[firsts] >= 0)
        return cls(family, family.known, uses)._without_unused()

    def _without_unused(self) -> Self:
        if (kept := self.uses > 0).all():
            return self
        return self._replace(cells=self.cells.in_columns(kept), uses=self.uses[kept])

    def sample(self, count: float) -> Self:
        """About so many of the columns, which stand for all. A common one is always kept."""
        if len(self.uses) <= count:
            return self
        chances = np.minimum(self.uses * count / len(self.uses), 1)
        is_kept = np.diff(chances.cumsum().astype(int), prepend=0) > 0
        return self._replace(uses=self.uses / chances * is_kept)._without_unused()

    def pruned(self, model: SubstitutionModel, lengths: Floats | None = None) -> Residues:
        return Residues(
            self.family,
            model,
            present=self.cells,
            lengths=lengths,
            uses=self.uses,
            least_share=_NEGLIGIBLE,
        )


def spread_of(scores: Floats, uses: Floats) -> Floats:
    """Of the columns' gradients about their mean, which estimates the information."""
    centred = scores - uses @ scores / max(uses.sum(), 1)
    return np.asarray(centred.T * uses @ centred)
