"""What an alignment says of each residue, by the sequences that are close to its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...ehmm.arrays import Floats, Integers
from ..leaves import width_of

_UNSEEN = 10  # pairs of residues, before the data, which are taken to differ
_MOST_RELATIVES, _FAINTEST = 24, 0.02
_EDGE = 0.04  # of identity, over which a sequence comes to count as a relative


class Sites(NamedTuple):
    """One sequence's residues."""

    shares: Floats
    """Residues x symbols."""
    gaps: Floats
    """The share of its relatives that have a gap there."""
    breaks: Floats
    """How many of their gaps start or end beside it."""

    @staticmethod
    def alone(shares: Floats) -> Sites:
        return Sites(shares, np.zeros(len(shares)), np.zeros(len(shares)))


def differences(columns: Sequence[Integers], codes: Sequence[Integers]) -> Floats:
    """Between each two sequences, the share of their paired residues that differ."""
    rows = np.full((width_of(columns), len(columns)), -1, np.int8)
    for n, own in enumerate(columns):
        rows[own, n] = codes[n]
    found = np.empty((len(columns), len(columns)))
    for n, own in enumerate(columns):
        theirs = rows[own]
        same = np.count_nonzero(theirs == codes[n][:, None].astype(np.int8), axis=0)
        found[n] = 1 - same / (np.count_nonzero(theirs >= 0, axis=0) + _UNSEEN)
    return found


def among_relatives(
    n: int, columns: Sequence[Integers], shares: Sequence[Floats], weights: Floats
) -> Sites:
    """Those of sequence n. `weights` is how much each sequence counts as its relative."""
    own = columns[n]
    relatives = np.argsort(-weights, kind="stable")[:_MOST_RELATIVES]
    relatives = relatives[weights[relatives] > _FAINTEST * weights.max()]
    mixed, gaps, breaks = 1e-3 * shares[n], np.zeros(len(own)), np.zeros(len(own) + 1)
    for other, weight in zip(relatives, weights[relatives] / weights[relatives].sum(), strict=True):
        if len(theirs := columns[other]):
            places = theirs.searchsorted(own).clip(max=len(theirs) - 1)
            has, inside = theirs[places] == own, (theirs[0] <= own) & (own <= theirs[-1])
            mixed += (weight * has)[:, None] * shares[other][places]
            gaps += weight * (inside & ~has)
            is_whole = has[1:] & has[:-1] & (np.diff(places) == 1)
            breaks[1:-1] += weight * ((has[1:] | has[:-1]) & ~is_whole & inside[1:] & inside[:-1])
    return Sites(mixed / mixed.sum(axis=1, keepdims=True), gaps, breaks[1:] + breaks[:-1])


def closeness(differences: Floats, identity: float) -> Floats:
    """From 0 to 1, and a half at this identity."""
    return np.asarray(1 / (1 + np.exp((differences - 1 + identity) / _EDGE)))
