"""The residues' log likelihood as a function of the substitution model's open values."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..ehmm.arrays import Floats
from ..history.residues import Residues
from ..models.site_model import Arrays, along
from ..system.threads import ordered_map
from .coordinates import SubstitutionCoordinates
from .distinct import Distinct, spread_of
from .surface import Reading, Terrain

_NUDGE = 1e-5
# The information is judged from columns with about so much work, in residues x symbols squared.
_SAMPLED_WORK, _FEWEST_COLUMNS_A_VALUE = 2e5, 12


def site_terrain(
    families: Sequence[Distinct],
    coordinates: SubstitutionCoordinates,
    threads: int = 1,
    least_scale: float | None = None,
) -> Terrain:
    """With `least_scale`, a point has one more coordinate: the log of a factor on all lengths."""
    count = len(coordinates.names)
    needs_times = least_scale is not None or coordinates.moves_rates

    def pruning(columns: Distinct, point: Floats) -> Residues:
        scale = 1.0 if least_scale is None else math.exp(max(point[-1], least_scale))
        return columns.pruned(coordinates.model(point[:count]), scale * columns.family.lengths)

    def sloped_part(columns: Distinct, point: Floats) -> tuple[float, Arrays | None, float]:
        residues = pruning(columns, point)
        slopes = residues.slopes(times=needs_times, matrices=coordinates.moves_matrices)
        by_scale = residues.lengths[1:] @ slopes.by_lengths if least_scale is not None else 0.0
        return residues.total(), slopes.by_arrays if count else None, by_scale

    @cache
    def samples() -> list[Distinct]:
        first = families[0].family
        affordable = _SAMPLED_WORK / (len(first.alphabet) ** 2 * len(first.tree.leaves))
        columns = max(affordable, _FEWEST_COLUMNS_A_VALUE * (count + 2))
        return [each.sample(max(columns / len(families), 1)) for each in families]

    def sampled_logs(point: Floats) -> Floats:
        return np.hstack(ordered_map(lambda f: pruning(f, point).column_logs(), samples(), threads))

    def read(point: Floats, sloped: bool) -> Reading:
        @cache
        def parts() -> list[tuple[float, Arrays | None, float]]:
            return ordered_map(lambda family: sloped_part(family, point), families, threads)

        @cache
        def gradient() -> Floats:
            _, slopes, by_scale = zip(*parts(), strict=True)
            changes = coordinates.changes(point[:count])
            found = [sum(along(each, change) for each in slopes) for change in changes]
            if least_scale is not None:
                found.append(sum(by_scale) * (point[-1] >= least_scale))
            return np.array(found)

        def information() -> Floats:
            """The spread of the columns' own gradients."""
            here, *nearby = map(sampled_logs, [point, *(point + _NUDGE * np.eye(len(point)))])
            scores = (np.transpose(nearby) - here[:, None]) / _NUDGE
            return spread_of(scores, np.hstack([each.uses for each in samples()]))

        if sloped:
            totals = [part[0] for part in parts()]
        else:
            totals = ordered_map(lambda f: pruning(f, point).total(), families, threads)
        return Reading(float(sum(totals)), gradient, information)

    return read
