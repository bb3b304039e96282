"""The residues of a fixed alignment. At equilibrium, their likelihood is the same for any gaps."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Floats, Integers, log_of
from ..errors import ModelError
from ..models.slopes import SubstitutionSlopes
from ..models.substitution import SubstitutionModel
from ..pruning import _batches
from ..pruning.mixture import Mixture
from ..system.limits import require_memory
from ._cells import Cells
from ._draw import draw_from_rows
from ._residues import Pruner
from .gaps import ImpossibleError
from .observed import Observed
from .sites import Sites

NEGLIGIBLE = 1e-14  # a class's posterior
_MOST_AT_ONCE = 16  # classes
_MANY_NODES = 400  # past which, branches of one length may share their tables


def check_equilibrium(model: SubstitutionModel) -> None:
    for each in model.components:
        flow = each.frequencies @ each.rate_matrix
        if abs(flow).max() > 1e-9 * abs(each.rate_matrix).max():
            raise ModelError(
                "whole families need a substitution model at equilibrium: "
                "leave out its frequencies, so that they are the stationary ones"
            )


class Residues:
    """Pruning under one model, over the cells that are known or `present`, with any `lengths`.

    A large mixture is swept one component at a time, so that memory does not grow with it: first
    for the classes' posteriors, and again, where those are above `least_share`, for all else.
    In `total` and the slopes, each column counts as often as its `uses` say.
    """

    def __init__(
        self,
        observed: Observed,
        model: SubstitutionModel,
        *,
        present: Cells | None = None,
        lengths: Floats | None = None,
        uses: Floats | None = None,
        least_share: float = NEGLIGIBLE,
    ) -> None:
        check_equilibrium(model)
        self._observed, self._model, self._least_share = observed, model, least_share
        self._present = observed.known if present is None else present
        self.lengths = observed.lengths if lengths is None else lengths
        self._parts = model.components if len(model.rates) > _MOST_AT_ONCE else (model,)
        self._uses = uses
        self._column_logs: Floats | None = None
        self._distinct, self._table_of = self.lengths, None
        if len(self.lengths) > _MANY_NODES:
            distinct, table_of = np.unique(self.lengths, return_inverse=True)
            if 2 * len(distinct) < len(table_of):
                self._distinct, self._table_of = distinct, table_of
        self._check_memory(len(self._distinct))
        self._shares = np.empty((self._present.width, len(model.rates)))

    def _check_memory(self, tables: int) -> None:
        model, nodes = self._model, len(self.lengths)
        size = max(len(part.rates) for part in self._parts) * len(model.alphabet)
        require_memory(
            8 * size * (32 * nodes + tables * len(model.alphabet))
            + 16 * self._observed.width * len(model.rates),
            f"Pruning {len(model.rates)} classes on {nodes:,} nodes",
            "Split the tree",
        )

    def _pruner(self, mixture: Mixture, **shares: Floats) -> Pruner:
        return Pruner(
            parents=self._observed.parents,
            present=self._present,
            profiles=self._observed.spelling.profiles,
            mixture=mixture,
            uses=self._uses,
            table_of=self._table_of,
            least_share=self._least_share,
            **shares,  # type: ignore[arg-type]
        )

    @cached_property
    def _whole(self) -> tuple[Mixture, Pruner]:
        mixture = Mixture.of(self._model, self._distinct, transposed=True)
        return mixture, self._pruner(mixture, found_shares=self._shares)

    def column_logs(self) -> Floats:
        if self._column_logs is None and len(self._parts) == 1:
            self._column_logs = self._whole[1].log_likelihoods()
        elif self._column_logs is None:
            logs = self.class_logs() + log_of(self._model.weights)
            shares, self._column_logs = _batches.tops_from_logs(
                logs[:, :, None], np.zeros((logs.shape[1], 1))
            )
            self._shares = shares[:, :, 0]
        return self._column_logs

    def class_logs(self) -> Floats:
        """Column x class: the log likelihood, given the class."""
        found = []
        for part in self._parts:
            mixture = Mixture.of(part, self._distinct, transposed=True)
            found.append(self._pruner(mixture).class_logs())
        return np.hstack(found)

    def log_likelihood(self) -> float:
        return checked_total(self.column_logs())

    def total(self) -> float:
        """Of the columns, by their `uses`. It is -inf where `log_likelihood` is an error."""
        logs = self.column_logs()
        return float(logs.sum() if self._uses is None else (logs * self._uses).sum())

    def sites(self) -> Sites:
        logs = self.column_logs()
        return Sites.of(self._model, self._shares, logs)

    def _sweeps(
        self, shares: Floats | None = None
    ) -> Iterator[tuple[SubstitutionModel, Mixture, Pruner]]:
        if len(self._parts) == 1:
            yield self._model, *self._whole
            return
        self.column_logs()
        first, shares = 0, self._shares if shares is None else shares
        for part in self._parts:
            own = np.ascontiguousarray(shares[:, first : (first := first + len(part.rates))])
            mixture = Mixture.of(part, self._distinct, transposed=True)
            yield part, mixture, self._pruner(mixture, shares=own)

    def _noted(self, column_logs: Floats) -> None:
        """A sweep of the whole model gives these on its way."""
        if len(self._parts) == 1:
            self._column_logs = column_logs

    def table_slopes(self) -> Iterator[tuple[SubstitutionModel, Floats, Floats, Floats]]:
        """For each component: the branches' tables, the log likelihood's derivatives by
        them, and those by the logs of the frequencies at the columns' tops.
        """
        self._check_memory(2 * len(self.lengths))
        branches = slice(1, None) if self._table_of is None else self._table_of[1:]
        for part, mixture, pruner in self._sweeps():
            column_logs, slopes, origins = pruner.slopes()
            self._noted(column_logs)
            first = 0
            for each in part.components:
                own = slice(first, first := first + len(each.rates))
                yield each, mixture.tables[branches, own], slopes[1:, own], origins[own]

    def slopes(self, *, times: bool = True, matrices: bool = False) -> SubstitutionSlopes:
        slopes = SubstitutionSlopes(self._model, self.lengths[1:], times=times, matrices=matrices)
        for found in self.table_slopes():
            slopes.add(*found)
        return slopes

    def choose(
        self,
        symbols: bytes,
        *,
        starts: Integers,
        places: Integers,
        certainty: float,
        check_memory: Callable[[int], None],
    ) -> tuple[Floats, NDArray[np.float32]]:
        """As `Pruner.choose`."""
        carried = None
        if len(self._parts) > 1:
            check_memory(2 * len(places))
            carried = np.zeros((len(places), len(symbols)), np.float32)
        for left, (_, _, pruner) in enumerate(self._sweeps(), 1 - len(self._parts)):
            if carried is not None and left:
                pruner.carry(starts, carried)
        column_logs, table = pruner.choose(
            symbols,
            starts=starts,
            places=places,
            certainty=certainty,
            check_memory=check_memory,
            carried=carried,
        )
        self._noted(column_logs)
        return self.column_logs(), table

    def draw(self, symbols: bytes, seed: int) -> None:
        """As `Pruner.draw`."""
        if len(self._parts) == 1:
            return self._whole[1].draw(symbols, seed)
        first, *seeds = (
            np.random.SeedSequence(seed).generate_state(1 + len(self._parts), "u8").tolist()
        )
        self.column_logs()
        classes = draw_from_rows(self._shares, np.arange(len(self._shares)), first)
        sweeps = self._sweeps(np.eye(len(self._model.rates))[classes])
        for (_, _, pruner), own in zip(sweeps, seeds, strict=True):
            pruner.draw(symbols, own)

    def pairs(self, cells: Integers, symbols: Integers) -> Floats:
        """As `Pruner.pairs`."""
        return np.sum([pruner.pairs(cells, symbols) for _, _, pruner in self._sweeps()], axis=0)


def checked_total(column_logs: Floats) -> float:
    total = math.fsum(column_logs.tolist())
    if total == -math.inf:
        raise ImpossibleError(
            f"the residues of column {column_logs.argmin() + 1} have probability zero "
            "under this substitution model and these branch lengths"
        )
    return total
