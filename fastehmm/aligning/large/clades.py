"""Two clades become one: by their own posteriors, and by where each lies on the scaffold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ehmm.arrays import Booleans, Integers, summed_by
from ...inference.accuracy import Pairs
from ..merging import interleave
from .doubts import Doubts, resolved
from .profiles import Comparer, Profile
from .scaffold import NOWHERE, Places

# Later merges see a column with this share of the sequences that reach it, and this of all.
_LEAST_SHARE, _FAINTEST = 0.015, 1e-12
_WIDEST, _SPARE_COLUMNS = 4, 200  # a clade's columns, for each of a sequence's; and besides
_SURE, _MARGIN = 0.95, 5  # a chance on the scaffold; columns
_WORTH_PAIRING = 0.03  # a posterior
_UNRELATED = 0.7  # the share of sites that differ, between sequences that count in full


class Clade(NamedTuple):
    profile: Profile
    places: Places
    """The chances are shares of the whole clade."""
    weight: float
    """About its number of unrelated sequences."""


class Merge(NamedTuple):
    """Where two clades' columns went, in the list of both's."""

    sides: tuple[NDArray[np.int32], NDArray[np.int32]]
    is_kept: Booleans
    """The rest are too rare to be paired again."""
    is_paired: Booleans
    chances: NDArray[np.float16]
    """That each is rightly paired, or rightly alone."""
    weights: tuple[float, float]


def merged(
    comparer: Comparer, jobs: Sequence[tuple[Clade, Clade, float]]
) -> list[tuple[Clade, Merge]]:
    """Each job is two clades, and the distance between their leaves."""
    alike = [_on_one_column(first.places, second.places) for first, second, _ in jobs]
    doubts = [
        (_doubts(first, second, own), first.profile, second.profile)
        for (first, second, _), own in zip(jobs, alike, strict=True)
    ]
    return [
        _joined(*job, *evidence)
        for job, *evidence in zip(jobs, resolved(comparer, doubts), alike, strict=True)
    ]


def _on_one_column(first: Places, second: Places) -> Pairs:
    """Gains are the chances that both lie there."""
    owners = np.full(max(first.columns.max(initial=0), second.columns.max(initial=0)) + 2, NOWHERE)
    owners[second.columns] = np.arange(len(second.columns))
    owners[NOWHERE] = NOWHERE
    j = owners[first.columns]
    i = np.flatnonzero(j != NOWHERE)
    return Pairs(i, j[i], (first.chances[i] * second.chances[j[i]]).astype(float))


def _doubts(first: Clade, second: Clade, alike: Pairs) -> Doubts:
    i, j, _ = alike
    is_sure = np.minimum(first.places.chances[i], second.places.chances[j]) > _SURE
    i, j = i[is_sure], j[is_sure]
    if (np.diff(j) <= 0).any():
        i, j = Pairs(i, j, np.ones(len(i))).best()
    return Doubts.around(i, j, (len(first.profile.cover), len(second.profile.cover)), _MARGIN)


def _joined(
    first: Clade, second: Clade, distance: float, direct: Pairs, alike: Pairs
) -> tuple[Clade, Merge]:
    clades, novelty = (first, second), min(distance / (1 + distance) / _UNRELATED, 1)
    own, other = (each.profile.counts.sum(axis=1) / each.weight for each in clades)
    # Between close clades, the scaffold adds only its own errors.
    evidence = Pairs(
        np.append(direct.first, alike.first),
        np.append(direct.second, alike.second),
        np.append(direct.gains * own[direct.first] * other[direct.second], novelty * alike.gains),
    ).summed()
    worth = _WORTH_PAIRING * (1 + novelty) * own[evidence.first] * other[evidence.second]
    chosen = evidence._replace(gains=evidence.gains - worth).chosen()
    i, j = evidence.first[chosen], evidence.second[chosen]
    left, right, width = interleave((i, j), (np.zeros(len(own)), np.ones(len(other))))

    chances, is_paired = np.ones(width), np.zeros(width, bool)
    for side, rows in (left, direct.first), (right, direct.second):
        chances[side] -= summed_by(rows, direct.gains, len(side))
    chances[left[i]] = evidence.gains[chosen] / (own[i] * other[j] * (1 + novelty))
    is_paired[left[i]] = True

    lighter, heavier = sorted((first.weight, second.weight))
    weight = heavier + novelty * lighter
    profile = _profile(clades, (left, right), width, weight / (lighter + heavier))
    is_kept = _worth_keeping(profile, weight)
    places, kept = _places(clades, (left, right), width), np.flatnonzero(is_kept)
    return (
        Clade(profile.at(kept), Places(places.columns[kept], places.chances[kept]), weight),
        Merge(
            (left.astype(np.int32), right.astype(np.int32)),
            is_kept,
            is_paired,
            chances.clip(0, 1).astype(np.float16),
            (first.weight, second.weight),
        ),
    )


def _worth_keeping(profile: Profile, weight: float) -> Booleans:
    held = profile.counts.sum(axis=1)
    is_kept = held > np.maximum(_LEAST_SHARE * profile.cover, _FAINTEST * weight)
    if np.count_nonzero(is_kept) > (most := int(_WIDEST * held.sum() / weight) + _SPARE_COLUMNS):
        is_kept[np.argsort(-held * is_kept, kind="stable")[most:]] = False
    return np.asarray(is_kept)


def _profile(
    clades: Sequence[Clade], sides: Sequence[Integers], width: int, scale: float
) -> Profile:
    counts, cover = np.zeros((width, clades[0].profile.counts.shape[1])), np.zeros(width)
    for (profile, _, _), side in zip(clades, sides, strict=True):
        if len(side):
            counts[side] += profile.counts
            cover += np.interp(np.arange(width), side, profile.cover, 0, 0)
    return Profile(counts * scale, cover * scale)


def _places(clades: Sequence[Clade], sides: Sequence[Integers], width: int) -> Places:
    """Where the two disagree, the surer has its way."""
    columns, chances = np.full((2, width), NOWHERE, np.int32), np.zeros((2, width), np.float32)
    total = sum(clade.weight for clade in clades)
    for k, ((_, places, weight), side) in enumerate(zip(clades, sides, strict=True)):
        columns[k, side], chances[k, side] = places.columns, places.chances * (weight / total)
    own, other = chances
    return Places(
        np.where(own >= other, columns[0], columns[1]),
        np.where(columns[0] == columns[1], own + other, np.maximum(own, other)),
    )
