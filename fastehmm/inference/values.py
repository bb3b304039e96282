"""The numbers of one or more models that share a skeleton."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..ehmm.arrays import Floats, log_of
from .graph import SILENT, ZERO
from .layout import Job
from .skeleton import Pattern, Skeleton

_ROUNDING = 4e-15


class Values:
    """`weights` is model x flattened τ. `tensors` has one for each kind of column, model first.

    `logs` is value x model. A row of `tensors` is a zero and then each emission, whose top is 1.
    """

    def __init__(self, skeleton: Skeleton, weights: Floats, tensors: Sequence[Floats]) -> None:
        models = len(weights)
        self._emissions: list[tuple[int, Floats, Floats]] = []
        known: dict[int, tuple[int, Floats]] = {}
        for kind, tensor in zip(skeleton.kinds, tensors, strict=True):
            if id(tensor) not in known:
                known[id(tensor)] = self._emission(kind.move, tensor.reshape(models, -1))
        self.emission_of = tuple([known[id(tensor)][0] for tensor in tensors])
        one, zero = np.ones((models, 1)), np.zeros((models, 1))
        tops = [known[id(tensor)][1] for tensor in tensors]
        self.logs = log_of(
            np.hstack([one, zero, weights[:, skeleton.used_weights], *tops]).T.copy()
        )
        self.tensors = np.hstack([zero, *(tensor for _, tensor, _ in self._emissions)])

    def _emission(self, move: int, tensor: Floats) -> tuple[int, Floats]:
        """And the tensor's top. What differs only by rounding is made equal, and so shared."""
        top = tensor.max(axis=1, keepdims=True)
        if not (move and top.any()):
            return SILENT, np.ones(top.shape) if _close(top, 1.0) else top
        tensor = tensor / (top + (top == 0))
        for emission, (its_move, other, its_top) in enumerate(self._emissions):
            if move == its_move and _close(tensor, other):
                return emission, its_top if _close(top, its_top) else top
        self._emissions.append((move, tensor, top))
        return len(self._emissions) - 1, top

    @cached_property
    def rarest(self) -> Floats:
        """Each emission's least entry above zero."""
        return np.array([each.min(where=each > 0, initial=1) for _, each, _ in self._emissions])

    def can_take(self, least: float) -> bool:
        """Whether no column's weight can underflow, given the least of a product of profiles."""
        lowest, is_positive = self._lowest
        return lowest * (1.0 if is_positive else least) >= 1e-290

    @cached_property
    def _lowest(self) -> tuple[float, bool]:
        entries = self.tensors[:, 1:]
        if lowest := entries.min(initial=1):
            return lowest, True
        return entries.min(where=entries > 0, initial=1), False

    def pattern(self, job: Job, logs: Floats) -> Pattern:
        """Of `logs`, which may go on past this object's own."""
        if job.traced or job.counted:  # nothing is merged, so only zeros matter
            ties = np.where(logs.max(axis=1) > -np.inf, np.arange(len(logs)), ZERO).tolist()
        else:
            first: dict[bytes, int] = {}
            rows = logs.view(f"V{logs[0].nbytes}").ravel().tolist()
            ties = [first.setdefault(row, i) for i, row in enumerate(rows)]
        return Pattern(tuple(ties), self.emission_of)


def _close(values: Floats, others: Floats | float) -> bool:
    return not np.count_nonzero(abs(values - others) > _ROUNDING * others)
