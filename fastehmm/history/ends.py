"""Tells the ends of fragments, and flanks that few sequences have, from indels.

An overhang is the run of indels with which a branch of the sparest history begins, or ends. It is
either an indel, as common and as long as those inside the family, or a cut, which may have any
length and takes no time.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..ehmm.arrays import Booleans, Floats, Integers
from ._ends import overhangs
from ._paths import Paths
from .gaps import screened
from .observed import Observed

# Before the data, one indel has been seen at this rate, and two of this length.
_USUAL_RATE, _USUAL_LENGTH = 0.05, 3.0
_TAIL = 5  # the power by which the share of longer indels falls. Real ones outlast a geometric law
_END_SITES = 3  # an end takes indels as so many sites do, for one may hang over it
_CUTS_SEEN, _ENDS_SEEN = 0.2, 40  # before the data
_LOG_LONGEST_CUT = 7  # a cut's length is even in log, up to this
_LEAST_COINCIDENCE = 0.05  # that a whole clade is cut alike, given that one of its leaves is
_SURE = 0.75
_FULL_WORTH = 3  # of a residue in a full column, against one in a sparse column


def read_ends(observed: Observed, missing_ends: bool | None) -> list[str]:
    """Marks every end gap as missing, or none, or if `None` those that are cuts. Returns notes."""
    width = observed.width
    if missing_ends:
        observed.leave_out(_end_gaps(observed), (0, 0))
    if missing_ends is not None or not width or _has_ancestors(observed):
        return []
    found, matches, events = overhangs(_sparest_history(observed))
    is_cut = _are_cuts(found["size"], matches, events, observed)
    if not is_cut.any():
        return []
    occupancy = observed.known.occupancy(observed.tree.leaves)
    cuts, gaps = np.where(is_cut, found, np.zeros_like(found)), _end_gaps(observed)
    left, right = _flank(occupancy, cuts[0]), _flank(occupancy[::-1], cuts[1])
    flanks = (left, right) if left + right < width else (0, 0)
    missing = np.array([_missing(observed, cuts[e], gaps[e], flanks[e]) for e in (0, 1)])
    observed.leave_out(missing, flanks)
    return _notes(int((np.array(flanks) < missing.T).any(axis=1).sum()), flanks, width)


def _has_ancestors(observed: Observed) -> bool:
    """A given history says what its events are."""
    return bool((observed.has_row & ~observed.is_leaf).any())


def _end_gaps(observed: Observed) -> Integers:
    """2 x nodes: the columns before each leaf's first residue, and after its last."""
    known = observed.known
    gaps, filled = np.full((2, known.nodes), known.width), np.flatnonzero(known.sizes)
    gaps[0, filled] = known.columns[known.starts[filled]]
    gaps[1, filled] = known.width - 1 - known.columns[known.starts[filled + 1] - 1]
    return np.asarray(gaps * observed.is_leaf)


def _sparest_history(observed: Observed) -> Paths:
    """Column by column, with the fewest events. The root's residues cost nothing."""
    costs = np.ones((len(observed.tree), 4))
    costs[:, 0] = costs[0] = 0
    return Paths(observed, screened(observed, costs, -math.inf)[0])


def _are_cuts(sizes: Integers, matches: Integers, events: Integers, observed: Observed) -> Booleans:
    """Each overhang is judged by the share of cuts among the others."""
    rate = (events.sum() + 1) / (matches @ observed.lengths + 1 / _USUAL_RATE)
    length, is_leaf = sizes.clip(1), observed.is_leaf
    times, top = observed.lengths.copy(), list(observed.tree.children[0])
    if len(top) == 2:  # an indel would do on either branch
        times[top] = times[top].sum()
    as_indel = _END_SITES * rate * times * _share_of_length(length, events)
    shares = np.zeros(sizes.shape)
    for _ in range(30):
        cut = (shares.sum() - shares + _CUTS_SEEN) / (2 * is_leaf.sum() + _ENDS_SEEN)
        # Above a cut, an overhang is the other child's own, and so no coincidence.
        alone = np.tile(is_leaf.astype(float), (2, 1))
        np.maximum.at(alone, (slice(None), observed.parents[1:]), shares[:, 1:])
        as_cut = cut * np.maximum(alone, cut.clip(_LEAST_COINCIDENCE))
        as_cut /= length * _LOG_LONGEST_CUT
        shares = (sizes > 0) * as_cut / (as_cut + as_indel)
    return shares > _SURE


def _share_of_length(length: Integers, events: Integers) -> Floats:
    """By a power law with the events' mean, or by those within a factor of 2 if that is more.

    The longest event is no precedent: sisters that are cut at opposite ends leave a long one.
    """
    events = events - (np.arange(len(events)) == np.flatnonzero(events).max(initial=-1))
    count, longest = events.sum() + 2, len(events) - 1
    scale = (_TAIL - 1) * (events @ np.arange(len(events)) + 2 * _USUAL_LENGTH) / count
    longer = (1 + np.array([length - 1, length]) / scale) ** -_TAIL
    up_to, low, high = events.cumsum(), length // 2, (2 * length).clip(max=longest)
    near = (up_to[high] - up_to[low]) / count / (2 * length - low)
    return np.asarray(np.maximum(longer[0] - longer[1], near))


def _flank(occupancy: Integers, cuts: NDArray[np.void]) -> int:
    """The first columns, whose residues lie mostly in sparse columns, if some cut's do too."""
    worth = np.where(2 * occupancy < occupancy.max(), occupancy, -_FULL_WORTH * occupancy)
    totals, reaches = np.cumsum([0, *worth]), np.maximum(cuts["deleted"], cuts["inserted"])
    return int(totals[: reaches[totals[reaches] > 0].max(initial=0) + 1].argmax())


def _missing(observed: Observed, cuts: NDArray[np.void], gaps: Integers, flank: int) -> Integers:
    """At one end, the columns in which each leaf's gaps are missing data."""
    reach = cuts["deleted"].astype(np.intp)
    for n in range(1, len(reach)):
        reach[n] = max(reach[n], reach[observed.parents[n]])
    # Where most neighbours were cut, the sparest history has the others insert.
    inserted = cuts["before_inserted"][cuts["inserted"] > flank].clip(flank)
    is_short = (reach > flank) | (gaps > inserted.min(initial=gaps.max()))
    missing = np.where(is_short, np.maximum(reach, gaps), 0).clip(flank)
    return np.asarray(missing * observed.is_leaf)


def _notes(fragments: int, flanks: tuple[int, int], width: int) -> list[str]:
    ranges = [(1, flanks[0]), (width - flanks[1] + 1, width)]
    columns = " and ".join(f"{first}-{last}" for first, last in ranges if first <= last)
    readings = [f"the end gaps of {fragments:,} of the sequences as missing data"] * bool(fragments)
    readings += [f"columns {columns} as flanks, which have no events"] * bool(columns)
    remedy = "to count every end gap as an indel, give --no-missing-ends"
    return [f"read {', and '.join(readings)}; {remedy}"] if readings else []
