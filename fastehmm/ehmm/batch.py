"""Arrays of states, broadcast against each other and laid out for a kernel."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..errors import StateError
from ..system.limits import require_memory
from ..system.threads import checked_threads, ordered_map
from .arrays import Integers

# Entries in one call of a kernel: a few milliseconds, so that Ctrl-C is prompt.
_ENTRIES_A_RUN = 1 << 21


class Batch:
    """`rows` holds each operand's distinct rows, unsigned and contiguous.

    Each row of `axes` is a broadcast axis: its length, and the steps that it takes through
    the first and the last operand.
    """

    def __init__(self, operands: Mapping[str, Any], branches: int, largest: int) -> None:
        self._arrays = {role: _integers(given, role, branches) for role, given in operands.items()}
        shapes = [array.shape[:-1] for array in self._arrays.values()]
        try:
            self.shape = shapes[0] if shapes[0] == shapes[-1] else np.broadcast_shapes(*shapes)
        except ValueError:
            raise StateError(f"batches of {shapes[0]} and {shapes[1]} do not broadcast") from None
        self.size = math.prod(self.shape)
        if self.size > _ENTRIES_A_RUN:
            require_memory(8 * self.size, f"A batch of {self.size:,}", "Split it")
        self._branches = branches

        width = max(array.itemsize for array in self._arrays.values())
        if largest > 1 << (8 * width - 1):
            width = 8  # or a negative index, read as unsigned, could be in range
        distinct = [_unsigned(_unbroadcast(array), width) for array in self._arrays.values()]
        self.rows = [array.reshape(-1, branches) for array in distinct]
        first, last = (self._steps(distinct[i].shape[:-1]) for i in (0, -1))
        axes = [axis for axis in zip(self.shape, first, last, strict=True) if axis[0] != 1]
        self.axes = np.array(axes or [(1, 0, 0)], np.intp)

    def _steps(self, shape: tuple[int, ...]) -> list[int]:
        padded = (1,) * (len(self.shape) - len(shape)) + shape
        return [0 if n == 1 else math.prod(padded[axis + 1 :]) for axis, n in enumerate(padded)]

    def run(self, kernel: Callable[[int, int], int], threads: int) -> int:
        """Call `kernel(start, stop)` over every position. Returns the first bad one, or -1."""
        entries = self.size * self._branches
        workers = min(checked_threads(threads), 1 + 16 * entries // _ENTRIES_A_RUN)
        runs = min(self.size, workers * math.ceil(entries / _ENTRIES_A_RUN / workers))
        results = ordered_map(
            lambda run: kernel(self.size * run // runs, self.size * (run + 1) // runs),
            range(runs),
            workers,
        )
        return next((bad for bad in results if bad >= 0), -1)

    def at(self, position: int) -> Iterator[tuple[str, Integers]]:
        """Each operand's state at a position, with a name for it."""
        place = np.unravel_index(position, self.shape)
        for role, array in self._arrays.items():
            state = np.broadcast_to(array, (*self.shape, self._branches))[place]
            yield f"{role} [{', '.join(map(str, place))}]", state


def _integers(given: Any, role: str, branches: int) -> Integers:
    try:
        array = np.asarray(given)
    except ValueError:
        raise StateError(f"{role} rows differ in length: give one entry a branch") from None
    if array.dtype.kind not in "iu":
        raise StateError(f"{role} must hold integers, one a branch, not {array.dtype}")
    if array.shape[-1:] != (branches,):
        raise StateError(
            f"{role} has shape {array.shape}: the last axis needs one entry a branch, {branches}"
        )
    return array


def _unbroadcast(array: Integers) -> Integers:
    return array[tuple(slice(None if stride else 1) for stride in array.strides[:-1])]


def _unsigned(array: Integers, width: int) -> Integers:
    if array.itemsize != width or not (
        array.dtype.isnative and array.flags.c_contiguous and array.flags.aligned
    ):
        array = array.astype(f"{array.dtype.kind}{width}", order="C")
    return array.view(f"u{width}")
