"""One set of sequences under one machine: its size, and the sweeps over its lattice.

The forward sweep alone gives a likelihood. For anything more it leaves a guide, and a backward
sweep visits only the cells that matter. That it reaches the same total proves none was missed.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Floats
from ..errors import ModelError, TooLargeError
from ..limits import format_count, memory_limit, require_memory, work_limit
from ..threads import checked_threads, processors, together
from . import instruction_sets
from ._lattice import Lattice
from ._sweep import Guide, Seams, Sweep
from .columns import BEYOND_RANGE
from .layout import Job
from .machine import Machine
from .observations import Observation
from .program import Program

Progress = Callable[[float], object]
"""Called now and then with the share of the work that is done."""

IMPOSSIBLE = "the sequences have probability zero under this model"
MOST_SEQUENCES = 8
MOST_STATES = 400_000
_WAY_OUT = "Use fewer or shorter sequences, a band (--band) or a model with fewer states (tkf91)"
_GUIDE_BYTES = 128 << 20
_POOL_BYTES = (24 << 20, 400 << 20)  # for two sequences, and for more
_ATTEMPTS = ((False, 1), (False, 2), (False, 16), (True, 16))  # careful, and how much wider
_WIDTHS = (16, 32, 48, 64, 96, 128)
_WORK_A_CALL = 3e8  # lanes x instructions: some tens of milliseconds


class Options(NamedTuple):
    band: Floats | None = None
    threads: int = 1
    progress: Progress | None = None


def check_size(ehmm: EHMM, lengths: Sequence[int], band: Floats | None) -> None:
    """Refuse a lattice that is past a limit, before anything is built for it."""
    if band is None:
        cells = math.prod(length + 1 for length in lengths)
    else:
        cells = int((band[:, 1] - band[:, 0] + 1).clip(0).prod(axis=0).sum())
    states = ehmm.rough_state_count()
    if len(lengths) > MOST_SEQUENCES:
        limit = f"{MOST_SEQUENCES} sequences"
    elif states > MOST_STATES:
        limit = f"{MOST_STATES:,} states"
    elif cells * states > work_limit():
        limit = f"{work_limit():.3g} cells x states, which FASTEHMM_MAX_WORK raises"
    else:
        return
    raise TooLargeError(
        f"The lattice of {len(lengths)} sequences has {format_count(cells)} cells of "
        f"{format_count(states)} states, and the limit is {limit}. {_WAY_OUT}."
    )


@lru_cache(4096)
def _width(first: int, times: int, widest: int) -> int:
    """The strip width that wastes least, a step costing about 32 lanes more than it has."""
    return min(
        _WIDTHS[: _WIDTHS.index(widest) + 1],
        key=lambda w: (first // w + 1) * (times + w) * (w + 32),
    )


class Problem:
    def __init__(
        self, machine: Machine, observations: Sequence[Observation], options: Options
    ) -> None:
        self.machine, self._options = machine, options
        self.profiles = [seen.profile for seen in observations]
        self.profiles = self.profiles or [np.empty((0, machine.tables.shape[1]))]
        self.lengths = [len(profile) for profile in self.profiles]
        self._log_scale = sum(seen.log_scale for seen in observations)
        self._times = math.prod(length + 2 for length in self.lengths[1:])
        self._kernels = instruction_sets.kernels(instruction_sets.chosen())
        self._workers = min(checked_threads(options.threads), processors())
        least = 1.0 if machine.is_positive else math.prod(seen.least for seen in observations)
        if machine.least * least < 1e-290:
            raise ModelError(BEYOND_RANGE)
        gathered = bool(observations) and observations[0].plain
        self._job = self.job = Job(banded=options.band is not None, gathered=gathered)
        # Sums over many symbols need narrower strips to stay in the nearest cache.
        widest = 128 if gathered or machine.tables.shape[1] <= 8 else 64
        self._width = _width(min(self.lengths[0], 4096), min(self._times, 4096), widest)
        self.log_total = -math.inf

    def forward(self, best: bool = False, guided: bool = False, careful: bool = False) -> float:
        """The log of the total weight, or of the best path's."""
        for rigour in range(2 * careful, 3):  # coast; an exponent a cell; an exponent a value
            self.job = self._job._replace(best=best, careful=rigour == 2)
            program = self.machine.program(self.job)
            usable = (program.in_range and program.coasting, program.in_range, True)[rigour]
            if usable and self._sweep_forward(program, guided, coast=rigour == 0):
                break
        self.log_total = self._log2_total * math.log(2) + self._log_scale
        return self.log_total

    def _require(self, program: Program, width: int, entries: int, extra: int = 0) -> None:
        times = self._times + 3 * width
        tables = (
            times * program.layout.time_rows
            + 2 * (self.lengths[0] + width) * program.layout.lane_rows
        )
        needed = 8 * (tables + entries * len(program.layout.exponent_rows) * (width + 8)) + extra
        shape = " x ".join(f"{length + 1:,}" for length in self.lengths)
        require_memory(needed, f"A lattice of {shape} cells", _WAY_OUT)

    def _depth(self) -> int:
        """At least as many steps as the longest move goes back."""
        return 2 * self._times // (self.lengths[-1] + 2) + 3

    def _sweep_forward(self, program: Program, guided: bool, coast: bool) -> bool:
        """False if a value left the range that shared exponents can hold."""
        strips = self.lengths[0] // self._width + 1
        work = strips * self._times * self._width * len(program.steady.table)
        workers = max(1, min(self._workers, strips, work // 4_000_000, self._times // 512))
        seam_bytes = 8 * self._times * (program.layout.crossing_rows + 2) * (workers + 1)
        self._require(program, self._width, workers * self._depth(), seam_bytes)
        band = self._options.band
        lattice = Lattice(self._kernels, program, self.profiles, self._width, band, coast=coast)
        self._guide = self._new_guide(lattice) if guided else None
        seams = Seams(lattice, workers + 1)
        sweeps = [Sweep(lattice, seams, strip, self._guide) for strip in range(workers)]
        steps, careful = budget(lattice), self.job.careful

        def advance(sweep: Sweep) -> bool:
            more = sweep.advance(workers, steps)
            if sweep is sweeps[0]:
                done = (sweep.strip + workers * max(sweep.step, 0) / lattice.steps) / strips
                self._report(min(done, 1.0) * (0.7 if guided else 1))
            return more and (careful or not any(each.out_of_range for each in sweeps))

        together(advance, sweeps)
        self._log2_total = max(sweep.log2_total for sweep in sweeps)
        return careful or not any(sweep.out_of_range for sweep in sweeps)

    def _report(self, done: float) -> None:
        if self._options.progress is not None:
            self._options.progress(done)

    def _new_guide(self, lattice: Lattice) -> Guide:
        ranges = np.zeros((lattice.strips, 3), np.intp)
        ranges[:, 1] = lattice.steps
        if (band := self._options.band) is not None:
            times = np.tensordot(self.strides(), band, 1)
            starts = np.arange(lattice.strips) * lattice.width
            ranges[:, 0] = np.minimum.reduceat(times[0], starts)
            ranges[:, 1] = np.maximum.reduceat(times[1], starts) + lattice.width
        sizes = (ranges[:, 1] - ranges[:, 0]).clip(0)
        ranges[:, 2] = sizes.cumsum() - sizes
        rows, lanes = int(sizes.sum()) + 1, 8 if len(self.lengths) <= 2 else 1
        while lanes < 16 and 4 * rows * lattice.width // lanes > _GUIDE_BYTES:
            lanes *= 2
        self._require(lattice.program, lattice.width, 0, 4 * rows * lattice.width // lanes)
        exponents = np.empty((rows, lattice.width // lanes), np.float32)
        if band is not None:
            exponents.fill(-1e15)
        return Guide(lattice, exponents, ranges)

    def strides(self) -> list[int]:
        """What one residue of each sequence after the first adds to the time."""
        sizes = [length + 2 for length in self.lengths[1:]]
        return [math.prod(sizes[:d]) for d in range(len(sizes))]

    def backward(self, best: bool = False, traced: bool = False, counted: bool = False) -> Sweep:
        """Run both sweeps. Returns the one that `strips` fills."""
        # The bits of margin, and the share of the total that may go missing.
        margin, missing = (16, 0) if best else (40, 1e-8) if traced else (48, 2e-12)
        wanted = self._job._replace(best=best, backwards=True, traced=traced, counted=counted)
        for careful in (False, True):
            if self.forward(best, True, careful) == -math.inf:
                raise ModelError(IMPOSSIBLE)
            tolerance = missing + 3e-14 * (sum(self.lengths) + 10) + 1e-15 * abs(self._log2_total)
            for backward_careful, widening in _ATTEMPTS + ((True, 1e12),) * self.job.careful:
                self.job = wanted._replace(careful=backward_careful)
                program = self.machine.program(self.job)
                if backward_careful or program.in_range:
                    sweep = self._sweep_backward(program, self._log2_total - margin * widening)
                    if abs(sweep.log2_total - self._log2_total) <= tolerance:
                        self.log_backward = sweep.log2_total * math.log(2) + self._log_scale
                        return self._holder(sweep)
        raise ModelError(f"the forward and backward totals differ: {BEYOND_RANGE}")

    def _sweep_backward(self, program: Program, threshold: float) -> Sweep:
        width = 32 if self._width % 32 == 0 and len(self.lengths) <= 2 else 16
        first_lane = -(self.lengths[0] + 1) % self._width
        band = self._options.band
        if band is not None:
            band = np.array(self.lengths[1:])[:, None, None] - band[:, ::-1, ::-1]
        self._require(program, width, self._depth())
        lattice = Lattice(self._kernels, program, self.profiles, width, band, True, first_lane)
        # Where a pool of moderate size is likely to hold every step, none need be filled twice.
        likely = lattice.strips * min(lattice.steps + 1, 64 * self._depth()) + 1
        entry_bytes = 8 * lattice.history_rows * (width + 8)
        room = min(_POOL_BYTES[len(self.lengths) > 2], memory_limit() // 4) // (entry_bytes + 1)
        capacity = min(likely, room) if likely < 4 * room else 0

        seams = Seams(lattice, lattice.strips + 1, empty=True)
        self._new_sweep = partial(Sweep, lattice, seams, lattice.strips, self._guide, threshold)
        sweep = self._new_sweep(max(capacity, lattice.depth))
        self._kept: dict[int, int] = {}
        self._seam_bytes = 0
        for strip in range(lattice.first_strip, lattice.strips):
            seams.make_room(lattice, strip + 1)
            _fill(sweep, strip)
            self._kept[strip] = sweep.kept
            self._seam_bytes += seams.shrink(lattice, strip + 1)
            if self._seam_bytes > 1 << 26:
                self._require(program, width, self._depth(), self._seam_bytes)
            self._report(0.7 + 0.1 * strip / lattice.strips)
        self.steps_kept = sum(self._kept.values())
        return sweep

    def _holder(self, sweep: Sweep) -> Sweep:
        """A sweep with room for every step of a strip: this one, if it still has them all."""
        self._held = self.steps_kept < sweep.capacity
        most, lattice = max(self._kept.values()) + 1, sweep.lattice
        if self._held:
            return sweep
        self._require(lattice.program, lattice.width, most + self._depth(), self._seam_bytes)
        return sweep if sweep.capacity >= most else self._new_sweep(most)

    def strips(self, sweep: Sweep) -> Iterator[None]:
        """Fill `sweep` with each strip in turn, from the last."""
        first = self.steps_kept
        for strip, kept in reversed(self._kept.items()):
            first -= kept
            if self._held:
                sweep.recall(strip, first, kept)
            else:
                sweep.rewind()
                _fill(sweep, strip)
            yield
            self._report(1 - 0.2 * first / self.steps_kept)


def _fill(sweep: Sweep, strip: int) -> None:
    sweep.restart(strip)
    while sweep.advance(0, budget(sweep.lattice)):
        pass


def budget(lattice: Lattice) -> int:
    """How many steps to take between looks at Ctrl-C."""
    return int(_WORK_A_CALL / lattice.width / (len(lattice.program.whole.table) + 1)) + 1
