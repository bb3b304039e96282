"""The schedule: a first alignment, a fitted model, tours of the chain, and their consensus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..ehmm import Tree
from ..ehmm.arrays import Bytes
from ..errors import TooLargeError, check_counts
from ..fitting.ancestors import fit_and_reconstruct
from ..fitting.fitter import WEAK_PRIOR, Fitter, starting_model, with_gamma_if_plain
from ..history.gaps import DEFAULT_BEAM
from ..history.observed import Observed, check_alphabet
from ..history.results import Reconstruction
from ..history.rows import Rows
from ..inference.problem import Progress
from ..models.alphabets import DNA, Alphabet
from ..models.geometric import Affine
from ..models.parameters import Parameters
from ..system.limits import require_memory
from ..system.threads import checked_threads, ordered_map
from .consensus import Consensus
from .leaves import Leaves
from .progressive import Progressive
from .sampled import confidence_of, rows_of
from .sampler import Draw, Moves, Sampler
from .working_tree import working_tree

LONGEST_SEQUENCE = 200_000
_REFITS, _CHAINS, _KEPT = 2, 4, 20
_SMALL_FAMILY = 12_000  # residues; a smaller one gets up to three times the tours


class Schedule(NamedTuple):
    """Counts of tours. Without chains of their own, the draws come from the one that was fitted."""

    before_a_refit: int
    chains: int
    burn_in: int
    draws: int
    between_draws: int

    @classmethod
    def of(cls, leaves: Leaves, samples: int) -> Schedule:
        if samples:
            return cls(15, min(samples, _CHAINS), 100, samples, 5)
        effort = min(max(_SMALL_FAMILY / leaves.residues, 1), 3)
        return cls(round(7 * effort), 0, 0, _KEPT, round(1.8 * effort))

    @property
    def tours(self) -> int:
        warming = _REFITS * self.before_a_refit + self.chains * self.burn_in
        return warming + self.draws * self.between_draws


def align(
    tree: Tree,
    alphabet: Alphabet,
    sequences: Mapping[int, str],
    given: Parameters,
    *,
    samples: int = 0,
    seed: int = 0,
    beam: int = DEFAULT_BEAM,
    missing_ends: bool = False,
    threads: int = 1,
    progress: Progress | None = None,
) -> Reconstruction:
    """`sequences` has every leaf's, checked as `read_family` does."""
    check_counts(samples=samples, seed=seed)
    checked_threads(threads)
    report = progress or (lambda done: None)
    user = Leaves.of(tree, alphabet, sequences)
    _check_size(user, samples)
    leaves, places = _working(user)
    schedule = Schedule.of(user, samples)
    # In tours, the first alignment takes about 20 and the reconstruction 10.
    clock = _Clock(report, 30 + schedule.tours)
    start = _first_alignment(leaves, given, clock.stage(20))
    given = with_gamma_if_plain([start], given)
    chains = _draws(leaves, start, given, schedule, seed, threads, clock)
    draws = [draw for chain in chains for draw in chain]
    consensus = Consensus(leaves.tree, draws)

    columns = {n: consensus.columns[places[n]] for n in sequences}
    observed = user.observed(columns, consensus.width, missing_ends)
    result = fit_and_reconstruct(observed, given, seed=seed, beam=beam, progress=clock.stage(10))
    if not samples:
        return result
    rows = rows_of(draws, user, places, result)
    return replace(result, samples=rows, confidence=confidence_of(consensus, chains))


def estimate_tree(sequences: Mapping[str, str], alphabet: Alphabet, given: Parameters) -> Tree:
    """From shared words, and then from an alignment on that tree."""
    from ..trees.joining import tree_from_alignment, tree_from_sequences

    rough = tree_from_sequences(sequences, alphabet)
    user = Leaves.of(rough, alphabet, {n: sequences[str(rough.names[n])] for n in rough.leaves})
    _check_size(user, 0)
    leaves, places = _working(user)
    observed = _first_alignment(leaves, given, lambda done: None)
    given = with_gamma_if_plain([observed], given)
    fitter = Fitter([observed], given, spread=WEAK_PRIOR, tolerance=0.1)
    fitter.fit_substitutions()
    rows = Rows(rough, observed.letters[[places[n] for n in range(len(rough))]]).leaves()
    ordered = {name: rows[name].replace("?", "-") for name in sequences}
    return tree_from_alignment(ordered, fitter.model.substitution_model(alphabet))


class _Clock:
    def __init__(self, report: Progress, total: float) -> None:
        self._report, self._total, self._done = report, total, 0.0

    def stage(self, size: float) -> Progress:
        start, self._done = self._done, self._done + size
        return lambda done: self._report(min((start + size * done) / self._total, 1.0))


def _check_size(leaves: Leaves, samples: int) -> None:
    check_alphabet(leaves.alphabet)
    for n, letters in leaves.letters.items():
        if len(letters) > LONGEST_SEQUENCE:
            raise TooLargeError(
                f"{leaves.tree.names[n]!r} has {len(letters):,} residues, and align takes up to "
                f"{LONGEST_SEQUENCE:,}. Split the sequences into homologous pieces."
            )
    residues = leaves.residues + 20 * len(leaves.letters)
    each = (200 + 16 * len(leaves.alphabet)) * (_CHAINS if samples else 1) + 30 * (samples or _KEPT)
    work = f"Aligning {residues:,} residues" + f" with {samples:,} samples" * bool(samples)
    require_memory(residues * each, work, "Draw fewer samples" if samples else "Split the family")


def _working(user: Leaves) -> tuple[Leaves, dict[int, int]]:
    tree, places = working_tree(user.tree)
    letters: dict[int, Bytes] = {places[n]: own for n, own in user.letters.items()}
    return Leaves(tree, user.alphabet, letters), places


def _first_alignment(leaves: Leaves, given: Parameters, progress: Progress) -> Observed:
    length = leaves.residues / len(leaves.letters)
    model = starting_model(given, leaves.alphabet, length)
    rate = 0.04 if leaves.alphabet == DNA else 0.02
    gaps = Affine(rate, rate, 0.7, 0.7, max(length, 1))
    progressive = Progressive(model.substitution_model(leaves.alphabet), gaps)
    return leaves.observed(*progressive.columns(leaves, progress))


def _draws(
    leaves: Leaves,
    start: Observed,
    given: Parameters,
    schedule: Schedule,
    seed: int,
    threads: int,
    clock: _Clock,
) -> list[list[Draw]]:
    """By chain. The model is fitted to the first chain's early histories, and then held."""
    fitter = Fitter([start], given, spread=WEAK_PRIOR, beam=10, tolerance=0.1)
    fitter.fit()
    seeds = np.random.SeedSequence(seed).generate_state(1 + _CHAINS, "u8").tolist()
    first, moves = Sampler(leaves, start, fitter.model, seeds[0]), Moves(leaves)

    def tour(samplers: Sequence[Sampler], count: int, exact: bool) -> None:
        for _ in range(count):
            ordered_map(lambda sampler: sampler.tour(exact), samplers, threads)
            clock.stage(len(samplers))(1.0)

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
