"""The residues of a fixed alignment. At equilibrium, their likelihood is the same for any gaps."""

import math

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError
from ..models.slopes import SubstitutionSlopes
from ..models.substitution import SubstitutionModel
from ..pruning.mixture import Mixture
from ..system.limits import require_memory
from ._cells import Cells
from ._residues import Pruner
from .branches import NO_WEIGHT
from .gaps import ImpossibleError
from .observed import Observed


def check_equilibrium(model: SubstitutionModel) -> None:
    flow = model.frequencies @ model.rate_matrix
    if abs(flow).max() > 1e-9 * abs(model.rate_matrix).max():
        raise ModelError(
            "whole families need a substitution model at equilibrium: "
            "leave out its frequencies, so that they are the stationary ones"
        )


def substitution_logs(model: SubstitutionModel, lengths: Floats) -> Floats:
    """Like `Terms.logs`: the frequencies in the root's row, then each branch's tables."""
    tables = model.transition_tables(np.array([0.0, *lengths]))
    tables[0] = 1
    tables[0, 0, 0] = model.frequencies
    with np.errstate(divide="ignore"):
        return np.log(tables, out=tables).clip(NO_WEIGHT, out=tables)


def pooled_slopes(
    model: SubstitutionModel, lengths: Floats, logs: Floats, counts: Floats
) -> SubstitutionSlopes:
    """From the derivatives by `substitution_logs(model, lengths)`, which are `logs`."""
    tables = np.exp(logs[1:])
    slopes = counts[1:] / tables.clip(1e-300)
    return SubstitutionSlopes(model, lengths, tables, slopes, counts[0, 0, 0])


class Residues:
    def __init__(self, observed: Observed) -> None:
        self._observed, self._profiles = observed, observed.spelling.profiles

    def pruner(self, model: SubstitutionModel, present: Cells | None = None) -> Pruner:
        return self.pruner_of(self._mixture(model, self._observed.lengths), present)

    def _mixture(self, model: SubstitutionModel, lengths: Floats) -> Mixture:
        check_equilibrium(model)
        size = len(model.rates) * len(model.alphabet)
        require_memory(
            8 * len(self._observed.tree) * size * (32 + 3 * len(model.alphabet)),
            f"Pruning on {len(self._observed.tree):,} nodes",
            "Split the tree",
        )
        return Mixture.of(model, lengths)

    def pruner_of(self, mixture: Mixture, present: Cells | None = None) -> Pruner:
        seen = self._observed
        return Pruner(
            parents=seen.parents,
            present=seen.known if present is None else present,
            profiles=self._profiles,
            mixture=mixture,
        )

    def log_likelihood(self, model: SubstitutionModel) -> float:
        return checked_total(self.column_logs(model))

    def column_logs(self, model: SubstitutionModel, rate: float = 1.0) -> Floats:
        pruner = self.pruner_of(self._mixture(model, rate * self._observed.lengths))
        return pruner.log_likelihoods()

    def slopes(self, model: SubstitutionModel, lengths: Floats) -> tuple[float, SubstitutionSlopes]:
        """The log likelihood with these `lengths` for the nodes, and its slopes on the branches."""
        mixture = self._mixture(model, lengths)
        column_logs, slopes, origins = self.pruner_of(mixture).slopes()
        total, tables = checked_total(column_logs), mixture.tables[1:]
        return total, SubstitutionSlopes(
            model, lengths[1:], tables, slopes[1:], origins.sum(axis=0)
        )

    def counts(self, logs: Floats) -> tuple[float, Floats]:
        """The log likelihood under `substitution_logs`, and its derivative by each of those."""
        tables = np.exp(logs)
        pruner = self.pruner_of(Mixture.of_rates(tables, tables[0, 0, 0]))
        del tables  # the pruner has its own copy, and on a large tree they outweigh all else
        column_logs, counts, origins = pruner.slopes(by_logs=True)
        counts[0, 0, 0] = origins.sum(axis=0)
        return float(column_logs.sum()), counts


def checked_total(column_logs: Floats) -> float:
    total = math.fsum(column_logs.tolist())
    if total == -math.inf:
        raise ImpossibleError(
            f"the residues of column {column_logs.argmin() + 1} have probability zero "
            "under this substitution model and these branch lengths"
        )
    return total
