"""One set of sequences under one machine, and the forward sweep over its lattice."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats
from ..errors import ModelError
from ..system.progress import Progress
from ..system.threads import checked_threads, processors, together
from . import instruction_sets
from ._guide import Guide
from ._lattice import Lattice
from ._seams import Seams
from ._sweep import Sweep, finish_all
from .columns import BEYOND_RANGE
from .layout import Job
from .machine import Machine
from .observations import Observation
from .program import Loaded
from .size import check_memory

FORWARD_SHARE = 0.7  # of the work, where a backward sweep follows
_GUIDE_BYTES = 128 << 20
_WIDTHS = range(16, 129, 16)
# Work is lanes x instructions, at a fraction of a nanosecond each.
_WORK_A_CALL = 2e8
_WORK_A_THREAD = 4_000_000


class Options(NamedTuple):
    band: Floats | None = None
    threads: int = 1
    progress: Progress | None = None


class Problem:
    """After a sweep, `job` is the one that succeeded, and `log2_total` is in the kernels' units."""

    def __init__(
        self, machine: Machine, observations: Sequence[Observation], options: Options
    ) -> None:
        self.machine, self.options = machine, options
        self.profiles = [seen.profile for seen in observations]
        self.profiles = self.profiles or [np.empty((0, machine.tables.shape[1]))]
        self.lengths = [len(profile) for profile in self.profiles]
        self.kernels = instruction_sets.kernels("._steps", instruction_sets.chosen())
        self._log_scale = sum([seen.log_scale for seen in observations])
        self._workers = min(checked_threads(options.threads), processors())
        if not machine.values.can_take(math.prod([seen.least for seen in observations])):
            raise ModelError(BEYOND_RANGE)
        gathered = bool(observations) and observations[0].plain
        self.job = Job(banded=options.band is not None, gathered=gathered)
        self.guide: Guide | None = None
        self.log2_total = -math.inf

        self._strides = [1]  # what a residue of each later sequence adds to the time; then the end
        for length in self.lengths[1:]:
            self._strides.append(self._strides[-1] * (length + 2))
        self._times = self._strides.pop()
        self.depth = sum(self._strides) + 2
        """At least as many steps as the longest move goes back."""
        # Sums over many symbols need narrower strips to stay in the nearest cache.
        widest = 128 if gathered or machine.tables.shape[1] <= 8 else 64
        self.width = _width(min(self.lengths[0], 4096), min(self._times, 4096), widest)
        self._strips = self.lengths[0] // self.width + 1

    def natural(self, log2_total: float) -> float:
        return log2_total * math.log(2) + self._log_scale

    def report(self, done: float) -> None:
        if self.options.progress is not None:
            self.options.progress(done)

    def forward(self, best: bool = False, guided: bool = False, careful: bool = False) -> float:
        """The log of the total weight, or of the best path's."""
        for loaded, coast in self._ways(best, careful):
            work = self.work(loaded) // _WORK_A_THREAD
            workers = max(1, min(self._workers, self._strips, work, self._times // 512))
            sweeps = self._new_sweeps(loaded, coast, workers, guided)
            self._run(sweeps, FORWARD_SHARE if guided else 1.0)
            if self._holds(sweeps):
                break
        return self.natural(self.log2_total)

    def _ways(self, best: bool, careful: bool) -> Iterator[tuple[Loaded, bool]]:
        """The programs to try, the quickest first, each with whether to coast."""
        if not careful:
            self.job = self.job._replace(best=best, careful=False)
            loaded = self.machine.loaded(self.job)
            if loaded.in_range:
                if loaded.coast:
                    yield loaded, True
                yield loaded, False
        self.job = self.job._replace(best=best, careful=True)
        yield self.machine.loaded(self.job), False

    def work(self, loaded: Loaded) -> int:
        cells = self._strips * (self._times + self.width) * self.width
        return cells * len(loaded.program.steady.table)

    def _new_sweeps(self, loaded: Loaded, coast: bool, workers: int, guided: bool) -> list[Sweep]:
        layout = loaded.program.layout
        seam_bytes = 8 * self._times * (layout.crossing_rows + 2) * (workers + 1)
        check_memory(self.lengths, layout, self.width, workers * self.depth, seam_bytes)
        band = self.options.band
        lattice = Lattice(self.kernels, loaded, self.profiles, self.width, band, coast=coast)
        self.guide = self._new_guide(lattice) if guided else None
        seams = Seams(lattice, workers + 1)
        return [Sweep(lattice, seams, strip, self.guide) for strip in range(workers)]

    def _run(self, sweeps: list[Sweep], share: float) -> None:
        lattice, workers = sweeps[0].lattice, len(sweeps)
        lattice.fill_tables()
        steps = budget(lattice)

        def advance(sweep: Sweep) -> bool:
            more = sweep.advance(workers, steps)
            if sweep is sweeps[0]:
                strips = sweep.strip + workers * max(sweep.step, 0) / lattice.steps
                self.report(share * min(strips / lattice.strips, 1.0))
            return more and self._holds(sweeps)

        together(advance, sweeps)

    def _holds(self, sweeps: Sequence[Sweep]) -> bool:
        """Take the total. False if a value has left the range that shared exponents can hold."""
        self.log2_total = max([sweep.log2_total for sweep in sweeps])
        return self.job.careful or not any(sweep.out_of_range for sweep in sweeps)

    def _new_guide(self, lattice: Lattice) -> Guide:
        ranges = np.zeros((lattice.strips, 3), np.intp)
        ranges[:, 1] = lattice.steps
        if (band := self.options.band) is not None:
            times = np.tensordot(self._strides, band, 1)
            starts = np.arange(lattice.strips) * lattice.width
            ranges[:, 0] = np.minimum.reduceat(times[0], starts)
            ranges[:, 1] = np.maximum.reduceat(times[1], starts) + lattice.width
        sizes = (ranges[:, 1] - ranges[:, 0]).clip(0)
        ranges[:, 2] = sizes.cumsum() - sizes
        rows, lanes = int(sizes.sum()) + 1, 8 if len(self.lengths) <= 2 else 1
        while lanes < 16 and 4 * rows * lattice.width // lanes > _GUIDE_BYTES:
            lanes *= 2
        shape = rows, lattice.width // lanes
        layout = lattice.loaded.program.layout
        check_memory(self.lengths, layout, self.width, extra=4 * math.prod(shape))
        exponents = np.empty(shape, np.float32)
        if band is not None:
            exponents.fill(-1e15)
        return Guide(lattice, exponents, ranges)


def forward_all(problems: Sequence[Problem]) -> list[float]:
    """Each one's total. The small ones run in one call, so that threads seldom trade the GIL."""
    small = {}
    for problem in problems:
        loaded, coast = next(problem._ways(best=False, careful=False))
        if problem.work(loaded) * len(problems) < _WORK_A_CALL:
            small[problem] = problem._new_sweeps(loaded, coast, 1, False)[0]
    finish_all(list(small.values()))
    return [
        p.natural(p.log2_total) if p in small and p._holds([small[p]]) else p.forward()
        for p in problems
    ]


def budget(lattice: Lattice) -> int:
    """How many steps to take between looks at Ctrl-C."""
    return int(_WORK_A_CALL / lattice.width / (len(lattice.loaded.program.whole.table) + 1)) + 1


@lru_cache(4096)
def _width(first: int, times: int, widest: int) -> int:
    """The strip width that wastes least, a step costing about 32 lanes more than it has."""
    widths = _WIDTHS[: _WIDTHS.index(widest) + 1]
    return min(widths, key=lambda w: (first // w + 1) * (times + w) * (w + 32))
