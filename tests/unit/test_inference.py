"""Identities that need no oracle, on lattices too large for the reference."""

import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest

import fastehmm
from fastehmm import EHMM, INPUT, Emissions, Model, Transducer, Tree, compose
from fastehmm.inference import instruction_sets, problem, region, results
from support.models import MODELS, TKF91, TKF92, balanced, built, star
from support.problems import mutated, random_problem, random_sequence, relatives

HKY = fastehmm.hky(3, [0.1, 0.2, 0.3, 0.4])


def likelihood(tree, sequences, indel=TKF91, **settings):
    return Model(compose(tree, indel), HKY).log_likelihood(sequences, **settings)


def pair_model(indel="tkf92", length=0.2):
    indel = fastehmm.indel_model(indel, dna=True, mean_length=1000)
    return Model(compose(Tree(star(2), [0, length, length], [None, "a", "b"]), indel), HKY)


def log_space_forward(model, first, second):
    """A pair's Forward by anti-diagonals in logarithms, from the matrix without null states."""
    ehmm, (matrix, kept) = model.ehmm, model.ehmm.eliminate_null_states()
    x, y = map(model.alphabet.encode, (first, second))
    left, right = (HKY.transition_probabilities(t)[0] for t in ehmm.tree.labels[1:])
    with np.errstate(divide="ignore"):
        logs, single = np.log(matrix.toarray()), np.log(HKY.frequencies)
        both = np.log(left.T * HKY.frequencies @ right)
    moves = ehmm.column(ehmm.state_array()[kept])[:, 1:].astype(int).tolist()
    diagonals = [np.full((len(kept), len(x) + 2), -np.inf) for _ in range(3)]
    diagonals[0][0, 1] = 0
    for d in range(1, len(x) + len(y) + 1):
        diagonals = [np.full_like(diagonals[0], -np.inf), *diagonals[:2]]
        for state, (di, dj) in enumerate(moves[1:-1], 1):
            i = np.arange(max(di, d - len(y)), min(len(x), d - dj) + 1)
            sources = np.flatnonzero(logs[:, state] > -np.inf)
            if len(i) and len(sources):
                terms = diagonals[di + dj][sources, i[0] + 1 - di : i[-1] + 2 - di]
                terms = terms + logs[sources, state, None]
                top = terms.max(axis=0).clip(-1e300)
                with np.errstate(divide="ignore"):
                    total = np.log(np.exp((terms - top).clip(-700)).sum(axis=0)) + top
                a, b = x[i - 1] if di else 0, y[d - i - 1] if dj else 0
                diagonals[0][state, i + 1] = total + (both[a, b] if di & dj else single[a + b])
    return np.logaddexp.reduce(diagonals[0][:, -1] + logs[:, -1])


CORE, EXTRA = random_sequence(3000, 1), random_sequence(1500, 2)
HARD_PAIRS = {
    "start": (CORE, EXTRA + mutated(CORE)),
    "middle": (CORE[:1500] + EXTRA + CORE[1500:], mutated(CORE)),
    "end": (CORE, mutated(CORE) + EXTRA),
    "unrelated": (EXTRA, random_sequence(1300, 3)),
    "first empty": ("", CORE),
    "second empty": (CORE, ""),
    "both empty": ("", ""),
}


def check_against_log_space(model, pair):
    sequences = dict(zip("ab", pair, strict=True))
    expected = pytest.approx(log_space_forward(model, *pair), rel=1e-11)
    assert model.log_likelihood(sequences) == expected
    posteriors = model.posteriors(sequences)
    assert posteriors.log_backward == expected
    for axis, sequence in enumerate(pair):
        emits = posteriors.moves >> axis & 1 > 0
        sums = np.bincount(posteriors.cells[emits, axis], posteriors.probabilities[emits])[1:]
        np.testing.assert_allclose(sums, np.ones(len(sequence)), atol=1e-8)
    best = model.viterbi(sequences)
    assert best.log_probability == pytest.approx(best.viterbi_score, rel=1e-11)
    assert model.sample(sequences)[0].log_probability <= best.viterbi_score + 1e-7


@pytest.mark.parametrize("case", HARD_PAIRS)
def test_long_insertions_do_not_underflow(case):
    check_against_log_space(pair_model("tkf91"), HARD_PAIRS[case])


@pytest.mark.parametrize(
    ("indel", "length"),
    [*itertools.product(["tkf91", "tkf92"], [1e-12, 100]), *((name, 0.05) for name in MODELS)],
)
def test_extreme_lengths_and_every_model_do_not_underflow(indel, length):
    pair = CORE[:150] + EXTRA[:500] + CORE[150:300], mutated(CORE[:300])
    check_against_log_space(pair_model(indel, length), pair)


@pytest.mark.parametrize("loop_back", [0, 1e-300])
def test_a_state_that_underflows_and_matters_later(loop_back):
    """Two components, each suited to half of the sequence, and each 1e-1800 behind in the other."""
    weights = np.zeros((5, 5))
    weights[0, 3:], weights[3:, 2], weights[2, 1] = 0.5, 0.1, 1
    weights[3:, 3:] = [[0.9, loop_back], [loop_back, 0.9]]
    ehmm = EHMM(Tree([-1, 0]), [Transducer("SEWII", weights), TKF91.branch(0)])
    tables = [{3: [0.999, 0.001], 4: [0.001, 0.999]}, {"M": np.eye(2), "I": [0.5, 0.5]}]
    model, n = Model(ehmm, Emissions(fastehmm.Alphabet("01"), tables)), 600 if not loop_back else 90
    sequences = {1: "0" * n + "1" * (n + 1)}
    expected = math.log(0.05) + 2 * n * math.log(0.9) + n * math.log(0.999 * 0.001)
    assert model.log_likelihood(sequences) == pytest.approx(expected, rel=1e-12)
    assert set(model.viterbi(sequences).paths[0]) == {4}
    assert model.counts(sequences).transitions[0][0, 4] == pytest.approx(0.999)


def test_coasting_and_threads_and_builds_change_nothing(monkeypatch):
    model, sequences = pair_model(), dict(zip("ab", relatives(2600, 2), strict=True))
    monkeypatch.setattr(problem, "processors", lambda: 3)
    total, path = model.log_likelihood(sequences), model.sample(sequences, seed=5)[0].states
    for name, threads in zip(itertools.cycle(instruction_sets.available()), (2, 3, 2)):
        monkeypatch.setenv(instruction_sets.OVERRIDE_VARIABLE, name)
        assert model.log_likelihood(sequences, threads=threads) == total
        assert np.array_equal(model.sample(sequences, 2, seed=5, threads=threads)[0].states, path)
    assert model.log_likelihood(sequences, band=2600) == pytest.approx(total, rel=1e-13)
    monkeypatch.setenv(instruction_sets.OVERRIDE_VARIABLE, "sse9")
    with pytest.raises(fastehmm.EHMMError, match=r"this machine has .*baseline"):
        model.log_likelihood(sequences)


def test_three_sequences_and_bands_on_threads(monkeypatch):
    monkeypatch.setattr(problem, "processors", lambda: 3)
    model = Model(built(star(3)), HKY)
    sequences = dict(
        enumerate((s[:n] for s, n in zip(relatives(300, 3), (300, 60, 50), strict=True)), 1)
    )
    for band in (None, 12):
        alone = model.log_likelihood(sequences, band=band)
        assert model.log_likelihood(sequences, band=band, threads=3) == alone


@pytest.mark.parametrize(("limit", "work"), [("3M", "The program for"), ("8M", "kinds of column")])
def test_a_program_that_would_not_fit_is_refused(limit, work, monkeypatch):
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", limit)
    with pytest.raises(fastehmm.TooLargeError, match=work):
        Model(built(star(11)), HKY).log_likelihood({1: "A"})


def test_many_small_problems():
    model = pair_model()
    families = [dict(zip("ab", relatives(n, 2), strict=True)) for n in range(0, 200, 7)]
    totals = model.log_likelihoods(families).tolist()
    assert model.log_likelihoods(families, threads=3).tolist() == totals
    assert totals == pytest.approx([*map(model.log_likelihood, families)], rel=1e-14)
    banded = [model.log_likelihood(family, band=9) for family in families]
    assert model.log_likelihoods(families, band=9, threads=3).tolist() == banded


def test_strips_filled_again_give_the_same_results(monkeypatch):
    model, sequences = pair_model(), dict(zip("ab", relatives(400, 2), strict=True))
    held = model.counts(sequences).transitions[1], model.sample(sequences)[0].states
    monkeypatch.setattr(region, "_POOL_BYTES", (1, 1))
    assert np.array_equal(model.counts(sequences).transitions[1], held[0])
    assert np.array_equal(model.sample(sequences)[0].states, held[1])


def test_tkf91_branches_add_and_the_root_can_move():
    sequences = dict(zip("abc", relatives(40, 3), strict=True))
    expected = pytest.approx(likelihood("(a:0.3,b:0.2,c:0.4);", sequences), rel=1e-12)
    assert likelihood("((a:0.1):0.2,b:0.2,c:0.4);", sequences) == expected
    assert likelihood("(a:0.25,(b:0.2,c:0.4):0.05);", sequences) == expected
    assert likelihood("((a:0.3,c:0.4):0.2)b;", sequences) == expected


@pytest.mark.parametrize("indel", MODELS)
def test_the_order_of_children_changes_nothing(indel):
    sequences = dict(zip("abc", relatives(25, 3), strict=True))
    first, second = "((a:0.3,b:0.2):0.1,c:0.4);", "(c:0.4,(b:0.2,a:0.3):0.1);"
    expected = pytest.approx(likelihood(second, sequences, MODELS[indel]), rel=1e-12)
    assert likelihood(first, sequences, MODELS[indel]) == expected


@pytest.mark.parametrize("indel", MODELS)
def test_descendants_of_an_input_sum_to_one(indel):
    branch = MODELS[indel].branch(0.3)
    model = Model(EHMM(Tree([-1], [0.3]), [branch]), HKY)
    total = sum(math.exp(model.log_likelihood({INPUT: "ACG", 0: "N" * n})) for n in range(90))
    assert total == pytest.approx(1, rel=1e-12)
    assert model.log_likelihood({INPUT: "ACG"}) == pytest.approx(0, abs=1e-12)


def test_a_conditional_root_times_the_prior_is_the_joint():
    conditional = Model(EHMM(Tree([-1], [0.3]), [TKF92.branch(0.3)]), HKY)
    joint, (x, y) = Model(compose("(y:0.3)x;", TKF92), HKY), relatives(150, 2)
    expected = joint.log_likelihood({"x": x, "y": y}) - joint.log_likelihood({"x": x})
    assert conditional.log_likelihood({INPUT: x, 0: y}) == pytest.approx(expected, rel=1e-12)
    alignment = conditional.viterbi({INPUT: x, 0: y}).alignment()
    assert [alignment[node].replace("-", "") for node in (INPUT, 0)] == [x, y]


def test_codes_and_profiles_are_sums_of_sequences():
    model = Model(built(star(2), TKF92), fastehmm.wag())
    x, y = relatives(140, 2, fastehmm.PROTEIN)
    d, n = (model.log_likelihood({1: x + letter, 2: y}) for letter in "DN")
    assert model.log_likelihood({1: x + "B", 2: y}) == pytest.approx(np.logaddexp(d, n), rel=1e-13)
    profile = fastehmm.PROTEIN.profiles[fastehmm.PROTEIN.encode(x + "D")] * 1e-200
    expected = d + 141 * math.log(1e-200)
    assert model.log_likelihood({1: profile, 2: list(y)}) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("seed", [0, 10, 18, 19])
def test_counts_are_slopes(seed):
    case = random_problem(seed, longest=40)
    counts, step = case.model.counts(case.profiles), 1e-5
    rng = np.random.default_rng(seed)
    tilts = [rng.normal(size=t.matrix.shape) for t in case.ehmm.transducers]
    turns = [{s: rng.normal(size=t.shape) for s, t in each.items()} for each in case.tables]

    def moved(by):
        transducers = [
            Transducer(t.types, t.matrix * np.exp(by * tilt))
            for t, tilt in zip(case.ehmm.transducers, tilts, strict=True)
        ]
        tables = [
            {s: table * np.exp(by * turn[s]) for s, table in each.items()}
            for each, turn in zip(case.tables, turns, strict=True)
        ]
        changed = type(case)(EHMM(case.ehmm.tree, transducers), tables, case.weights, case.profiles)
        return changed.model.log_likelihood(case.profiles)

    slope = sum((c * tilt).sum() for c, tilt in zip(counts.transitions, tilts, strict=True))
    slope += sum(
        (c[s] * t[s]).sum() for c, t in zip(counts.emissions, turns, strict=True) for s in t
    )
    assert slope == pytest.approx((moved(step) - moved(-step)) / (2 * step), rel=1e-6)


def test_sampled_pairs_match_their_posteriors():
    model, sequences = pair_model(length=0.4), dict(zip("ab", relatives(150, 2), strict=True))
    counts, draws = Counter(), 1500
    for history in model.sample(sequences, draws):
        present = history.present[1:]
        counts.update(map(tuple, (present.cumsum(axis=1) - 1).T[present.all(axis=0)].tolist()))
    expected = model.posteriors(sequences).pairs("a", "b").toarray()
    got = np.zeros(expected.shape)
    got[tuple(zip(*counts, strict=True))] = list(counts.values())
    spread = np.sqrt(draws * expected * (1 - expected).clip(0))
    assert (abs(got - draws * expected) < 4.5 * spread + 4).all()


def test_the_threshold_rises_to_bound_memory(monkeypatch):
    model, sequences = pair_model(), dict(zip("ab", relatives(200, 2), strict=True))
    full = model.posteriors(sequences)
    monkeypatch.setattr(results, "MOST_COLUMNS", 1000)
    thinned = model.posteriors(sequences)
    assert len(thinned.moves) == (full.probabilities > thinned.threshold).sum() < 1000
    sparse = model.posteriors(sequences, threshold=0.9).alignment()
    assert {name: sparse[name].replace("-", "") for name in "ab"} == sequences


def test_a_model_survives_pickling():
    model, sequences = pair_model(), {"a": "ACGT", "b": "AGT"}
    total = model.log_likelihood(sequences)
    assert pickle.loads(pickle.dumps(model)).log_likelihood(sequences) == total
    assert repr(model) == "<Model of DNA: joint EHMM: 3 branches, 2 leaves, 44 states>"


def test_progress_is_reported_and_can_stop_the_work(monkeypatch):
    monkeypatch.setattr(problem, "_WORK_A_CALL", 1e5)
    model, sequences, seen = pair_model(), dict(zip("ab", relatives(1200, 2), strict=True)), []
    model.viterbi(sequences, progress=seen.append)
    assert len(seen) > 20
    assert seen == sorted(seen)
    assert seen[-1] == 1

    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.log_likelihood(sequences, progress=stop, threads=2)


@pytest.mark.parametrize(
    ("leaves", "length", "message"),
    [
        (3, 10**5, r"1,000,030,000,300,001 cells of 38 states.*FASTEHMM_MAX_WORK.*--band"),
        (4, 500, r"501 x 501 x 501 x 501 cells needs .* bytes"),
        (9, 1, "limit is 8 sequences"),
    ],
)
def test_a_huge_lattice_is_refused(leaves, length, message, monkeypatch):
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "8G")
    ehmm = built(balanced(leaves))
    with pytest.raises(fastehmm.TooLargeError, match=message):
        Model(ehmm, HKY).log_likelihood(dict.fromkeys(ehmm.tree.leaves, "A" * length))


@pytest.mark.parametrize(
    ("sequences", "settings", "message"),
    [
        (["AC", "AC"], {}, "must be a mapping"),
        ({"c": "AC"}, {}, "'c' is neither"),
        ({"a": "AC", 1: "AC"}, {}, "two sequences"),
        ({"a": "AC!"}, {}, "'a', position 3"),
        ({"a": np.ones((2, 3))}, {}, r"shape \(residues, 4\)"),
        ({"a": 5}, {}, "must be a sequence"),
        ({"a": [[1, 1, 1, 1], [0, math.nan, 0, 0]]}, {}, "position 2: weights must be finite"),
        ({"a": "A", "b": "C"}, {"band": -1}, "width from 0 up"),
        ({"a": "A", "b": "C"}, {"band": {"b": ([0], [1])}}, "2 numbers each"),
        ({"a": "A", "b": "C"}, {"band": {"b": ([0, 0], [0, 0])}}, "and the last"),
        ({"a": "A", "b": "C"}, {"band": {"a": ([0, 0], [1, 1])}}, "after the first"),
        ({"a": "A"}, {"threads": 0}, "threads"),
    ],
)
def test_bad_input(sequences, settings, message):
    with pytest.raises(fastehmm.EHMMError, match=message):
        pair_model().log_likelihood(sequences, **settings)


def test_bad_models():
    ehmm, binary = built(star(2)), fastehmm.Alphabet("01")
    for tables, message in (
        ({"I": [1, 1]}, "branch 1, state M: the emission table is missing"),
        ({"I": [1, 1], "M": np.eye(3)}, r"shape \(3, 3\), not \(2, 2\)"),
        ({"I": [1, -1]}, "non-negative"),
        ([{}], "one a branch"),
    ):
        with pytest.raises(fastehmm.ModelError, match=message):
            Model(ehmm, Emissions(binary, tables))
    with pytest.raises(fastehmm.ModelError, match="sum is infinite"):
        Model(ehmm, Emissions(binary, {"I": [9, 9], "M": np.eye(2)})).log_likelihood({})
    with pytest.raises(fastehmm.InputError, match="INPUT"):
        Model(EHMM(Tree([-1]), [TKF91.branch(1)]), HKY).log_likelihood({0: "A"})
    with pytest.raises(fastehmm.ModelError, match="beyond the range"):
        likelihood("(a:1e-200,b:1e-200,c:1e-200);", {"a": "A", "b": "C", "c": "G"})
