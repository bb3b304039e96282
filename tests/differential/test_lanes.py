"""Pairs in lanes against the reference and the single lattice, on every instruction set."""

import math
from dataclasses import replace

import numpy as np
import pytest

import fastehmm
from fastehmm import Parameters
from fastehmm.inference import pairs as pair_batches
from fastehmm.inference.lanes import batch
from fastehmm.inference.lanes.pool import Pool
from support.models import MODELS, built, star
from support.problems import (
    built_in_problem,
    mutated,
    on_each_instruction_set,
    random_problem,
    random_sequence,
)

TIGHT = {"rel": 1e-11, "abs": 1e-11}
MIXTURE = fastehmm.indel_model("mixture")
INDELS = MODELS | {"mixture": MIXTURE, "flanked": fastehmm.Flanked(MIXTURE)}


@pytest.fixture(autouse=True)
def even_nearly_empty_blocks(monkeypatch):
    monkeypatch.setattr(batch, "_CELLS_A_CALL", 10**9)


def random_pairs_problem(seed, count, longest):
    """A random model on a random tree with any two nodes observed, and pairs of profiles."""
    problem = next(
        each
        for attempt in range(1000 * seed, 1000 * seed + 1000)
        if len((each := random_problem(attempt, most_observed=2)).profiles) == 2
    )
    rng = np.random.default_rng(seed)

    def profile():
        plain = np.eye(2)[rng.integers(2, size=rng.integers(longest + 1))]
        return plain if rng.random() < 0.5 else plain + rng.uniform(0, 3, plain.shape)

    return problem, [{n: profile() for n in sorted(problem.profiles)} for _ in range(count)]


def in_lanes(model, families, counted=False):
    sequences = [each for family in families for each in family.values()]
    pool, pairs = Pool.of(sequences, model.alphabet, str), np.arange(len(families))
    return model._machine(tuple(families[0])).in_lanes(counted), (pool, pairs, 0 * pairs)


def dense(entries, family):
    matrix = np.zeros([len(each) for each in family.values()])
    matrix[entries[:2]] = entries[2]
    return matrix


def flat_counts(model, gradient):
    """Each derivative times its weight."""
    each = zip(gradient.weights, model.ehmm.transducers, strict=True)
    transitions = {
        (n, *i): count
        for n, (slopes, transducer) in enumerate(each)
        for i, count in np.ndenumerate(slopes * transducer.matrix)
    }
    emissions = {
        (n, state, *i): count
        for n, tables in enumerate(gradient.emissions)
        for state, slopes in tables.items()
        for i, count in np.ndenumerate(slopes * model._tables.of[n][state])
    }
    return transitions, emissions


@pytest.mark.parametrize("seed", range(50))
def test_any_transducers_against_the_reference(seed, monkeypatch):
    problem, families = random_pairs_problem(seed, 9 if seed % 5 == 0 else 3, 3)
    lattices = [replace(problem, profiles=family).lattice() for family in families]
    totals = [lattice.log_likelihood() for lattice in lattices]
    possible = [k for k, total in enumerate(totals) if total > -math.inf]
    matches = [np.zeros([len(each) for each in family.values()]) for family in families]
    expected = {}, {}
    for k in possible:
        for ((_, i), (_, j)), probability in lattices[k].pair_posteriors().items():
            matches[k][i, j] = probability
        counts = lattices[k].transition_counts(), lattices[k].emission_counts()
        for sums, own in zip(expected, counts, strict=True):
            sums.update({key: sums.get(key, 0) + count for key, count in own.items()})

    model, bits = problem.model, set()
    monkeypatch.setattr(fastehmm.Model, "counts", None)  # so that nothing falls back
    for _ in on_each_instruction_set(monkeypatch):
        lanes, arguments = in_lanes(model, families)
        got, entries = lanes.posteriors(*arguments, 0.0)
        assert got.tolist() == lanes.log_likelihoods(*arguments).tolist()
        assert got.tolist() == pytest.approx(totals, **TIGHT)
        for k, family in enumerate(families):
            assert dense(entries[k], family) == pytest.approx(matches[k], **TIGHT)
        gradient = model.gradient([families[k] for k in possible])
        assert gradient.log_likelihood == pytest.approx(sum(totals[k] for k in possible), **TIGHT)
        for own, sums in zip(flat_counts(model, gradient), expected, strict=True):
            assert own == pytest.approx(dict.fromkeys(own, 0) | sums, **TIGHT)
        bits.add(got.tobytes() + b"".join(each.tobytes() for each in gradient.weights))
    assert len(bits) == 1


@pytest.mark.parametrize("seed", range(30))
def test_many_tiles_and_epochs_against_the_single_lattice(seed, monkeypatch):
    monkeypatch.setattr(batch, "_TILE_BYTES", 1 if seed % 2 else 30_000)
    problem, families = random_pairs_problem(100 + seed, 11, (30, 130, 400)[seed % 3])
    model = problem.model
    lanes, arguments = in_lanes(model, families)
    totals, entries = lanes.posteriors(*arguments, 1e-13)
    vouched = np.isfinite(totals)
    possible = [f for f in families if model.log_likelihood(f, band=1000) > -math.inf]
    assert vouched.sum() >= len(possible) / 2
    assert not any(families[k] is f for k in np.flatnonzero(totals == -math.inf) for f in possible)
    for k in np.flatnonzero(vouched):
        alone = model.posteriors(families[k], threshold=0)
        assert totals[k] == pytest.approx(alone.log_likelihood, **TIGHT)
        expected = alone.pairs(*families[k]).toarray()
        np.testing.assert_allclose(dense(entries[k], families[k]), expected, atol=1e-10)
    gradient, each = model.gradient(possible), [model.counts(family) for family in possible]
    for n, transducer in enumerate(model.ehmm.transducers):
        expected = sum(counts.transitions[n] for counts in each)
        np.testing.assert_allclose(gradient.weights[n] * transducer.matrix, expected, atol=1e-7)
        for state, slopes in gradient.emissions[n].items():
            expected = sum(counts.emissions[n][state] for counts in each)
            np.testing.assert_allclose(slopes * model._tables.of[n][state], expected, atol=1e-7)


def related_pairs(count, longest, alphabet=fastehmm.DNA):
    rng = np.random.default_rng(longest)
    ancestors = [random_sequence(rng.integers(longest + 1), k, alphabet) for k in range(count)]
    pairs = [(x, mutated(x, k, alphabet, 0.3)) for k, x in enumerate(ancestors)]
    return pairs, 10 ** rng.uniform(-2, 0.5, count)


def alone(indel, substitution, length):
    return fastehmm.Model(fastehmm.compose(f"(y:{length})x;", indel), substitution)


@pytest.mark.parametrize("name", INDELS)
def test_own_lengths_against_the_reference(name, monkeypatch):
    monkeypatch.setattr(pair_batches.PairBatch, "_alone", None)
    substitution = fastehmm.hky(3, [0.1, 0.2, 0.3, 0.4]).with_gamma(0.5, 2)
    pairs = [("", ""), ("", "GT"), ("AN", ""), ("ACRTG", "TTAG"), ("ACG", "ACG"), ("C", "GCCA")]
    lengths = [0.3, 0.01, 2, 0.5, 0, 1e-9]
    expected = [
        built_in_problem(alone(INDELS[name], substitution, t).ehmm, substitution, {0: x, 1: y})
        .lattice()
        .log_likelihood()
        for (x, y), t in zip(pairs, lengths, strict=True)
    ]
    model = Parameters(indel=INDELS[name], subst=substitution)
    for _ in on_each_instruction_set(monkeypatch):
        got = fastehmm.pair_log_likelihoods(pairs, lengths, model)
        assert got.tolist() == pytest.approx(expected, **TIGHT)


def check_against_single_lattices(pairs, lengths, indel, substitution):
    model = Parameters(indel=indel, subst=substitution)
    totals = fastehmm.pair_log_likelihoods(pairs, lengths, model)
    posteriors = fastehmm.pair_posteriors(pairs, lengths, model, threshold=1e-12)
    counts = fastehmm.pair_counts(pairs, lengths, model)
    for k, ((x, y), length) in enumerate(zip(pairs, lengths, strict=True)):
        single, family = alone(indel, substitution, length), {"x": x, "y": y}
        total, transitions, (_, emissions) = single.counts(family)
        got = totals[k], posteriors.log_likelihoods[k], counts.log_likelihoods[k]
        assert got == pytest.approx((total,) * 3, **TIGHT)
        assert posteriors[k].has_sorted_indices
        difference = posteriors[k] - single.posteriors(family).pairs("x", "y")
        assert abs(difference.data).max(initial=0) < 1e-10
        types = single.ehmm.transducers[1].types
        tables = [sum(t.sum(0) for s, t in emissions.items() if types[s] == c) for c in "MID"]
        for own, expected in zip(counts[1:], [*transitions, *tables], strict=True):
            np.testing.assert_allclose(own[k], expected, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("name", INDELS)
@pytest.mark.parametrize("kind", ["DNA", "protein", "profiles"])
def test_own_lengths_against_single_lattices(name, kind):
    substitution = fastehmm.hky() if kind == "DNA" else fastehmm.lg().with_gamma(1)
    alphabet = substitution.alphabet
    pairs, lengths = related_pairs(13, 150, alphabet)
    if kind == "profiles":
        pairs = [(alphabet.profiles[alphabet.encode(x)] * 40 + 0.3, y) for x, y in pairs]
    check_against_single_lattices(pairs, lengths, INDELS[name], substitution)


def test_harmless_underflow_stays_in_the_lanes(monkeypatch):
    """On the edges of this lattice, values fall 4,000 bits behind those on its diagonal."""
    x = random_sequence(400)
    pair, indel = (x, mutated(x)), INDELS["tkf91"]
    expected = alone(indel, fastehmm.jc69(), 0.01).log_likelihood(
        dict(zip("xy", pair, strict=True))
    )
    monkeypatch.setattr(pair_batches.PairBatch, "_alone", None)
    model = Parameters(indel=indel)
    assert fastehmm.pair_log_likelihoods([pair], 0.01, model) == pytest.approx([expected], **TIGHT)


def test_what_the_lanes_cannot_hold_is_still_exact(monkeypatch):
    """The first pair's best path falls out of range and wins later. The third's weights are."""
    x, gap = random_sequence(700), random_sequence(130, 1)
    pairs = [(x, gap + x), ("ACGT", "AGT"), ("ACGT", "AGT")]
    taken, fall_back = [], pair_batches.PairBatch._alone
    monkeypatch.setattr(
        pair_batches.PairBatch,
        "_alone",
        lambda self, method, k, *rest, **more: (
            taken.append(k) or fall_back(self, method, k, *rest, **more)
        ),
    )
    check_against_single_lattices(pairs, [1e-7, 0.1, 1e-120], INDELS["tkf91"], fastehmm.jc69())
    assert sorted(taken) == [0, 0, 0, 2, 2, 2]


def test_a_pair_too_large_for_the_lanes(monkeypatch):
    monkeypatch.setattr(batch, "_MOST_CELLS", 12_000)
    check_against_single_lattices(*related_pairs(9, 150), INDELS["h20"], fastehmm.jc69())


@pytest.mark.parametrize(("leaves", "length"), [(2, 3), (3, 2)])
def test_gradient_against_high_precision_differences(leaves, length):
    """Richardson's extrapolation of the reference, along one random direction for each array."""
    rng, hky = np.random.default_rng(leaves), fastehmm.hky().with_gamma(0.7, 2)
    ehmm = built(star(leaves), MODELS["affine"])
    problems = [
        built_in_problem(
            ehmm, hky, {n: random_sequence(length - n % 2, n + k) for n in ehmm.tree.leaves}
        )
        for k in range(2)
    ]
    first = problems[0]
    gradient = first.model.gradient([each.profiles for each in problems])

    def slope(changed):
        def total(step):
            moved = changed(step)
            return sum(replace(each, **moved).lattice().log_likelihood() for each in problems)

        central = [(total(h) - total(-h)) / (2 * h) for h in (2e-3, 1e-3)]
        return (4 * central[1] - central[0]) / 3

    def direction(values):
        return np.asarray(values) * rng.uniform(-0.5, 0.5, np.shape(values))

    n = 1
    along = direction(ehmm.transducers[n].matrix)

    def with_weights(step):
        each = list(ehmm.transducers)
        each[n] = fastehmm.Transducer(each[n].types, each[n].matrix + step * along)
        return {"ehmm": fastehmm.EHMM(ehmm.tree, each)}

    assert slope(with_weights) == pytest.approx((gradient.weights[n] * along).sum(), rel=1e-8)

    changes = [{s: direction(table) for s, table in each.items()} for each in first.tables]

    def with_tables(step):
        both = zip(first.tables, changes, strict=True)
        return {"tables": [{s: t[s] + step * c[s] for s in t} for t, c in both]}

    both = zip(gradient.emissions, changes, strict=True)
    expected = sum((slopes[s] * change[s]).sum() for slopes, change in both for s in change)
    assert slope(with_tables) == pytest.approx(expected, rel=1e-8)

    shift = direction(first.weights)
    by_category = slope(lambda step: {"weights": (first.weights + step * shift).tolist()})
    assert by_category == pytest.approx(gradient.category_weights @ shift, rel=1e-8)
