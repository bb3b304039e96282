"""The lattice kernels against the reference, on every instruction set."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

import fastehmm
from fastehmm.inference import instruction_sets, machine
from fastehmm.reference.lattice import pairs_in
from support.models import MODELS, TKF91, built, ladder, star
from support.problems import built_in_problem, on_each_instruction_set, random_problem, relatives

TIGHT = {"rel": 1e-11, "abs": 1e-11}


def same_sparse(got, expected):
    keys = list({*got, *expected})
    assert [got.get(k, 0) for k in keys] == pytest.approx(
        [expected.get(k, 0) for k in keys], **TIGHT
    )


def columns_of(posteriors):
    order = np.argsort(posteriors.nodes)
    moves = posteriors.moves[:, None] >> order & 1
    keys = zip(
        map(tuple, posteriors.cells[:, order].tolist()), map(tuple, moves.tolist()), strict=True
    )
    return dict(zip(keys, posteriors.probabilities, strict=True))


def accuracy_of(alignment, pairs):
    present = np.array([[residue != "-" for residue in row] for row in alignment.values()], int)
    columns = zip(present.cumsum(axis=1).T.tolist(), present.T.tolist(), strict=True)
    return sum(pairs[pair] for column in columns for pair in pairs_in(*column))


def path_weight(lattice, path):
    cell, total = lattice.cells[0], 0.0
    for source, state in itertools.pairwise(path):
        cell = lattice.shifted(cell, state, +1)
        total += lattice.into[state][source] + lattice.emission(state, cell)
    assert (path[0], path[-1], cell) == (lattice.start, lattice.end, lattice.cells[-1])
    return total


def check_everything(problem, monkeypatch, inside=(), emissions=True, **settings):
    model, profiles, lattice = problem.model, problem.profiles, problem.lattice(*inside)
    total = lattice.log_likelihood()
    if total == -math.inf:
        assert model.log_likelihood(profiles, **settings) == -math.inf
        for method in (model.viterbi, model.sample, model.posteriors, model.counts):
            with pytest.raises(fastehmm.ModelError, match="probability zero"):
                method(profiles, **settings)
        return
    best, columns = lattice.viterbi()[0], lattice.column_posteriors()
    pairs, accuracy = lattice.pair_posteriors(), lattice.best_expected_accuracy()
    transitions, emitted = lattice.transition_counts(), emissions and lattice.emission_counts()
    totals = set()
    for _ in on_each_instruction_set(monkeypatch):
        totals.add(model.log_likelihood(profiles, **settings))
        history = model.viterbi(profiles, **settings)
        assert history.viterbi_score == pytest.approx(best, **TIGHT)
        path = [lattice.states[i] for i in history.states]
        assert path_weight(lattice, path) == pytest.approx(best, **TIGHT)
        for sample in model.sample(profiles, 3, **settings):
            weight = path_weight(lattice, [lattice.states[i] for i in sample.states])
            assert weight - 1e-9 <= sample.log_probability <= total + 1e-9

        posteriors = model.posteriors(profiles, **settings)
        assert posteriors.log_likelihood == pytest.approx(total, **TIGHT)
        assert posteriors.log_backward == pytest.approx(total, **TIGHT)
        same_sparse(columns_of(posteriors), columns)
        if "band" not in settings:
            assert accuracy_of(posteriors.alignment(), pairs) == pytest.approx(accuracy, abs=1e-9)

        counts = model.counts(profiles, **settings)
        got = {
            (n, *i): c for n, each in enumerate(counts.transitions) for i, c in np.ndenumerate(each)
        }
        same_sparse(got, transitions)
        if emissions:
            tables = [(n, s, t) for n, each in enumerate(counts.emissions) for s, t in each.items()]
            same_sparse(
                {(n, s, *i): c for n, s, t in tables for i, c in np.ndenumerate(t)}, emitted
            )
    assert list(totals) == [pytest.approx(total, **TIGHT)], "every build gives the same bits"


@pytest.mark.parametrize("seed", range(80))
def test_random_problems(seed, monkeypatch):
    check_everything(random_problem(seed), monkeypatch)


def be_careful(monkeypatch):
    never = property(lambda _: False, lambda *_: None)
    monkeypatch.setattr(machine.Loaded, "in_range", never, raising=False)


@pytest.mark.parametrize("seed", range(100, 120))
def test_an_exponent_for_every_value(seed, monkeypatch):
    be_careful(monkeypatch)
    check_everything(random_problem(seed), monkeypatch)


@pytest.mark.parametrize("seed", range(60))
def test_shared_exponents_lose_nothing_on_long_random_problems(seed, monkeypatch):
    """The careful programs, which the test above holds to the reference, are the oracle."""
    problem = random_problem(seed, longest=900, most_observed=2, scale=0.3 if seed % 3 else 0.01)
    model, profiles = problem.model, problem.profiles
    names = instruction_sets.available()
    monkeypatch.setenv(instruction_sets.OVERRIDE_VARIABLE, names[seed // 3 % len(names)])

    def results():
        total = model.log_likelihood(profiles)
        if total == -math.inf:
            return [total]
        counts = np.concatenate([each.ravel() for each in model.counts(profiles).transitions])
        return [total, model.viterbi(profiles).viterbi_score, *counts]

    quick = results()
    be_careful(monkeypatch)
    assert quick == pytest.approx(results(), rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("lengths", [(70, 5), (4, 40), (17, 16)])
def test_built_in_pairs_across_strips(model, lengths, monkeypatch):
    first, second = relatives(70, 2)
    sequences = {1: first[: lengths[0]], 2: "N" + second[: lengths[1] - 1]}
    problem = built_in_problem(built(star(2), MODELS[model]), fastehmm.hky(), sequences)
    check_everything(problem, monkeypatch, emissions=model == "tkf91")


@pytest.mark.parametrize(
    ("parents", "model", "sequences"),
    [
        (star(3), "tkf91", {1: "ACG", 2: "ACGTACGTACGTACGTAC", 3: "CR"}),
        (ladder(3), "affine", {1: "AC", 3: "C", 4: "AT"}),
        (ladder(3), "tkf91", {0: "AC", 1: "G", 2: "", 3: "AC", 4: "A"}),
        ([-1, 0, 1, 1, 0, 4, 4], "tkf91", {2: "AC", 3: "C", 5: "A", 6: "GC"}),
        (star(2), "tkf92", {2: "ACGT" * 10}),
    ],
)
def test_other_numbers_of_sequences(parents, model, sequences, monkeypatch):
    problem = built_in_problem(built(parents, MODELS[model]), fastehmm.jc69(), sequences)
    check_everything(problem, monkeypatch, emissions=False)


def test_proteins_with_gamma_rates(monkeypatch):
    sequences = {1: "MKX", 2: "MRBV"}
    problem = built_in_problem(built(star(2)), fastehmm.lg().with_gamma(0.5, 2), sequences)
    check_everything(problem, monkeypatch, emissions=False)


@pytest.mark.parametrize("length", [0, 1e-12, 1e-60, 100])
@pytest.mark.parametrize("model", ["tkf91", "tkf92"])
def test_extreme_branch_lengths(model, length, monkeypatch):
    ehmm = fastehmm.compose(fastehmm.Tree(star(2), [0, length, length]), MODELS[model])
    sequences = {1: "ACGTTGCAACGTTGCAAC", 2: "ACGTTGCAACGTTGCAAC" if length == 0 else "TTGAAC"}
    check_everything(built_in_problem(ehmm, fastehmm.jc69(), sequences), monkeypatch, (), False)


@pytest.mark.parametrize("scale", [1e-40, 1e-120])
@pytest.mark.parametrize("seed", range(8))
def test_extreme_weights(seed, scale, monkeypatch):
    check_everything(random_problem(seed, scale=scale, joint=True), monkeypatch, (), False)


@pytest.mark.parametrize("seed", range(6))
def test_bands(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    lengths = [(36, 30), (20, 4, 5)][seed % 2]
    sequences = dict(enumerate((s[:n] for s, n in zip(relatives(40, 3), lengths, strict=False)), 1))
    problem = built_in_problem(built(star(len(lengths))), fastehmm.jc69(), sequences)
    band = {}
    for node, length in enumerate(lengths[1:], 2):
        middle = np.linspace(0, length, lengths[0] + 1).round()
        band[node] = middle - rng.integers(3, size=len(middle)), middle + rng.integers(1, 4)

    def inside(cell):
        return all(low[cell[0]] <= cell[n - 1] <= high[cell[0]] for n, (low, high) in band.items())

    check_everything(problem, monkeypatch, (inside,), False, band=band)


@pytest.mark.parametrize("seed", [0, 10, 18, 19, 26, 33])
def test_samples_follow_the_posterior(seed):
    problem, draws = random_problem(seed, scale=0.45), 20_000
    lattice = problem.lattice()
    samples = problem.model.sample(problem.profiles, draws, seed=seed)
    frequencies = Counter(tuple(sample.states) for sample in samples)
    assert len(frequencies) > 5
    for path, count in frequencies.most_common(25):
        weight = path_weight(lattice, [lattice.states[i] for i in path])
        expected = draws * math.exp(weight - lattice.log_likelihood())
        assert abs(count - expected) < 4.5 * math.sqrt(expected) + 3


def test_nothing_observed():
    model = fastehmm.Model(built(ladder(3), TKF91), fastehmm.jc69())
    assert model.log_likelihood({}) == pytest.approx(0, abs=1e-12)
    lengths = [len(history.paths[0]) for history in model.sample({}, 4000)]
    assert np.mean(lengths) == pytest.approx(4, abs=0.3)
    assert model.counts({}).emissions[0][3].sum() == pytest.approx(4)
