"""From timings to a verdict.

The median over a session's pairs of slices drops the pairs that a change of speed fell between.
The median over sessions drops the processes that were lucky or unlucky in their memory layout.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple


class Timings(NamedTuple):
    """Seconds a call in one session. Slices at the same place ran back to back."""

    base: Sequence[float]
    head: Sequence[float]

    @property
    def ratio(self) -> float:
        pairs = zip(self.base, self.head, strict=True)
        return math.exp(median(math.log(head / base) for base, head in pairs))


class Verdict(NamedTuple):
    """`ratio` is the working tree's time over the base's, and `ratios` has each session's."""

    name: str
    base_seconds: float
    head_seconds: float
    ratio: float
    ratios: list[float]
    slower: bool


def is_suspect(sessions: Sequence[Timings], threshold: float) -> bool:
    return median(session.ratio for session in sessions) > 1 + threshold


def judge(
    name: str, first: Sequence[Timings], second: Sequence[Timings], threshold: float
) -> Verdict:
    """Slower only if two separate sets of sessions say so, and three sessions in four lean so."""
    sessions = [*first, *second]
    ratios = [session.ratio for session in sessions]
    slower = (
        all(each and is_suspect(each, threshold) for each in (first, second))
        and sorted(ratios)[len(ratios) // 4] > 1 + threshold / 2
    )
    # The base's best time is the steadiest figure, and the ratio carries it to the other side.
    seconds = min(time for session in sessions for time in session.base)
    return Verdict(name, seconds, seconds * median(ratios), median(ratios), ratios, slower)
