"""The numbers of one or more models that share a skeleton."""

from collections.abc import Sequence

import numpy as np

from ..ehmm.arrays import Floats, log_of
from ._emissions import split
from .graph import ONE, ZERO
from .layout import Job
from .skeleton import FIRST_WEIGHT, Pattern, Skeleton


class Values:
    """`weights` is model x flattened τ. `tensors` has one for each kind of column, model first.

    `logs` is value x model. A row of `tensors` is a zero and then each emission, whose top is 1.
    `rarest` is each emission's least entry above zero.
    """

    def __init__(self, skeleton: Skeleton, weights: Floats, tensors: Sequence[Floats]) -> None:
        models, moves = len(weights), [kind.move for kind in skeleton.kinds]
        distinct = {
            id(t): (move, t.reshape(models, -1)) for move, t in zip(moves, tensors, strict=True)
        }
        emission_of, tops, self.tensors, self.rarest, self._is_positive = split(
            [move for move, _ in distinct.values()], [t for _, t in distinct.values()], models
        )
        place = {key: k for k, key in enumerate(distinct)}
        places = [place[id(tensor)] for tensor in tensors]
        self.emission_of = tuple([emission_of[k] for k in places])
        values = np.zeros((skeleton.first_top + len(places), models))
        values[ONE] = 1
        values[FIRST_WEIGHT : skeleton.first_top] = weights.take(skeleton.used_weights, 1).T
        values[skeleton.first_top :] = tops.take(places, 0)
        self.logs = log_of(values)

    def can_take(self, least: float) -> bool:
        """Whether no column's weight can underflow, given the least of a product of profiles."""
        lowest: float = min(self.rarest.tolist(), default=1.0)
        return lowest * (1.0 if self._is_positive else least) >= 1e-290

    def pattern(self, job: Job, logs: Floats) -> Pattern:
        """Of `logs`, which may go on past this object's own."""
        if job.traced or job.counted:  # nothing is merged, so only zeros matter
            ties = np.where(logs.max(axis=1) > -np.inf, np.arange(len(logs)), ZERO).tolist()
        else:
            first: dict[bytes, int] = {}
            rows = logs.view(f"V{logs[0].nbytes}").ravel().tolist()
            ties = [first.setdefault(row, i) for i, row in enumerate(rows)]
        return Pattern(tuple(ties), self.emission_of)
