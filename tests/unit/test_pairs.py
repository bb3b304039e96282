"""The calls on batches of pairs, as a user makes them."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import fastehmm
from fastehmm import Parameters
from fastehmm.inference.lanes import batch, pool
from support.models import H20, MODELS, TKF91, built, star
from support.problems import mutated, random_sequence, relatives

CALLS = fastehmm.pair_log_likelihoods, fastehmm.pair_posteriors, fastehmm.pair_counts
PAIRS = [(x := random_sequence(5 + 7 * k % 60, k), mutated(x, k)) for k in range(70)]
LENGTHS = np.linspace(0.05, 1, len(PAIRS))


def single(pair, length, indel, substitution):
    model = fastehmm.Model(fastehmm.compose(f"(y:{length})x;", indel), substitution)
    return model.log_likelihood(dict(zip("xy", pair, strict=True)))


@pytest.mark.parametrize(
    ("pair", "dna", "substitution"),
    [(("acgu", "ACT"), True, fastehmm.jc69()), (("MKLE", "MRXEF"), False, fastehmm.lg())],
)
def test_what_is_open_is_preset_for_the_sequences(pair, dna, substitution):
    expected = single(pair, 0.4, fastehmm.indel_model(dna=dna), substitution)
    alphabet = substitution.alphabet
    for form in (
        pair,
        list(map(list, pair)),
        [alphabet.profiles[alphabet.encode(s)] for s in pair],
    ):
        assert fastehmm.pair_log_likelihoods([form], [0.4]) == pytest.approx([expected], rel=1e-13)


def test_threads_and_order_change_nothing(monkeypatch):
    monkeypatch.setattr(pool, "_PAIRS_A_TASK", 16)
    totals = fastehmm.pair_log_likelihoods(PAIRS, LENGTHS)
    assert np.array_equal(fastehmm.pair_log_likelihoods(iter(PAIRS), LENGTHS, threads=3), totals)
    backwards = fastehmm.pair_log_likelihoods(PAIRS[::-1], LENGTHS[::-1])
    np.testing.assert_allclose(backwards[::-1], totals, rtol=1e-13)
    counts, posteriors = (
        [call(PAIRS, LENGTHS, threads=threads) for threads in (1, 3)] for call in CALLS[:0:-1]
    )
    assert all(map(np.array_equal, *counts, strict=True))
    assert not any((one != other).nnz for one, other in zip(*posteriors, strict=True))


def test_the_threshold_keeps_just_the_likelier_matches():
    every = fastehmm.pair_posteriors(PAIRS, LENGTHS, threshold=0)
    likely = fastehmm.pair_posteriors(PAIRS, LENGTHS)
    assert [matrix.shape for matrix in likely[3:]] == [tuple(map(len, p)) for p in PAIRS[3:]]
    for whole, part in zip(every, likely, strict=True):
        assert np.array_equal(part.toarray(), whole.toarray() * (whole.toarray() > 0.01))


def test_counts_add_up_to_the_residues():
    counts = fastehmm.pair_counts(PAIRS, LENGTHS, Parameters(indel="h20"))
    in_x, in_y = (np.array([[p[k].count(a) for a in "ACGT"] for p in PAIRS]) for k in range(2))
    np.testing.assert_allclose(counts.substitutions.sum(axis=2) + counts.deletions, in_x, atol=1e-9)
    np.testing.assert_allclose(
        counts.substitutions.sum(axis=1) + counts.insertions, in_y, atol=1e-9
    )


def test_no_pairs():
    assert fastehmm.pair_log_likelihoods([], []).shape == fastehmm.pair_distances([]).shape == (0,)
    assert len(fastehmm.pair_posteriors([], 1)) == len(fastehmm.pair_counts([], 1).transitions) == 0


def test_an_impossible_pair():
    pairs, lengths = [("AC", "AC"), ("AC", "AG"), ("AC", "AG")], [0, 0, 1]
    assert np.isfinite(fastehmm.pair_log_likelihoods(pairs, lengths)).tolist() == [1, 0, 1]
    for call in CALLS[1:]:
        with pytest.raises(fastehmm.ModelError, match=r"pairs\[1\].*probability zero"):
            call(pairs, lengths)
    model = fastehmm.Model(fastehmm.compose("(y:0)x;"), fastehmm.jc69())
    with pytest.raises(fastehmm.ModelError, match=r"families\[1\].*probability zero"):
        model.gradient([{"x": x, "y": y} for x, y in pairs])


@pytest.mark.parametrize(
    ("pairs", "lengths", "words"),
    [
        ([("AC", "AC"), ("AC", "A-C")], 1, r"pairs\[1\]\[1\]', position 2"),
        ([("AC", None)], 1, r"pairs\[0\]\[1\]"),
        ([("AC", np.ones((3, 5)))], 1, r"pairs\[0\]\[1\].*\(3, 5\)"),
        ([("AC", -np.ones((3, 4)))], 1, "non-negative"),
        (("AC", "AG"), 1, r"pairs\[0\] must be two sequences"),
        ([("A", "C", "G" * 10**5)], 1, r"pairs\[0\] must be two sequences"),
        ([(1, 2)], 1, r"pairs\[0\]\[0\]"),
        (7, 1, "pairs must be"),
        ([("A", "C")] * 2, [1, 2, 3], "2 pairs"),
        ([("A", "C")] * 2, [1, -2], r"lengths\[1\]"),
        ([("A", "C")], math.nan, r"lengths\[0\]"),
        ([("A", "C")], "long", "lengths must be numbers"),
    ],
)
@pytest.mark.parametrize("call", CALLS)
def test_bad_input_is_named(call, pairs, lengths, words):
    with pytest.raises(fastehmm.EHMMError, match=words) as caught:
        call(pairs, lengths)
    assert len(str(caught.value)) < 300


class Changing(fastehmm.IndelModel):
    def branch(self, length):
        return (TKF91 if length < 0.5 else H20).branch(length)

    def root(self):
        return H20.root()


def test_a_model_whose_states_depend_on_the_length():
    model, jc69 = Parameters(indel=Changing()), fastehmm.jc69()
    expected = [single(*each, Changing(), jc69) for each in zip(PAIRS, LENGTHS, strict=True)]
    assert fastehmm.pair_log_likelihoods(PAIRS, LENGTHS, model) == pytest.approx(
        expected, rel=1e-12
    )
    with pytest.raises(fastehmm.ModelError, match="same at each length"):
        fastehmm.pair_counts(PAIRS, LENGTHS, model)


@pytest.mark.parametrize("name", ["tkf92", "h20"])
def test_distances_are_the_peaks(name):
    indel, hky = fastehmm.indel_model(name, dna=True), fastehmm.hky()
    long = random_sequence(400)
    pairs = [*PAIRS[4:9], (long, long[:200] + long[201:])]
    found = fastehmm.pair_distances(pairs, Parameters(indel=name, subst="hky"))
    for pair, length in zip(pairs, found, strict=True):
        peak = minimize_scalar(
            lambda x, pair=pair: -single(pair, math.exp(x), indel, hky),
            bounds=(-9, 1),
            options={"xatol": 1e-7},
        )
        assert length == pytest.approx(math.exp(peak.x), rel=1e-4)


def test_distances_at_the_ends_of_the_range():
    pairs = [("ACGTTA", "ACGTTA"), ("AAAAAA", "CCCCCC")]
    assert fastehmm.pair_distances(pairs, longest=2).tolist() == [0, 2]
    with pytest.raises(fastehmm.EHMMError, match="longest"):
        fastehmm.pair_distances(pairs, longest=0)


def test_distances_recover_simulated_lengths():
    model = Parameters(indel="h20", ins_rate=0.05, del_rate=0.05, extension=0.6, subst="lg")
    for length in (0.1, 1.0):
        rows = [
            fastehmm.simulate(f"(y:{length},x:0);", model, length=200, seed=seed).history.leaves()
            for seed in range(40)
        ]
        pairs = [[each[name].replace("-", "") for name in "xy"] for each in rows]
        assert fastehmm.pair_distances(pairs, model).mean() == pytest.approx(length, rel=0.08)


@pytest.mark.parametrize("core", MODELS.values(), ids=MODELS)
def test_flanks_keep_a_model_normalised(core):
    flanked, jc69 = fastehmm.Flanked(core, 0.4, 0.8, length=5), fastehmm.jc69()
    for x in ("", "A", "ACGTTGA"):
        assert single((x, None), 0.7, flanked, jc69) == pytest.approx(
            single((x, None), 0, core, jc69)
        )
    pair = "ACGTTGA", "GTTAGG"
    assert single(pair, 0.7, fastehmm.Flanked(core, 0), jc69) == pytest.approx(
        single(pair, 0.7, core, jc69)
    )


def test_flanks_let_two_sequences_overlap():
    whole = random_sequence(160, 3, fastehmm.PROTEIN)
    pair = whole[:100], whole[60:]
    core = fastehmm.indel_model("tkf91")
    for indel, is_found in ((core, False), (fastehmm.Flanked(core), True)):
        (matches,) = fastehmm.pair_posteriors([pair], 2, Parameters(indel=indel))
        assert (matches.diagonal(-60).mean() > 0.9) == is_found


def test_families_of_any_shapes_in_one_batch():
    model = fastehmm.Model(built(star(3)), fastehmm.hky())
    a, b, c = relatives(12, 3)
    families = [{1: a, 2: b}, {3: c, 2: list(b), 1: None}, {1: a, 2: b, 3: c}, {}, {2: a, 1: c}]
    alone = [model.log_likelihood(family) for family in families]
    assert model.log_likelihoods(families) == pytest.approx(alone, rel=1e-14)
    gradient = model.gradient(families, threads=2)
    assert gradient.log_likelihood == pytest.approx(sum(alone), rel=1e-13)
    uses = sum(model.counts(family).transitions[2] for family in families)
    np.testing.assert_allclose(gradient.weights[2] * model.ehmm.transducers[2].matrix, uses)
    with pytest.raises(fastehmm.InputError, match="position 2"):
        model.log_likelihoods([*families, {1: a, 2: "A!"}])


def test_a_models_own_pair_posteriors(monkeypatch):
    monkeypatch.setattr(batch, "_MOST_CELLS", 9000)  # so that the longest go another way
    model = fastehmm.Model(built(star(3)), fastehmm.hky())
    families = [{3: y, 1 + k % 2: x} for k, (x, y) in enumerate(PAIRS[:12])]
    found = model.pair_posteriors(families, threshold=1e-13, threads=2)
    for family, matches, total in zip(families, found, found.log_likelihoods, strict=True):
        alone = model.posteriors(family)
        assert total == pytest.approx(alone.log_likelihood, rel=1e-13)
        assert abs(matches - alone.pairs(*sorted(family))).max() < 1e-11
    with pytest.raises(fastehmm.InputError, match=r"families\[1\] must map two nodes"):
        model.pair_posteriors([families[0], {1: "A"}])


def test_a_program_serves_every_length(monkeypatch):
    def total(length):
        model = fastehmm.Model(fastehmm.compose(f"(a:{length},b:0.3);", "tkf92"), fastehmm.hky())
        return [
            model.log_likelihood(dict(zip("ab", relatives(n, 2), strict=True))) for n in (9, 99)
        ]

    first = total(0.1)
    monkeypatch.setattr(fastehmm.inference.skeleton.Skeleton, "outline", None)
    assert len({tuple(total(length)) for length in np.linspace(0.01, 2, 40)} | {tuple(first)}) == 41
