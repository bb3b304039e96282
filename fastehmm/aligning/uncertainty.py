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
from .calibration import Weights, calibration, chances
from .chain_stage import Drawn
from .leaves import Columns, Leaves
from .sampled import histories_on, spaced
from .signs import Grounds
from .witnesses import Verdicts, Witnesses

_DRAWS_FITTED = 4
_MOST_DOUBT = 0.9
_LEVELS = 1000  # of presence, among the cells that share their residues' probabilities


def grounds_of(
    result: Reconstruction,
    leaves: Leaves,
    columns: Columns,
    drawn: Drawn | None,
    reliabilities: Floats | None,
) -> Grounds:
    """`reliabilities` are those of the residues in `columns`, in its order."""
    witnesses, shares = Witnesses(result.history, result.events), None
    if drawn:
        counts, count = [np.zeros(1)] * len(Verdicts._fields), 0
        for rows, width in histories_on(leaves, drawn, result):
            verdicts, count = witnesses.verdicts(rows, width), count + 1
            counts = [total + own for total, own in zip(counts, verdicts, strict=True)]
        shares = Verdicts(*(each / count for each in counts))
    if reliabilities is not None:
        ends = np.cumsum([len(own) for own in columns.values()])
        by_key = dict(zip(columns, np.split(reliabilities, ends[:-1]), strict=True))
        reliabilities = np.concatenate([by_key[leaves.key(n)] for n in leaves.tree.leaves])
    return Grounds(result, witnesses, shares, reliabilities)


def with_uncertainty(grounds: Grounds, given: Parameters, drawn: Drawn | None) -> Reconstruction:
    result, weights = grounds.result, calibration()[grounds.route]
    posteriors = _with_presence(result, presence_of(grounds, weights))
    exact, nearby = event_chances(grounds, weights)
    events = [
        event._replace(probability=own).with_nearby(near)
        for event, own, near in zip(result.events, exact.tolist(), nearby.tolist(), strict=True)
    ]
    estimates = _estimates(result, given, drawn, doubt_of(nearby))
    return replace(result, posteriors=posteriors, events=events, estimates=estimates)


def event_chances(grounds: Grounds, weights: Mapping[str, Weights]) -> tuple[Floats, Floats]:
    """That each event is exactly right, and that one like it lies nearby."""
    if not grounds.result.events:
        return np.empty(0), np.empty(0)
    signs = list(grounds.of_events())
    exact, nearby = (chances(signs, weights[name]) for name in ("exact", "nearby"))
    return exact, np.maximum(exact, nearby)


def presence_of(grounds: Grounds, weights: Mapping[str, Weights]) -> Floats:
    """By cell of an ancestor. Those with a residue in the history have weights of their own."""
    both = {
        name: np.array([[held], [weights["gap"][name]]]) for name, held in weights["held"].items()
    }
    if_held, if_gap = chances(grounds.of_cells(), both)
    return np.asarray(np.where(grounds.is_held, if_held, if_gap))


def doubt_of(nearby: Floats) -> float:
    """The share of the events that may be nowhere near a true one."""
    return min(float((1 - nearby).sum()) / max(len(nearby), 1), _MOST_DOUBT)


def _with_presence(result: Reconstruction, wanted: Floats) -> CellPosteriors:
    starts, places, presence, residues = result.posteriors
    places, presence, is_shared = places.copy(), presence.copy(), places < len(result.symbols)
    presence[places[~is_shared]] = wanted[~is_shared]
    keys = places[is_shared] * (_LEVELS + 1) + np.rint(wanted[is_shared] * _LEVELS).astype(int)
    if len(keys):
        distinct, which = np.unique(keys, return_inverse=True)
        symbols, levels = np.divmod(distinct, _LEVELS + 1)
        places[is_shared] = len(presence) + which
        presence = np.append(presence, (levels / _LEVELS).astype(np.float32))
        residues = np.concatenate([residues, residues[symbols]])
    return CellPosteriors(starts, places, presence, residues)


def _estimates(
    result: Reconstruction, given: Parameters, drawn: Drawn | None, doubt: float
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
        reach = calibration()["pairs"]["reach"]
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
