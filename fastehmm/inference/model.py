"""An EHMM with emissions: exact likelihoods, paths, posteriors and counts for a few sequences."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import batched
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

import numpy as np

from ..ehmm import EHMM
from ..ehmm.arrays import Floats, Integers
from ..ehmm.frozen import Frozen
from ..errors import EHMMError, InputError, ModelError, brief
from ..models.alphabets import Alphabet
from ..models.emissions import Emissions, Tables
from ..models.substitution import SubstitutionModel
from ..system.limits import require_memory
from ..system.progress import Progress
from ..system.threads import checked_threads, ordered_map
from . import results
from .accuracy import Pairs
from .band import Band, band_limits
from .folding import Folding
from .gradient import Counts, Gradient, gradient_of
from .history import History
from .lanes.pool import Pool
from .machine import Machine
from .null_free import NullFree, without_null_states
from .observations import INPUT, Observation, Sequences, find_node, node_name, observe
from .observed_pairs import ObservedPairs
from .pairwise import FixedPath
from .posteriors import PairPosteriors, Posteriors, checked_threshold, matches_in
from .problem import Options, Problem, forward_all
from .region import IMPOSSIBLE, Region
from .size import check_work

_FAMILIES_A_TASK = 16


class Settings(TypedDict, total=False):
    """The keyword arguments that every method of `Model` takes."""

    band: Band | None
    paths: Mapping[Any, FixedPath] | None
    threads: int
    progress: Progress | None


class _Prepared(NamedTuple):
    observations: dict[int, Observation]
    folding: Folding | None
    problem: Problem | None  # on the free branches, if there are any
    seen: dict[int, Observation]  # by that problem
    log_weight: float


class Model(Frozen):
    """`Model(ehmm, emissions)`, with a `SubstitutionModel` or `Emissions` tables.

    `sequences` maps a node's name or index to a string, a list of tokens or a profile
    (residues x symbols). Every other node is summed out. A model keeps what it compiles for
    each choice of observed nodes, and threads can share it.
    """

    ehmm: EHMM
    alphabet: Alphabet
    _tables: Tables
    _machines: dict[tuple[int, ...], Machine]

    def __init__(self, ehmm: EHMM, emissions: SubstitutionModel | Emissions) -> None:
        if not isinstance(ehmm, EHMM):
            raise ModelError(f"expected an EHMM, not {type(ehmm).__name__}")
        if isinstance(emissions, SubstitutionModel):
            emissions = Emissions.from_substitution(ehmm.tree, emissions)
        if not isinstance(emissions, Emissions):
            raise ModelError(f"expected a SubstitutionModel or Emissions, not {brief(emissions)}")
        tables = Tables(ehmm, emissions)
        self._set(ehmm=ehmm, alphabet=tables.alphabet, _tables=tables, _machines={})

    def log_likelihood(self, sequences: Sequences, **settings: Unpack[Settings]) -> float:
        """The Forward sum over every alignment and ancestor; -inf if there is none."""
        prepared = self._prepare(sequences, **settings)
        return prepared.log_weight + (prepared.problem.forward() if prepared.problem else 0.0)

    def log_likelihoods(
        self, families: Iterable[Sequences], *, band: int | None = None, threads: int = 1
    ) -> Floats:
        """`log_likelihood` of each of many sets of sequences, shared among threads."""
        each = list(families)
        totals = np.full(len(each), math.nan)
        for pairs in self._pairs_among(each if band is None else []):
            totals[pairs.places] = pairs.log_likelihoods(threads)
        rest = np.flatnonzero(np.isnan(totals)).tolist()
        size = max(1, min(_FAMILIES_A_TASK, len(rest) // (4 * checked_threads(threads))))

        def some_totals(some: tuple[int, ...]) -> None:
            prepared = (self._prepare(each[k], band) for k in some)
            totals[list(some)] = forward_all([p.problem for p in prepared if p.problem])

        ordered_map(some_totals, list(batched(rest, size, strict=False)), threads)
        return totals

    def gradient(self, families: Iterable[Sequences], *, threads: int = 1) -> Gradient:
        """The sum of their log likelihoods, and its derivatives by the weights and the tables."""
        each = [families] if isinstance(families, Mapping) else list(families)
        total, rest = Counts.none(self._tables), np.ones(len(each), bool)
        for pairs in self._pairs_among(each):
            counts, rest[pairs.places] = pairs.counts(threads)
            total = total.plus(counts)

        counts_alone = partial(_of_family, self.counts, each)
        for some in batched(np.flatnonzero(rest).tolist(), 256, strict=False):
            total = reduce(Counts.plus, ordered_map(counts_alone, some, threads), total)
        return gradient_of(total, self._tables)

    def pair_posteriors(
        self, families: Iterable[Sequences], *, threshold: float = 0.01, threads: int = 1
    ) -> PairPosteriors:
        """The likely matches of many families of two. A row is a residue of the earlier node."""
        each, threshold = list(families), checked_threshold(threshold)
        totals, shapes = np.full(len(each), math.nan), np.full((len(each), 2), -1)
        found: dict[int, Pairs] = {}
        for pairs in self._pairs_among(each):
            totals[pairs.places], entries = pairs.posteriors(threshold, threads)
            shapes[pairs.places], found = pairs.pool.spans[:, 1::2], found | entries
        for k in np.flatnonzero(shapes[:, 0] < 0):
            raise InputError(f"families[{k}] must map two nodes to sequences: {brief(each[k])}")

        def alone(k: int) -> None:
            posteriors = _of_family(partial(self.posteriors, threshold=threshold), each, k)
            totals[k], found[k] = posteriors.log_likelihood, matches_in(posteriors)

        ordered_map(alone, np.flatnonzero(~np.isfinite(totals)).tolist(), threads)
        return PairPosteriors(totals, [found[k] for k in range(len(each))], shapes)

    def _pairs_among(self, families: list[Sequences]) -> Iterator[ObservedPairs]:
        """The families of two sequences, by their keys. Any fault is left for `observe` to name."""
        alike: dict[object, list[int]] = defaultdict(list)
        for k, family in enumerate(families):
            if isinstance(family, (dict, Mapping)):
                alike[tuple([(key, given is None) for key, given in family.items()])].append(k)
        for places in alike.values():
            example = families[places[0]]
            keys = {find_node(self.ehmm, key): key for key in example if example[key] is not None}
            if len(axes := tuple(observe(self.ehmm, self.alphabet, example))) == 2:
                sequences = [families[k][keys[node]] for k in places for node in axes]
                names = [node_name(self.ehmm, node) for node in axes]
                pool = Pool.of(sequences, self.alphabet, lambda k, names=names: names[k % 2])  # type: ignore[misc]
                check_work(self.ehmm, pool.spans[pool.cells().argmax(), 1::2].tolist(), None)
                yield ObservedPairs(self._machine(axes), pool, np.array(places))

    def _machine(self, axes: tuple[int, ...]) -> Machine:
        if axes not in self._machines:
            self._machines[axes] = Machine(self._tables, axes)
        return self._machines[axes]

    def viterbi(self, sequences: Sequences, **settings: Unpack[Settings]) -> History:
        """The likeliest path of composite states, with residues at ancestors summed out."""
        return self._histories(self._prepare(sequences, **settings), None)[0]

    def sample(
        self, sequences: Sequences, count: int = 1, *, seed: int = 0, **settings: Unpack[Settings]
    ) -> list[History]:
        """Histories drawn from the posterior. The first ones do not depend on `count`."""
        for name, value in (("count", count), ("seed", seed)):
            if not isinstance(value, Integral) or value < 0:
                raise EHMMError(f"{name} must be a whole number from 0 up, not {brief(value)}")
        prepared = self._prepare(sequences, **settings)
        residues = sum(len(seen.profile) for seen in prepared.observations.values())
        needed = count * (1000 + 8 * (residues + 16) * (len(self.ehmm.tree) + 2))
        require_memory(needed, f"Drawing {count:,} histories", "Draw fewer at a time")
        return self._histories(prepared, np.random.SeedSequence(seed).generate_state(count, "u8"))

    def posteriors(
        self, sequences: Sequences, *, threshold: float = 1e-12, **settings: Unpack[Settings]
    ) -> Posteriors:
        """The probability of each column above `threshold`, which rises if they pass 6 million."""
        threshold = checked_threshold(threshold)
        prepared = self._possible(self._prepare(sequences, **settings))
        problem, folding = prepared.problem, prepared.folding
        if problem is None:
            raise InputError("every branch has a fixed path, so there is nothing to align")
        region = Region(problem)
        columns = results.likely_columns(region, threshold)
        whole = {k: folding.nodes[k] if folding and k >= 0 else k for k in problem.machine.axes}
        rows = {n: prepared.seen[k] for k, n in whole.items()}
        if folding:
            rows = {n: self._row(prepared.observations.get(n), seen) for n, seen in rows.items()}
        return Posteriors(
            region.log_forward + prepared.log_weight,
            region.log_backward + prepared.log_weight,
            tuple(rows),
            *columns,
            self.ehmm,
            self.alphabet,
            rows,
            region.program.layout.moves,
        )

    def _row(self, given: Observation | None, folded: Observation) -> Observation:
        if given is not None and given.tokens is not None:
            return given
        return Observation(folded.profile.reshape(-1, *self._tables.shape).sum(axis=1))

    def counts(self, sequences: Sequences, **settings: Unpack[Settings]) -> Counts:
        """Expected uses of each weight: d log(likelihood) / d log(weight)."""
        _, folding, problem, _, log_weight = self._possible(self._prepare(sequences, **settings))
        _, transitions, emissions = Counts.none(self._tables)
        uses = results.Uses([], [], {})
        if problem:
            region = Region(problem, counted=True)
            uses = results.expected_uses(region, with_residues=bool(folding))
            log_weight += region.log_forward
        nodes, fixed = (folding.nodes, folding.paths) if folding else (range(len(emissions)), {})
        for n, counts in zip(nodes, uses.transitions, strict=True):
            transitions[n] = counts
        for k, state, counts in uses.emissions:
            if nodes[k] not in fixed:
                emissions[nodes[k]][state] += folding.unpaired(counts) if folding else counts
        if folding:
            for n, path in fixed.items():
                transitions[n] = path.transition_counts()
            for n, state, counts in folding.fixed_emission_counts(uses.residues):
                emissions[n][state] += counts
        return Counts(log_weight, transitions, emissions)

    def fold(self, sequences: Sequences, paths: Mapping[Any, FixedPath]) -> Folding:
        """The smaller problem that `paths=` solves, with the fixed branches as profiles."""
        return Folding(self._tables, observe(self.ehmm, self.alphabet, sequences), paths)

    def without_null_states(self, nodes: Iterable[int]) -> NullFree:
        """The HMM that emits to these branch indices alone. Bit d of a move is `nodes[d]`."""
        return without_null_states(
            self._tables, tuple(n if n == INPUT else self.ehmm.node(n) for n in nodes)
        )

    def _prepare(
        self,
        sequences: Sequences,
        band: Band | None = None,
        paths: Mapping[Any, FixedPath] | None = None,
        threads: int = 1,
        progress: Progress | None = None,
    ) -> _Prepared:
        observations = observe(self.ehmm, self.alphabet, sequences)
        if paths:
            folding = Folding(self._tables, observations, paths)
            if not folding.nodes:
                return _Prepared(observations, folding, None, {}, folding.log_weight)
            if isinstance(band, Mapping):
                free = {node: k for k, node in enumerate(folding.nodes)}
                band = {free.get(self.ehmm.node(key), key): value for key, value in band.items()}
            smaller = Model(folding.ehmm, folding.emissions)
            inner = smaller._prepare(folding.profiles, band, None, threads, progress)
            return _Prepared(observations, folding, inner.problem, inner.seen, folding.log_weight)

        axes = tuple(observations)
        if band is None and len(axes) > 2:  # the longest along the lanes leaves the smallest slice
            longest = max(axes, key=lambda node: len(observations[node].profile))
            axes = (longest, *(node for node in axes if node != longest))
        lengths = [len(observations[node].profile) for node in axes]
        limits = (
            None if band is None or len(axes) < 2 else band_limits(self.ehmm, band, axes, lengths)
        )
        check_work(self.ehmm, lengths, limits)
        ordered = [observations[node] for node in axes]
        problem = Problem(self._machine(axes), ordered, Options(limits, threads, progress))
        return _Prepared(observations, None, problem, observations, 0.0)

    def _possible(self, prepared: _Prepared) -> _Prepared:
        if prepared.log_weight == -math.inf:
            raise ModelError(IMPOSSIBLE)
        return prepared

    def _histories(self, prepared: _Prepared, seeds: Integers | None) -> list[History]:
        observations, folding, problem, _, score = self._possible(prepared)
        streams = np.zeros(1, np.uint64) if seeds is None else seeds
        traced: list[Integers] = [np.empty(0, np.intp)] * len(streams)
        if problem:
            region = Region(problem, best=seeds is None, traced=True)
            traced, steps = results.trace(region, streams), problem.machine.skeleton.steps
            score += region.log_forward
        histories = []
        for states, stream in zip(traced, streams.tolist(), strict=True):
            paths = [each[each >= 0] for each in steps[states].T] if problem else []
            histories.append(
                History(
                    self._tables,
                    observations,
                    folding.whole_paths(paths) if folding else paths,
                    None if folding else states,
                    score if seeds is None else None,
                    None if seeds is None else stream,
                )
            )
        return histories

    def _arguments(self) -> tuple[Any, ...]:
        return self.ehmm, self._tables.emissions()

    if not TYPE_CHECKING:  # tables are arrays, so models compare by identity
        __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"<Model of {self.alphabet.name}: {repr(self.ehmm)[1:]}"


def _of_family[Result](
    method: Callable[[Sequences], Result], families: list[Sequences], k: int
) -> Result:
    try:
        return method(families[k])
    except ModelError as error:
        raise ModelError(f"families[{k}]: {error}") from None
