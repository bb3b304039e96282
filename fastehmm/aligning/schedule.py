"""How long the chains run, and when the model is fitted to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..fitting.fitter import WEAK_PRIOR, Fitter
from ..history.observed import Observed
from ..history.options import Options
from ..models.codons import BASES, Codons
from ..models.parameters import Parameters
from ..system.threads import ordered_map
from .leaves import Leaves
from .sampler import Draw, Moves, Sampler

CHAINS, DRAWS = 4, 20
_REFITS = 2
_SMALL_FAMILY = 12_000  # residues or bases; a smaller one gets up to three times the tours
_FOR_CODONS = 0.65  # of the tours, as a chain on codons settles sooner


class Schedule(NamedTuple):
    """Counts of tours. Without chains of their own, the draws come from the one that was fitted."""

    before_a_refit: int
    chains: int
    burn_in: int
    draws: int
    between_draws: int

    @classmethod
    def of(cls, leaves: Leaves, options: Options) -> Schedule:
        effort, samples = options.effort, options.samples
        if samples:
            before, burn_in, between = (max(round(n * effort), 1) for n in (15, 100, 5))
            return cls(before, min(samples, CHAINS), burn_in, samples, between)
        bases, share = (BASES, _FOR_CODONS) if isinstance(leaves.alphabet, Codons) else (1, 1)
        effort *= share * min(max(_SMALL_FAMILY / (bases * leaves.residues), 1), 3)
        return cls(round(7 * effort), 0, 0, DRAWS, max(round(1.8 * effort), 1))

    @property
    def tours(self) -> int:
        warming = _REFITS * self.before_a_refit + self.chains * self.burn_in
        return warming + self.draws * self.between_draws


def draws_by_chain(
    leaves: Leaves, start: Observed, given: Parameters, options: Options
) -> list[list[Draw]]:
    """The model is fitted to the first chain's early histories, and then held."""
    schedule, done = Schedule.of(leaves, options), 0
    fitter = Fitter([start], given, spread=WEAK_PRIOR, beam=10, tolerance=0.1)
    fitter.fit()
    seeds = np.random.SeedSequence(options.seed).generate_state(1 + CHAINS, "u8").tolist()
    first, moves = Sampler(leaves, start, fitter.model, seeds[0]), Moves(leaves)

    def tour(samplers: Sequence[Sampler], count: int, exact: bool) -> None:
        nonlocal done
        for _ in range(count):
            ordered_map(lambda sampler: sampler.tour(exact), samplers, options.threads)
            done += len(samplers)
            options.report(done / schedule.tours)

    for _ in range(_REFITS):
        first.use(moves.under(fitter.model))
        tour([first], schedule.before_a_refit, exact=False)
        draw = first.draw()
        fitter.families = [leaves.observed(draw.columns(range(len(leaves.tree))), draw.width)]
        fitter.fit_indels()
    settings = moves.under(fitter.model)
    samplers = [Sampler(leaves, start, fitter.model, s) for s in seeds[1 : 1 + schedule.chains]]
    samplers = samplers or [first]
    for sampler in samplers:
        sampler.use(settings)
    tour(samplers, schedule.burn_in, exact=False)
    chains: list[list[Draw]] = [[] for _ in samplers]
    for drawn in range(0, schedule.draws, len(samplers)):
        active = samplers[: schedule.draws - drawn]
        tour(active, schedule.between_draws, exact=schedule.chains > 0)
        for chain, sampler in zip(chains, active, strict=False):
            chain.append(sampler.draw())
    return chains
