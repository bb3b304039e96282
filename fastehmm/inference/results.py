"""Paths, posteriors and counts from the strips that a backward sweep fills."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers, summed_by
from ._adjoint import Adjoint
from ._tape import spread_uses
from ._trace import Tracer
from .problem import budget
from .region import Region

MOST_COLUMNS = 6_000_000
_PATHS_A_CALL = 256


class Columns(NamedTuple):
    cells: Integers
    moves: Integers
    probabilities: Floats
    threshold: float


class Uses(NamedTuple):
    transitions: list[Floats]
    emissions: Iterable[tuple[int, int, Floats]]
    residues: dict[int, Floats]


def trace(region: Region, seeds: Integers) -> list[Integers]:
    """Paths of composite states. The sweep runs backwards, so tracing it back reads forwards."""
    entered = region.problem.machine.skeleton.entered(region.program.origins)
    tracer = Tracer(region.sweep, seeds, entered)
    for _ in region.strips():
        for first in range(0, len(seeds), _PATHS_A_CALL):
            tracer.cross_strip(first, first + _PATHS_A_CALL)
    return [np.concatenate([[0], tracer.states(i)]) for i in range(len(seeds))]


def _run(region: Region, adjoint: Adjoint) -> None:
    steps = budget(region.sweep.lattice) // 4 + 1
    for _ in region.strips():
        for stop in range(region.sweep.kept, 0, -steps):
            adjoint.cross_strip(max(stop - steps, 0), stop)


def likely_columns(region: Region, threshold: float) -> Columns:
    most = region.steps * region.width * len(region.program.layout.moves)
    capacity = min(most + 1, MOST_COLUMNS)
    keys, probabilities = np.empty(capacity, np.longlong), np.empty(capacity)
    adjoint = Adjoint(region.sweep, cells=keys, probabilities=probabilities, threshold=threshold)
    _run(region, adjoint)
    cells = np.empty((adjoint.size, len(region.problem.lengths)), np.int32)
    moves = np.empty(adjoint.size, np.uint8)
    adjoint.unpack(cells, moves)
    return Columns(cells, moves, probabilities[: adjoint.size].copy(), adjoint.threshold)


def expected_uses(region: Region, with_residues: bool) -> Uses:
    problem, machine, program = region.problem, region.problem.machine, region.program
    # The sweep's position p is the p-th residue from the end.
    sole = np.full((len(problem.lengths), max(problem.lengths) + 1), -1, np.intp)
    for row, profile in zip(sole, problem.profiles, strict=True):
        possible = profile[::-1] > 0
        row[1 : len(profile) + 1] = np.where(possible.sum(1) == 1, possible.argmax(1), -1)
    residues = np.zeros((*sole.shape, machine.tables.shape[1])) if with_residues else None
    by_term = np.zeros((*program.whole.edges.shape, 16))
    emitted = np.zeros(program.layout.emitted_size)
    adjoint = Adjoint(region.sweep, uses=by_term, emitted=emitted, sole=sole, residues=residues)
    _run(region, adjoint)

    entries = program.whole.edges.ravel() + 1
    uses = summed_by(entries, by_term.sum(axis=2).ravel(), len(program.tape) + 1)[1:, None]
    spread_uses(program.tape, region.loaded.logs[:, None], uses)
    axes = enumerate(machine.axes)
    return Uses(
        [each[0] for each in machine.skeleton.transition_counts(program.origins, uses)],
        machine.emission_counts(program.origins, uses, emitted),
        {} if residues is None else {n: residues[d, problem.lengths[d] : 0 : -1] for d, n in axes},
    )
