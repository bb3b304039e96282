"""Mixtures across sites of several substitution models."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..ehmm.arrays import Floats, read_only
from ..errors import ModelError, brief
from .substitution import SubstitutionModel, checked_shares, non_negative

MOST_CLASSES_SEARCHED = 16
_COARSE_CLASSES = 4


class SiteMixture(SubstitutionModel):
    """Each column draws one of `models` by its weight, and then one of that model's own classes.

    `weights` are equal by default, and `rates` multiply the models' own. Nothing is rescaled.
    `frequencies` and `rate_matrix` are the means over the models.

    >>> from fastehmm import hky
    >>> mixture = SiteMixture([hky(1), hky(8).with_gamma(1, 2)], [0.6, 0.4])
    >>> mixture.weights.tolist(), mixture.transition_probabilities(0.1).shape
    ([0.6, 0.2, 0.2], (3, 4, 4))
    """

    def __init__(
        self,
        models: Iterable[SubstitutionModel],
        weights: ArrayLike | None = None,
        rates: ArrayLike | None = None,
        name: str = "mixture",
    ) -> None:
        given = _checked_models(models)
        shares = checked_shares("a mixture's weights", weights, len(given))
        factors = np.ones(len(given))
        if rates is not None:
            factors = non_negative("a mixture's rates", rates, len(given))
        components = tuple(
            part if factor == 1 else part.with_rates(factor * part.rates, part.weights)
            for model, factor in zip(given, factors, strict=True)
            for part in model.components
        )
        own = np.hstack(
            [w * model.component_weights for w, model in zip(shares, given, strict=True)]
        )
        parts = own[:, None] * [each.frequencies for each in components]
        frequencies = parts.sum(axis=0)
        flows = np.einsum("ma,mab->ab", parts, [each.rate_matrix for each in components])
        self._set(
            name=name,
            alphabet=given[0].alphabet,
            frequencies=read_only(frequencies),
            rate_matrix=read_only(flows / frequencies.clip(1e-300)[:, None]),
            rates=read_only(np.hstack([each.rates for each in components])),
            weights=read_only(
                np.hstack([w * c.weights for w, c in zip(own, components, strict=True)])
            ),
            _components=components,
            _component_weights=read_only(own),
            _given=(given, _listed(weights), _listed(rates)),
        )

    _components: tuple[SubstitutionModel, ...]
    _component_weights: Floats

    @property
    def components(self) -> tuple[SubstitutionModel, ...]:
        return self._components

    @property
    def component_weights(self) -> Floats:
        return self._component_weights

    def with_rates(self, rates: ArrayLike, weights: ArrayLike | None = None) -> SiteMixture:
        """Each of the models gets these categories in place of its own."""
        models, shares, factors = self._given
        changed = [model.with_rates(rates, weights) for model in models]
        return SiteMixture(changed, shares, factors, self.name)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a SiteMixture is immutable")

    def _arguments(self) -> tuple[Any, ...]:
        return *self._given, self.name

    def __repr__(self) -> str:
        return f"<SiteMixture {self.name}: {self.alphabet.name}, {len(self.rates)} classes>"


def coarse(model: SubstitutionModel) -> SubstitutionModel:
    """For a search: a mixture of many classes as its mean matrix, with their spread of rates."""
    if len(model.rates) <= MOST_CLASSES_SEARCHED:
        return model
    order = np.argsort(rates := model.class_rates)
    below = np.append(0, model.weights[order].cumsum())
    totals = np.append(0, (model.weights * rates)[order].cumsum())
    slices = np.diff(np.interp(np.linspace(0, 1, _COARSE_CLASSES + 1), below, totals))
    jumps = model.rate_matrix - np.diag(model.rate_matrix.diagonal())
    means = _COARSE_CLASSES * slices.clip(0)
    return SubstitutionModel(model.alphabet, jumps, model.frequencies, True, model.name, means)


def _checked_models(models: object) -> tuple[SubstitutionModel, ...]:
    given = tuple(models) if isinstance(models, Iterable) else ()
    if not given or not all(isinstance(each, SubstitutionModel) for each in given):
        raise ModelError(f"a mixture needs a list of substitution models, not {brief(models)}")
    for other in (each.alphabet for each in given if each.alphabet != given[0].alphabet):
        raise ModelError(
            f"a mixture's models need one alphabet, not {given[0].alphabet.name} and {other.name}"
        )
    return given


def _listed(values: ArrayLike | None) -> tuple[float, ...] | None:
    return None if values is None else tuple(np.asarray(values, float).tolist())
