"""From the derivatives by a substitution model's tables to those by its lengths and values."""

import math
from collections.abc import Collection
from functools import cached_property
from numbers import Real

import numpy as np

from ..ehmm.arrays import Floats
from .substitution import SubstitutionModel, gamma_rates

_MOST_EVENTS, _ORDERS = 2.0, 24  # a Poisson series with that mean ends there
_SATURATING_EVENTS = 1e12
_SHAPE_STEP = 1e-4
_TRANSITIONS = [1, 4]  # AG and CT, among the pairs


class SubstitutionSlopes:
    """`tables` are the model's at `lengths`, and `slopes` a function's derivatives by them.

    `origins` are its derivatives by the logs of the frequencies at the top of each column.
    """

    def __init__(
        self,
        model: SubstitutionModel,
        lengths: Floats,
        tables: Floats,
        slopes: Floats,
        origins: Floats,
    ) -> None:
        self._model, self._lengths, self._slopes, self._origins = model, lengths, slopes, origins
        self._tables, self._fastest_exit = tables, -model.rate_matrix.diagonal().min()

    @cached_property
    def by_lengths(self) -> Floats:
        """Lengths x rate categories."""
        changes = self._model.length_slopes(self._tables)
        # At saturation only rounding is left, which a huge length would magnify.
        moving = (
            abs(np.einsum("nkaa->nk", changes)) > 1e-14 * self._fastest_exit * self._model.rates
        )
        return np.asarray(np.einsum("nkab,nkab->nk", self._slopes, changes) * moving)

    def by_logs(self, names: Collection[str], gamma: object) -> dict[str, Floats]:
        """By the logs of these values, of a built-in matrix or of the model's `gamma` shape."""
        found = self._by_matrix_logs() if set(names) - {"gamma"} else {}
        if "gamma" in names:
            assert isinstance(gamma, Real)
            below, above = (
                np.log(
                    gamma_rates(float(gamma) * math.exp(step), len(self._model.rates)).clip(1e-300)
                )
                for step in (-_SHAPE_STEP, _SHAPE_STEP)
            )
            found["gamma"] = self._lengths @ self.by_lengths @ (above - below) / (2 * _SHAPE_STEP)
        return {name: found[name] for name in names}

    def _by_matrix_logs(self) -> dict[str, Floats]:
        """Q[a, b] = E[a, b] π[b] / s, where E is symmetric, Σ π = 1 and s makes the mean rate 1."""
        rates, shares = self._model.rate_matrix, self._model.frequencies
        by_rate = self._by_rate_matrix()
        by_log_rate = (by_rate - by_rate.diagonal()[:, None]) * rates
        flows = by_log_rate.sum() * shares[:, None] * (rates - np.diag(rates.diagonal()))
        by_log_rate -= flows
        by_share = by_log_rate.sum(axis=0) - flows.sum(axis=1) + self._origins
        by_pair = (by_log_rate + by_log_rate.T)[~np.tri(len(shares), dtype=bool)]
        return {
            "exchangeabilities": by_pair,
            "kappa": by_pair[_TRANSITIONS].sum(),
            "frequencies": by_share - shares * by_share.sum(),
        }

    def _by_rate_matrix(self) -> Floats:
        """P = Σ Poisson(j; μt) Bʲ with B = I + Q/μ, so dP = Σ Poisson(j; μt) Σ Bⁱ dB Bʲ⁻¹⁻ⁱ."""
        speeds = self._fastest_exit * self._model.rates
        lengths, slopes = self._halved(_MOST_EVENTS / speeds.max())
        events, size = np.outer(lengths, speeds).ravel(), slopes.shape[-1]
        chances = (events / np.arange(1, 1 + _ORDERS)[:, None]).cumprod(axis=0) * np.exp(-events)
        by_power = (chances @ slopes.reshape(-1, size * size)).reshape(-1, size, size)
        back = np.eye(size) + self._model.rate_matrix.T / self._fastest_exit
        later = total = by_power[-1]
        for own in by_power[-2::-1]:
            later = own + later.dot(back)
            total = later + back.dot(total)
        return np.asarray(total / self._fastest_exit)

    def _halved(self, longest: float) -> tuple[Floats, Floats]:
        """Lengths up to `longest`, and the slopes by their tables, as P(t) = P(t/2)²."""
        lengths, slopes = self._lengths.clip(max=longest * _SATURATING_EVENTS), self._slopes.copy()
        while len(long := np.flatnonzero(lengths > longest)):
            lengths[long] /= 2
            half, whole = self._model.transition_tables(lengths[long]).mT, slopes[long]
            whole -= whole.mean(axis=3, keepdims=True)  # has no effect, but would double each time
            slopes[long] = whole @ half + half @ whole
        return lengths, slopes
