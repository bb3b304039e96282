"""A fixed alignment's log likelihood, with its derivative by every value and length.

What has a weight of zero is never counted, yet it has a slope. So a value at its bound, or a length
of zero, is moved inside by too little to show in any other figure.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import EHMMError, ModelError
from ..models.alphabets import DNA
from ..models.catalogue import preset
from ..models.indels import IndelModel
from ..models.parameters import Parameters
from ..models.site_model import WITHOUT_MATRICES, Arrays, SiteModel, along, rise
from ..models.values import Bounds
from .branches import Terms, terms_of
from .gaps import Gaps
from .indel_slopes import Branches, Curve, IndelSlopes
from .observed import Observed
from .residues import Residues
from .results import Gradient, Score
from .sites import Sites

_JUST_INSIDE, _LEAST_LENGTH = 1e-20, 1e-300
_LEAST_RATE = 1e-60  # it must lose to any chain of other substitutions
_SHORT = 1e-4  # on a shorter branch, a search drops patterns whose slopes still matter
# To find those, search this far inside. They are then likely enough for a narrower beam.
_SEARCHED_INSIDE, _NARROWER = 0.01, 3
_LEAST_LENGTH_SCALE = 0.1
_STEP = 1e-5

type _Variables = dict[str, tuple[Callable[[float], IndelModel], float, Bounds]]
"""By name: the model as a function of the value, the value, and its bounds."""


def score_with_gradient(
    observed: Observed, given: Parameters, model: Parameters, beam: int
) -> Score:
    """`model` is `given`, completed."""
    residues, sites, by_residues = _residues(observed, model)
    indel, notes = model.indel_model(observed.alphabet), []
    terms = terms_of(indel, observed.lengths[1:])
    if isinstance(model.indel, IndelModel):
        variables = _own_variables(indel, terms, observed.lengths[1:])
        if variables.keys() != indel.values().keys():
            notes.append(
                f"the gradient lacks the indel model's parameters, as {type(indel).__name__} "
                "cannot be made again from them alone: give the class, with its values"
            )
    else:
        variables = _variables(observed, given, indel)
    gaps, exact, by_gaps = _gaps(observed, indel, terms, variables, beam)
    by_residues["lengths"] += by_gaps.pop("lengths")
    score = Score(residues + gaps, exact, model, notes)
    return score.with_more(sites=sites, gradient=by_gaps | by_residues)


def _least_length(lengths: Floats) -> float:
    """What stands for zero."""
    return max(min(_JUST_INSIDE, 1e-12 * lengths[lengths > 0].min(initial=1)), _LEAST_LENGTH)


def _residues(observed: Observed, model: Parameters) -> tuple[float, Sites, Gradient]:
    sites = model.site_model(observed.alphabet)
    given = sites.presets | model.site_values()
    values = {name: np.asarray(value, float) for name, value in given.items()}
    lengths = observed.lengths.clip(_least_length(observed.lengths))
    true = Residues(observed, model.substitution_model(observed.alphabet), least_share=0)
    if all(value.all() for value in values.values()) and observed.lengths[1:].all():
        inside = true
    else:
        given = {name: np.where(x, x, _LEAST_RATE).tolist() for name, x in values.items()}
        inside = Residues(observed, sites.model(given), lengths=lengths, least_share=0)
    slopes = inside.slopes(matrices=bool(given.keys() - WITHOUT_MATRICES))
    gradient: Gradient = {}
    for name, value in values.items():
        by_entry = partial(_derivative, slopes.by_arrays, sites, given, name)
        found = np.array(list(map(by_entry, range(value.size))))
        gradient[name] = found if value.ndim else found.item()
    gradient["lengths"] = np.append(0.0, slopes.by_lengths)
    return true.log_likelihood(), true.sites(), gradient


def _derivative(
    slopes: Arrays, sites: SiteModel, values: Mapping[str, Any], name: str, entry: int
) -> float:
    """By one entry of a value. The model's arrays are differenced upward, to second order."""
    value = np.asarray(values[name], float)
    x, direction = value.flat[entry], (np.arange(value.size) == entry).reshape(value.shape)
    # Each is smooth on the scale of its list, or of 1, but these two have a pole.
    scale = {"gamma": x, "invariant": 1 - x}.get(name, value.max() if value.ndim else max(x, 0.1))

    here, near, far = (
        sites.arrays({**values, name: moved.tolist()}, name not in WITHOUT_MATRICES)
        for moved in (value + steps * _STEP * scale * direction for steps in range(3))
    )
    return along(slopes, rise(here, near, _STEP * scale / 2)) - along(
        slopes, rise(here, far, 2 * _STEP * scale)
    )


def _variables(observed: Observed, given: Parameters, indel: IndelModel) -> _Variables:
    """An open value follows a given one, as it would in another call. Nothing follows an open."""
    kind, bounds, stated = type(indel), indel.bounds(), given.indel_values()

    def changed(values: Mapping[str, Any], name: str, x: float) -> IndelModel:
        return preset(kind, observed.alphabet == DNA, observed.mean_length, {**values, name: x})

    variables: _Variables = {}
    values, covered = indel.values(), set[str]()
    for name, value in stated.items():
        meant = kind.shorthands.get(name, (name,))
        covered.update(meant)
        own_bounds = bounds[meant[0]] if meant else Bounds()
        variables[name] = partial(changed, stated, name), value, own_bounds
    for name, value in values.items():
        if name not in covered:
            variables[name] = partial(changed, values, name), value, bounds[name]
    return variables


def _own_variables(indel: IndelModel, terms: Terms, lengths: Floats) -> _Variables:
    """None, unless the model's parameters are enough to make it again."""

    def changed(name: str, x: float) -> IndelModel:
        return indel.with_values({name: x})

    with suppress(TypeError, EHMMError):
        if indel.values() and np.array_equal(
            terms_of(indel.with_values({}), lengths).logs, terms.logs
        ):
            bounds = indel.bounds()
            return {n: (partial(changed, n), x, bounds[n]) for n, x in indel.values().items()}
    return {}


def _gaps(
    observed: Observed, indel: IndelModel, terms: Terms, variables: _Variables, beam: int
) -> tuple[float, bool, Gradient]:
    lengths, gaps = observed.lengths[1:], Gaps(observed, terms, beam)
    (total, counts), exact = gaps.counts(terms.logs), gaps.exact
    del gaps
    slopes = IndelSlopes(Branches(indel, lengths), counts)

    def from_inside(curve: Curve, x: float, bounds: Bounds, nudge: float) -> Floats:
        """By a search of its own."""
        toward = bounds.high if x == bounds.low else bounds.low
        further = math.copysign(min(_SEARCHED_INSIDE, abs(toward - x) / 100), toward - x)
        inside = math.nextafter(x + math.copysign(nudge, further), toward)
        there = terms_of(*curve(inside))
        try:
            search = Gaps(observed, terms_of(*curve(x + further)), -(-beam // _NARROWER))
        except ModelError:  # so far inside, the model is out of its range
            search = Gaps(observed, there, beam)
        return IndelSlopes(curve(inside), search.counts(there.logs)[1]).along(curve, inside, bounds)

    gradient: Gradient = {}
    for name, (changed, x, bounds) in variables.items():

        def curve(x: float, changed: Callable[[float], IndelModel] = changed) -> Branches:
            return Branches(changed(x), lengths)

        if x in bounds[:2]:
            gradient[name] = float(from_inside(curve, x, bounds, _JUST_INSIDE).sum())
        else:
            gradient[name] = float(slopes.along(curve, x, bounds).sum())

    is_short = lengths == 0 if exact else lengths < _SHORT
    scales = lengths.clip(_LEAST_LENGTH_SCALE)
    moving = scales * ~is_short
    least = 1 - (lengths / scales)[~is_short].min(initial=1)
    by_lengths = slopes.along(
        lambda x: Branches(indel, lengths + (x - 1) * moving), 1, Bounds(least)
    )
    by_lengths[1:] /= scales
    if is_short.any():
        nudge = _least_length(lengths)
        by_lengths += from_inside(
            lambda x: Branches(indel, lengths + x * is_short), 0, Bounds(), nudge
        )
    return total, exact, gradient | {"lengths": by_lengths}
