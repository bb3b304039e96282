"""A reconstruction of an alignment that was found, with that alignment's uncertainty in it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..ehmm.arrays import Floats
from ..fitting.fitter import WEAK_PRIOR, Fitter
from ..history.results import CellPosteriors, Estimate, Reconstruction
from ..models.parameters import Parameters
from ..models.values import Bounds
from ..system.threads import ordered_map
from .calibration import KNOTS, Weights, calibration, chances_at, scores, shape_signs
from .chain_stage import Drawn
from .leaves import Leaves
from .sampled import histories_on, spaced
from .signs import Grounds
from .witnesses import Branches, Witnesses

_DRAWS_FITTED = 4
_MOST_DOUBT = 0.9
_FARTHEST = 50.0  # a score
_LEVELS = 1000  # of presence, among the cells that share their residues' probabilities


def grounds_of(
    result: Reconstruction,
    leaves: Leaves,
    route: str,
    drawn: Drawn | None,
    reliabilities: Floats | None,
) -> Grounds:
    """`reliabilities` are those of the leaves' residues, in the tree's order."""
    witnesses = Witnesses(result.history, result.events)
    shares = witnesses.verdicts(histories_on(leaves, drawn, result)) if drawn else None
    return Grounds(result, witnesses, route, shares, reliabilities)


def with_uncertainty(
    grounds: Grounds, given: Parameters, drawn: Drawn | None, threads: int
) -> Reconstruction:
    result, weights = grounds.result, calibration()[grounds.route]
    exact, nearby = event_chances(grounds, weights, threads)
    events = [
        event._replace(probability=own).with_nearby(near)
        for event, own, near in zip(result.events, exact.tolist(), nearby.tolist(), strict=True)
    ]
    estimates = _estimates(result, given, drawn, doubt_of(nearby), weights.get("reach"))
    posteriors = _with_presence(grounds, weights, threads)
    return replace(result, posteriors=posteriors, events=events, estimates=estimates)


def event_chances(grounds: Grounds, weights: Mapping[str, Weights], threads: int = 1) -> Floats:
    """That each event is exactly right, and that one like it lies nearby."""

    def of_part(part: range) -> Floats:
        if not len((branches := Branches(grounds.witnesses, part)).nodes):
            return np.empty((2, 0))
        signs = list(grounds.of_events(branches))
        exact, nearby = (
            reshaped(scores(signs, weights[name]), grounds, weights[f"{name}, reshaped"])
            for name in ("exact", "nearby")
        )
        return np.array([exact, np.maximum(exact, nearby)])

    return np.hstack(ordered_map(of_part, list(grounds.witnesses.parts()), threads))


def presence_scores(grounds: Grounds, part: range, weights: Mapping[str, Weights]) -> Floats:
    """By cell of an ancestor. Those with a residue in the history have weights of their own."""
    signs = list(grounds.of_cells(part))
    return np.where(grounds.is_held(part), *(scores(signs, weights[k]) for k in ("held", "gap")))


def reshaped(found: Floats, grounds: Grounds, weights: Weights) -> Floats:
    """Probabilities, from scores. How far a score can be trusted goes by the family's doubt."""
    ends = np.array([-_FARTHEST, *KNOTS, _FARTHEST])
    at_ends = scores(shape_signs(ends, grounds.doubt, grounds.is_protein), weights)
    return chances_at(np.interp(found, ends, np.maximum.accumulate(at_ends)))


def doubt_of(nearby: Floats) -> float:
    """The share of the events that may be nowhere near a true one."""
    return min(float((1 - nearby).sum()) / max(len(nearby), 1), _MOST_DOUBT)


def _with_presence(
    grounds: Grounds, weights: Mapping[str, Weights], threads: int
) -> CellPosteriors:
    """Cells that share their residues' probabilities get a row for each level of presence."""
    (starts, old, presence, residues), size = grounds.result.posteriors, len(grounds.result.symbols)
    places, presence, is_used = (
        np.empty_like(old),
        presence.copy(),
        np.zeros((_LEVELS + 1) * size, bool),
    )
    parts = {
        part: slice(starts[part.start], starts[part.stop]) for part in grounds.witnesses.parts()
    }

    def set_part(part: range) -> None:
        wanted = reshaped(presence_scores(grounds, part, weights), grounds, weights["present"])
        is_shared = (own := old[parts[part]]) < size
        presence[own[~is_shared]] = wanted[~is_shared]
        keys = np.rint(wanted * _LEVELS).astype(own.dtype) * size + own
        places[parts[part]], is_used[keys[is_shared]] = np.where(is_shared, keys, own), True

    ordered_map(set_part, list(parts), threads)
    if not is_used.any():
        return CellPosteriors(starts, places, presence, residues)
    rows = len(presence) + is_used.cumsum() - 1
    for cells in parts.values():
        is_shared = old[cells] < size
        places[cells][is_shared] = rows[places[cells][is_shared]]
    levels, symbols = np.divmod(np.flatnonzero(is_used), size)
    presence = np.append(presence, (levels / _LEVELS).astype(np.float32))
    return CellPosteriors(starts, places, presence, np.vstack([residues, residues[symbols]]))


def _estimates(
    result: Reconstruction,
    given: Parameters,
    drawn: Drawn | None,
    doubt: float,
    reach: Weights | None,
) -> dict[str, Estimate]:
    """The values stay those of the alignment. The indel model's intervals only widen."""
    found, kind = dict(result.estimates), result.model.indel_class()
    kinds = {"insertions_per_site": Bounds(), "deletions_per_site": Bounds()}
    kinds |= {n: b for n, b in (kind.bounds() if kind else {}).items() if isinstance(b, Bounds)}
    names = [name for name in kinds if name in found and found[name].low < found[name].high]
    if not names:
        return found
    # The draws count missing ends and flanks as indels.
    is_whole = not result.extents and result.core == range(result.history.width)
    if drawn and is_whole:
        theirs = _fitted_to_draws(result, given, drawn, doubt)
        for name in names:
            (value, low, high), other = found[name], theirs[name]
            found[name] = Estimate(value, min(low, other.low), max(high, other.high))
    else:
        reach = reach or calibration()["pairs"]["reach"]
        for name in names:
            found[name] = widened(found[name], kinds[name], *(doubt * reach[k] for k in "-+"))
    return found


def _fitted_to_draws(
    result: Reconstruction, given: Parameters, drawn: Drawn, doubt: float
) -> dict[str, Estimate]:
    """Several draws hold one family's information, less the share that is in `doubt`."""
    leaves, nodes = drawn.working, range(len(drawn.working.tree))
    draws = [leaves.observed(d.columns(nodes), d.width) for d in spaced(drawn, _DRAWS_FITTED)]
    spread = WEAK_PRIOR._replace(deviation=WEAK_PRIOR.deviation / math.sqrt(len(draws)))
    fitter = Fitter(draws, given, spread=spread, beam=1, tolerance=0.05)
    fitter.model = fitter.model.with_values(result.model.indel_values())
    fitter.fit_indels()
    return fitter.estimates(widening=math.sqrt(len(draws) / (1 - doubt)))


def widened(estimate: Estimate, bounds: Bounds, down: float, up: float) -> Estimate:
    """With independent errors of these sizes, in the coordinate of its bounds."""
    middle, low, high = (bounds.coordinates(value)[0] for value in estimate)
    low, high = middle - math.hypot(middle - low, down), middle + math.hypot(high - middle, up)
    low, high = min(bounds.value([low]), estimate.low), max(bounds.value([high]), estimate.high)
    return Estimate(estimate.value, low, high)
