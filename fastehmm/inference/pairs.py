"""Many pairs of an ancestor and a descendant, each on a branch of its own length."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ehmm import EHMM, Transducer, Tree
from ..ehmm.arrays import Floats, Integers
from ..errors import EHMMError, ModelError
from ..models.indels import IndelModel, Stack, checked_transducer
from ..models.substitution import SubstitutionModel
from ..system.threads import ordered_map
from .accuracy import Pairs
from .lanes.batch import PairMachine
from .lanes.pool import Pool
from .model import Model
from .posteriors import PairPosteriors, matches_in
from .region import IMPOSSIBLE
from .skeleton import Shape, Skeleton, skeleton_of
from .values import Values

_ANCESTOR, _DESCENDANT, _BOTH = 1, 2, 3  # moves


class PairCounts(NamedTuple):
    """Expected uses, with the pair as each array's first axis."""

    log_likelihoods: Floats
    root_transitions: Floats
    transitions: Floats
    """The branch's, from x to."""
    substitutions: Floats
    """The ancestor's symbol x the descendant's."""
    insertions: Floats
    """By symbol."""
    deletions: Floats


class _Part(NamedTuple):
    """Pairs whose branches have the same states."""

    skeleton: Skeleton
    machine: PairMachine
    places: Integers
    """Among those asked for."""
    pairs: Integers
    """In the pool."""
    models: Integers


class PairBatch:
    """`sequences` are the pairs end to end. A pair that the lanes cannot take goes to a `Model`."""

    def __init__(
        self,
        sequences: Sequence[Any],
        indel: IndelModel,
        substitution: SubstitutionModel,
        threads: int,
    ) -> None:
        self._sequences, self._threads = sequences, threads
        self._indel, self._substitution = indel, substitution
        self._root = checked_transducer(indel.root())
        if self._root.states_of("MD"):
            raise ModelError("the indel model's root reads an input, which a pair does not have")
        self.pool = Pool.of(sequences, substitution.alphabet, _sequence_name)
        self.size = len(self.pool.spans)

    def log_likelihoods(self, lengths: Floats, pairs: Integers | None = None) -> Floats:
        """Of all the pairs, or of these, which may repeat."""
        chosen = np.arange(self.size) if pairs is None else pairs
        totals = np.empty(len(chosen))

        def work(part: _Part) -> None:
            totals[part.places] = part.machine.log_likelihoods(self.pool, part.pairs, part.models)
            for k in part.places[np.isnan(totals[part.places])]:
                totals[k] = self._alone(Model.log_likelihood, chosen[k], lengths[k])

        self._share(work, chosen, lengths)
        return totals

    def posteriors(self, lengths: Floats, threshold: float) -> PairPosteriors:
        totals, found = np.empty(self.size), dict[int, Pairs]()

        def work(part: _Part) -> None:
            some, entries = part.machine.posteriors(self.pool, part.pairs, part.models, threshold)
            totals[part.pairs] = _possible(some, part.pairs)
            for k in part.pairs[np.isnan(some)].tolist():
                alone = self._alone(Model.posteriors, k, lengths[k], threshold=threshold)
                totals[k], entries[k] = alone.log_likelihood, matches_in(alone)
            found.update(entries)

        self._share(work, np.arange(self.size), lengths)
        entries = [found[k] for k in range(self.size)]
        return PairPosteriors(totals, entries, self.pool.spans[:, 1::2])

    def counts(self, lengths: Floats) -> PairCounts:
        roots, symbols = len(self._root), len(self._substitution.alphabet)
        types = checked_transducer(self._indel.branch(lengths.max(initial=0))).types
        shapes = (), (roots,) * 2, (len(types),) * 2, (symbols,) * 2, (symbols,), (symbols,)
        counts = PairCounts(*(np.zeros((self.size, *shape)) for shape in shapes))

        def work(part: _Part) -> None:
            if part.skeleton.shape.types[1] != types:
                raise ModelError(
                    "counts need the indel model's states to be the same at each length"
                )
            totals, uses = part.machine.counts(self.pool, part.pairs, part.models)
            counts.log_likelihoods[part.pairs] = _possible(totals, part.pairs)
            by_branch = part.skeleton.transition_counts(part.machine.program.origins, uses.edges)
            counts.root_transitions[part.pairs], counts.transitions[part.pairs] = by_branch
            by_move = {_DESCENDANT: counts.insertions, _ANCESTOR: counts.deletions}
            by_move[_BOTH] = counts.substitutions.mT
            for move, place in part.machine.program.emitted:
                out = by_move[move]
                out[part.pairs] += uses.emitted[:, place].reshape(-1, *out.shape[1:])
            for k in part.pairs[np.isnan(totals)].tolist():
                for out, own in zip(counts, self._counts_alone(k, lengths[k], types), strict=True):
                    out[k] = own

        self._share(work, np.arange(self.size), lengths, counted=True)
        return counts

    def _counts_alone(self, pair: int, length: float, types: str) -> tuple[Any, ...]:
        total, transitions, (_, branch) = self._alone(Model.counts, pair, length)
        matched, inserted, deleted = (
            sum(each.sum(axis=0) for state, each in branch.items() if types[state] == letter)
            for letter in "MID"
        )
        return total, *transitions, matched, inserted, deleted

    def _share(
        self, work: Callable[[_Part], None], pairs: Integers, lengths: Floats, counted: bool = False
    ) -> None:
        asked = self.pool._replace(spans=self.pool.spans[pairs])

        def task(places: Integers) -> None:
            for part in self._parts(places, pairs, lengths, counted):
                work(part)

        ordered_map(task, list(asked.tasks()), self._threads)

    def _parts(
        self, places: Integers, pairs: Integers, lengths: Floats, counted: bool
    ) -> Iterator[_Part]:
        distinct, which = np.unique(lengths[places], return_inverse=True)
        for stack in self._indel.branches(distinct):
            model_of = np.full(len(distinct), -1)
            model_of[stack.places] = range(len(stack.places))
            models = model_of[which]
            own = places[models >= 0]
            skeleton, values = self._values(stack, distinct[stack.places])
            machine = PairMachine(skeleton, values, counted)
            yield _Part(skeleton, machine, own, pairs[own], models[models >= 0])

    def _values(self, stack: Stack, lengths: Floats) -> tuple[Skeleton, Values]:
        count, frequencies = len(lengths), self._substitution.frequencies
        root = np.broadcast_to(self._root.matrix.ravel(), (count, self._root.matrix.size))
        weights = np.hstack([root, stack.weights.reshape(count, -1)])
        nonzero, types = weights.any(axis=0).tobytes(), (self._root.types, stack.types)
        skeleton = skeleton_of(Shape((-1, 0), types, nonzero, len(frequencies), (0, 1)))
        alone = np.broadcast_to(frequencies, (count, len(frequencies)))
        matched = np.ascontiguousarray(self._substitution.joint_tables(lengths).mT)
        by_move = {_ANCESTOR: alone, _DESCENDANT: alone[:], _BOTH: matched}
        return skeleton, Values(skeleton, weights, [by_move[kind.move] for kind in skeleton.kinds])

    def _alone[Result](
        self, method: Callable[..., Result], pair: int, length: float, **settings: Any
    ) -> Result:
        transducers: list[Transducer] = [self._root, self._indel.branch(float(length))]
        ehmm = EHMM(Tree([-1, 0], [None, float(length)], ["x", "y"]), transducers)
        x, y = self._sequences[2 * pair : 2 * pair + 2]
        try:
            return method(Model(ehmm, self._substitution), {0: x, 1: y}, **settings)
        except EHMMError as error:
            raise type(error)(f"pairs[{pair}]: {error}") from None


def _sequence_name(k: int) -> str:
    return f"pairs[{k // 2}][{k % 2}]"


def _possible(totals: Floats, pairs: Integers) -> Floats:
    for pair in pairs[totals == -math.inf]:
        raise ModelError(f"pairs[{pair}]: {IMPOSSIBLE}")
    return totals
