"""The gaps' log likelihood, from transducers that are made at a grid of lengths."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ..ehmm.arrays import Floats
from ..system.threads import ordered_map
from .coordinates import IndelCoordinates
from .surface import OUT_OF_RANGE, Reading, Terrain

type Counter = Callable[[Floats], tuple[float, Floats]]
"""From each node's log weights to the log likelihood and its derivatives by them."""

_NUDGE = 1e-6


def gap_terrain(
    coordinates: IndelCoordinates,
    lengths: Floats,
    families: Sequence[tuple[Floats, Counter]],
    threads: int,
) -> Terrain:
    """`lengths` are the grid's points. Each family has its `Grid.shares` and a counter."""

    def read(point: Floats, sloped: bool) -> Reading:
        logs, gradient = coordinates.table(point, lengths)

        def pooled(family: tuple[Floats, Counter]) -> tuple[float, Floats]:
            shares, counter = family
            total, counts = counter(np.tensordot(shares, logs, 1))
            return total, np.tensordot(shares.T, counts, 1)

        parts = ordered_map(pooled, families, threads)
        counts = np.sum([counts for _, counts in parts], axis=0)

        def information() -> Floats:
            """As if the ancestors were known."""
            slopes = np.zeros((len(point), counts.size))
            for row, nudged in zip(slopes, point + _NUDGE * np.eye(len(point)), strict=True):
                with suppress(*OUT_OF_RANGE):
                    row[:] = (coordinates.table(nudged, lengths).logs - logs).ravel() / _NUDGE
            return np.asarray(slopes * abs(counts).ravel() @ slopes.T)

        total = sum(total for total, _ in parts)
        return Reading(total, lambda: gradient(counts), information, renews=True)

    return read
