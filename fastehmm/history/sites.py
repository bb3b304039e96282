"""What the residues say of each column's class and rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..ehmm.arrays import Floats
from ..models.substitution import SubstitutionModel


@dataclass(frozen=True, eq=False)
class Sites:
    """Posteriors, by column. One with no residue has the model's own weights."""

    rates: Floats
    """The mean rate, where the model's own mean is 1."""
    log_likelihoods: Floats
    """Of the residues, with gaps as missing data. Their sum is what other programs report."""
    categories: Floats
    """Column x rate category. An invariable one is first."""
    components: Floats
    """Column x component: a profile, a class of omega, or one of a mixture's models."""
    posteriors: Floats | None = None
    """Column x class, of which the two above are sums. A saved directory does not keep these."""

    @classmethod
    def of(cls, model: SubstitutionModel, posteriors: Floats, logs: Floats) -> Self:
        counts, rates = [len(each.rates) for each in model.components], model.class_rates
        means = posteriors @ rates / (model.weights @ rates or 1)
        if len(counts) == 1:
            return cls(means, logs, posteriors, np.ones((len(posteriors), 1)), posteriors)
        categories = posteriors @ np.vstack([np.eye(count, max(counts)) for count in counts])
        components = np.add.reduceat(posteriors, np.cumsum([0, *counts[:-1]]), axis=1)
        return cls(means, logs, categories, components, posteriors)

    def __repr__(self) -> str:
        (columns, categories), components = self.categories.shape, self.components.shape[1]
        return f"<Sites: {columns:,} columns, {components} x {categories} classes>"
