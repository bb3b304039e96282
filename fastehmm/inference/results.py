"""Paths, posteriors and counts from the strips that a backward sweep fills."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..ehmm.arrays import Floats, Integers, summed_by
from ._adjoint import Adjoint
from ._sweep import Sweep
from ._trace import Tracer, spread_uses
from .problem import Problem, budget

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


def trace(problem: Problem, seeds: Integers, best: bool) -> list[Integers]:
    """Paths of composite states. The sweep runs backwards, so tracing it back reads forwards."""
    sweep = problem.backward(best, traced=True)
    tracer = Tracer(sweep, seeds, problem.machine.leaf_states(problem.job))
    for _ in problem.strips(sweep):
        for first in range(0, len(seeds), _PATHS_A_CALL):
            tracer.cross_strip(first, first + _PATHS_A_CALL)
    return [np.concatenate([[0], tracer.states(i)]) for i in range(len(seeds))]


def _run(problem: Problem, sweep: Sweep, adjoint: Adjoint) -> None:
    steps = budget(sweep.lattice)
    for _ in problem.strips(sweep):
        for stop in range(sweep.kept, 0, -steps):
            adjoint.cross_strip(max(stop - steps, 0), stop)


def likely_columns(problem: Problem, threshold: float) -> Columns:
    sweep = problem.backward()
    lattice = sweep.lattice
    capacity = min(problem.steps_kept * lattice.width * lattice.moves + 1, MOST_COLUMNS)
    keys, probabilities = np.empty(capacity, np.longlong), np.empty(capacity)
    adjoint = Adjoint(sweep, None, keys, probabilities, threshold)
    _run(problem, sweep, adjoint)
    cells = np.empty((adjoint.size, len(problem.lengths)), np.int32)
    moves = np.empty(adjoint.size, np.uint8)
    adjoint.unpack(cells, moves)
    return Columns(cells, moves, probabilities[: adjoint.size].copy(), adjoint.threshold)


def expected_uses(problem: Problem, with_residues: bool) -> Uses:
    sweep = problem.backward(counted=True)
    machine, program = problem.machine, sweep.lattice.program
    # The sweep's position p is the p-th residue from the end.
    sole = np.full((len(problem.lengths), max(problem.lengths) + 1), -1, np.intp)
    for row, profile in zip(sole, problem.profiles, strict=True):
        possible = profile[::-1] > 0
        row[1 : len(profile) + 1] = np.where(possible.sum(1) == 1, possible.argmax(1), -1)
    residues = np.zeros((*sole.shape, machine.tables.shape[1])) if with_residues else None
    by_term, emitted = (
        np.zeros((*program.whole.weights.shape, 16)),
        np.zeros(program.layout.emitted_size),
    )
    _run(problem, sweep, Adjoint(sweep, by_term, emitted=emitted, sole=sole, residues=residues))

    entries = program.whole.edges.ravel() + 1
    uses = summed_by(entries, by_term.sum(axis=2).ravel(), len(program.tape[1]) + 1)[1:]
    spread_uses(*program.tape, uses)
    axes = enumerate(machine.axes)
    return Uses(
        machine.transition_counts(problem.job, uses),
        machine.emission_counts(problem.job, uses, emitted),
        {} if residues is None else {n: residues[d, problem.lengths[d] : 0 : -1] for d, n in axes},
    )
