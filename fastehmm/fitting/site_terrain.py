"""The residues' log likelihood as a function of the substitution model's open values."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..ehmm.arrays import Floats
from ..history.observed import Observed
from ..history.residues import Residues
from ..models.site_model import Arrays, along
from ..system.threads import ordered_map
from .coordinates import SubstitutionCoordinates
from .surface import Reading, Terrain

_NUDGE, _INFORMATION_LASTS = 1e-5, 1.4
# The information is judged from columns with about so much work, in residues x symbols squared.
_SAMPLED_WORK, _FEWEST_COLUMNS_A_VALUE = 2e5, 12


def site_terrain(
    families: Sequence[Observed],
    coordinates: SubstitutionCoordinates,
    threads: int = 1,
    least_scale: float | None = None,
) -> Terrain:
    """With `least_scale`, a point has one more coordinate: the log of a factor on all lengths."""
    count = len(coordinates.names)
    needs_times = least_scale is not None or coordinates.moves_rates

    def pruning(family: Observed, point: Floats) -> Residues:
        scale = 1.0 if least_scale is None else math.exp(max(point[-1], least_scale))
        return Residues(family, coordinates.model(point[:count]), lengths=scale * family.lengths)

    def sloped_part(family: Observed, point: Floats) -> tuple[float, Arrays | None, float]:
        residues = pruning(family, point)
        slopes = residues.slopes(times=needs_times, matrices=coordinates.moves_matrices)
        by_scale = residues.lengths[1:] @ slopes.by_lengths if least_scale is not None else 0.0
        return residues.column_logs().sum(), slopes.by_arrays if count else None, by_scale

    @cache
    def samples() -> list[Observed]:
        size = len(families[0].alphabet) ** 2 * len(families)
        columns = _FEWEST_COLUMNS_A_VALUE * (count + 2) / len(families)
        return [
            f.thinned(max(_SAMPLED_WORK / size, columns * len(f.tree.leaves))) for f in families
        ]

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
            sampled: Floats = spread_of((np.transpose(nearby) - here[:, None]) / _NUDGE)
            return sampled * float(_residues_in(families) / _residues_in(samples()))

        if sloped:
            totals = [part[0] for part in parts()]
        else:
            totals = ordered_map(lambda f: pruning(f, point).column_logs().sum(), families, threads)
        return Reading(float(sum(totals)), gradient, information, _INFORMATION_LASTS)

    return read


def _residues_in(families: Sequence[Observed]) -> float:
    return max(sum(family.mean_length * len(family.tree.leaves) for family in families), 1)


def spread_of(scores: Floats) -> Floats:
    """Of the columns' gradients, about their mean."""
    centred = scores - scores.mean(axis=0) if len(scores) else scores
    return np.asarray(centred.T @ centred)
