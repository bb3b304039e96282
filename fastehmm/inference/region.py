"""The part of a lattice that holds the posterior, found by a backward sweep.

It visits only the cells that the forward sweep's guide says can matter. That it reaches the
same total proves that none was missed.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..errors import ModelError
from ..system.limits import memory_limit
from ._lattice import Lattice
from ._seams import Seams
from ._sweep import Sweep
from .columns import BEYOND_RANGE
from .problem import FORWARD_SHARE, Problem, budget
from .size import check_memory

IMPOSSIBLE = "the sequences have probability zero under this model"
_POOL_BYTES = (24 << 20, 400 << 20)  # for two sequences, and for more
_ATTEMPTS = ((False, 1), (False, 2), (False, 16), (True, 16))  # careful, and how much wider


class Region:
    """Runs both sweeps. `strips` then fills `sweep` with each strip's part in turn."""

    def __init__(
        self, problem: Problem, best: bool = False, traced: bool = False, counted: bool = False
    ) -> None:
        self.problem = problem
        # The bits of margin, and the share of the total that may go missing.
        margin, missing = (16, 0) if best else (40, 1e-8) if traced else (48, 2e-12)
        wanted = problem.job._replace(best=best, backwards=True, traced=traced, counted=counted)
        for careful in (False, True):
            self.log_forward = problem.forward(best, True, careful)
            if self.log_forward == -math.inf:
                raise ModelError(IMPOSSIBLE)
            total = problem.log2_total
            tolerance = missing + 3e-14 * (sum(problem.lengths) + 10) + 1e-15 * abs(total)
            for backward_careful, widening in _ATTEMPTS + ((True, 1e12),) * problem.job.careful:
                self.job = wanted._replace(careful=backward_careful)
                self.loaded = problem.machine.loaded(self.job)
                self.program = self.loaded.program
                if backward_careful or self.loaded.in_range:
                    self._find(total - margin * widening)
                    if abs(self.sweep.log2_total - total) <= tolerance:
                        self.log_backward = problem.natural(self.sweep.log2_total)
                        self._make_room()
                        return
        raise ModelError(f"the forward and backward totals differ: {BEYOND_RANGE}")

    def _check_memory(self, steps: int) -> None:
        steps += self.problem.depth
        check_memory(self.problem.lengths, self.program.layout, self.width, steps, self._seam_bytes)

    def _new_lattice(self) -> Lattice:
        """Its strips are narrower than the forward ones, and line up with them."""
        problem, band = self.problem, self.problem.options.band
        if band is not None:
            band = np.array(problem.lengths[1:])[:, None, None] - band[:, ::-1, ::-1]
        first_lane = -(problem.lengths[0] + 1) % problem.width
        lattice = Lattice(
            problem.kernels,
            self.loaded,
            problem.profiles,
            self.width,
            band,
            backwards=True,
            first_lane=first_lane,
        )
        lattice.fill_tables()
        return lattice

    def _find(self, threshold: float) -> None:
        problem, many = self.problem, len(self.problem.lengths) > 2
        self.width = 16 if many or problem.width % 32 else 32
        self._seam_bytes, self._kept = 0, dict[int, int]()
        self._check_memory(0)
        lattice = self._new_lattice()
        # Where a pool of moderate size is likely to hold every step, none need be filled twice.
        likely = lattice.strips * min(lattice.steps + 1, 64 * problem.depth) + 1
        step_bytes = 8 * lattice.history_rows * (self.width + 8) + 1
        room = min(_POOL_BYTES[many], memory_limit() // 4) // step_bytes
        capacity = min(likely, room) if likely < 4 * room else 0

        seams = Seams(lattice, lattice.strips + 1, empty=True)
        self._new_sweep = partial(Sweep, lattice, seams, lattice.strips, problem.guide, threshold)
        self.sweep = self._new_sweep(max(capacity, lattice.depth))
        for strip in range(lattice.first_strip, lattice.strips):
            seams.make_room(lattice, strip + 1)
            self._fill(strip)
            self._kept[strip] = self.sweep.kept
            self._seam_bytes += seams.shrink(lattice, strip + 1)
            if self._seam_bytes > 1 << 26:
                self._check_memory(0)
            problem.report(FORWARD_SHARE + 0.1 * strip / lattice.strips)
        self.steps = sum(self._kept.values())

    def _make_room(self) -> None:
        self._held = self.steps < self.sweep.capacity
        if self.sweep.capacity < (most := max(self._kept.values()) + 1):
            self._check_memory(most)
            self.sweep = self._new_sweep(most)

    def _fill(self, strip: int) -> None:
        self.sweep.restart(strip)
        while self.sweep.advance(0, budget(self.sweep.lattice)):
            pass

    def strips(self) -> Iterator[None]:
        """From the last."""
        first = self.steps
        for strip, kept in reversed(self._kept.items()):
            first -= kept
            if self._held:
                self.sweep.recall(strip, first, kept)
            else:
                self.sweep.rewind()
                self._fill(strip)
            yield
            self.problem.report(1 - 0.2 * first / self.steps)
