"""Mixtures across sites in every function, against `reference` and against each other."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

import fastehmm
from fastehmm import DNA, Parameters, SiteMixture, hky
from fastehmm.api.reading import observed_family
from fastehmm.fitting.distinct import Distinct
from fastehmm.history import residues
from fastehmm.history.options import Options
from support.alignments import (
    BUILT_IN,
    MIXTURE,
    Aligned,
    named_tree,
    random_alignment,
    random_tree,
)


@pytest.fixture(params=["whole", "in parts"])
def _either_way(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(residues, "_MOST_AT_ONCE", 1)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("seed", range(10))
def test_likelihoods_and_ancestors(seed):
    case = replace(random_alignment(seed, indel=BUILT_IN[1], plain=True), subst=MIXTURE)
    expected = case.reference.log_likelihood()
    result = case.call(fastehmm.reconstruct)
    assert case.call(fastehmm.score).log_likelihood == pytest.approx(expected, rel=1e-10)
    assert result.log_likelihood == pytest.approx(expected, rel=1e-10)
    for n in (n for n, children in enumerate(case.tree.children) if children):
        found = result.residues(f"n{n}") * result.presence(f"n{n}")[:, None]
        for c in case.reference.columns:
            own = [case.reference.residue_probability(n, c, x) for x in range(4)]
            assert found[c] == pytest.approx(own, abs=1e-4)


@pytest.mark.usefixtures("_either_way")
def test_each_column_s_classes_follow_from_each_class_alone():
    tree = random_tree(6, mean=0.3)
    model = Parameters(indel=BUILT_IN[0], subst=MIXTURE)
    rows = fastehmm.simulate(tree, model, length=30).history.leaves()
    alone = [each.with_rates([rate]) for each in MIXTURE.components for rate in each.rates]
    observed = Aligned(tree, {n: rows[f"n{n}"] for n in tree.leaves}, None, None).observed
    logs = np.transpose([residues.Residues(observed, each).column_logs() for each in alone])
    totals = logsumexp(logs, b=MIXTURE.weights, axis=1)
    expected = np.exp(logs - totals[:, None]) * MIXTURE.weights
    for result in (
        fastehmm.score(rows, tree, model),
        fastehmm.score(rows, tree, model, gradient=True),
        fastehmm.reconstruct(rows, tree, model, keep_lengths=True),
    ):
        np.testing.assert_allclose(result.sites.posteriors, expected, atol=1e-12)
        np.testing.assert_allclose(result.sites.log_likelihoods, totals, atol=1e-12)
        rates = [3, *MIXTURE.components[1].rates, 0.5, 0]
        np.testing.assert_allclose(result.sites.rates, expected @ rates / 0.8, atol=1e-12)
        np.testing.assert_allclose(result.sites.components[:, 1], expected[:, 1:3].sum(axis=1))
        np.testing.assert_allclose(result.sites.categories[:, 1], expected[:, 2])


def test_substitutions_are_the_same_in_parts(monkeypatch):
    tree, model = random_tree(8, mean=0.4), Parameters(indel=BUILT_IN[0], subst=MIXTURE)
    rows = fastehmm.simulate(tree, model, length=40).history.leaves()
    result = fastehmm.reconstruct(rows, tree, model, keep_lengths=True)
    whole = fastehmm.substitutions(result)
    monkeypatch.setattr(residues, "_MOST_AT_ONCE", 1)
    assert len(whole) > 20
    for own, expected in zip(fastehmm.substitutions(result), whole, strict=True):
        assert own == pytest.approx(expected)


@pytest.mark.usefixtures("_either_way")
def test_samples_draw_one_class_for_a_column():
    tree, repeats = named_tree([-1, 0, 1, 1, 0], [0.5, 0.6, 0.9, 0.7]), 1500
    one = Aligned(tree, {2: "A", 3: "A", 4: "R"}, BUILT_IN[1], MIXTURE)
    case = replace(one, rows={n: row * repeats for n, row in one.rows.items()})
    (rows,) = case.call(fastehmm.reconstruct, samples=1).samples
    drawn = Counter(zip(rows["n0"], rows["n1"], strict=True))
    assert drawn.keys() <= {(a, b) for a in "ACGT" for b in "ACGT"}
    for root, inner in drawn:
        given = replace(one, rows=one.rows | {0: root, 1: inner})
        mean = repeats * math.exp(given.reference.log_likelihood() - one.reference.log_likelihood())
        assert abs(drawn[root, inner] - mean) < 4 * math.sqrt(mean) + 1


def test_simulated_columns_come_as_often_as_they_are_likely():
    tree, count = named_tree([-1, 0, 0], [0.3, 0.5]), 40_000
    model = Parameters(indel="affine", ins_rate=0.3, del_rate=0, subst=MIXTURE)
    rows = fastehmm.simulate(tree, model, length=count).history
    pairs = Counter(zip(rows["n1"], rows["n2"], strict=True))
    tables = map(MIXTURE.transition_probabilities, (0.3, 0.5))
    joint = np.einsum("k,ka,kax,kay->xy", MIXTURE.weights, MIXTURE.class_frequencies, *tables)
    seen = np.array([[pairs[x, y] for y in "ACGT"] for x in "ACGT"])
    assert ((seen - count * joint) ** 2 / (count * joint)).sum() < 40
    inserted = np.array([pairs[x, "-"] for x in "ACGT"])
    assert inserted / inserted.sum() == pytest.approx(MIXTURE.frequencies, abs=0.01)


def test_the_exact_engine_and_batches_of_pairs():
    indel, x, y = BUILT_IN[0], "AC", "G"
    model = fastehmm.Model(fastehmm.compose("(y:0.4)x;", indel), MIXTURE)
    alignments = [("AC", "G-"), ("AC", "-G"), ("-AC", "G--"), ("A-C", "-G-"), ("AC-", "--G")]
    tree = named_tree([-1, 0], [0.4])
    cases = (Aligned(tree, dict(enumerate(rows)), indel, MIXTURE) for rows in alignments)
    expected = logsumexp([case.reference.log_likelihood() for case in cases])
    assert model.log_likelihood({"x": x, "y": y}) == pytest.approx(expected, rel=1e-12)
    given = Parameters(indel=indel, subst=MIXTURE)
    assert fastehmm.pair_log_likelihoods([(x, y)], 0.4, given) == pytest.approx([expected])


def test_the_exact_engine_on_three_leaves():
    """Gamma rates, written as a mixture of differently scaled matrices."""
    gamma = hky(3).with_gamma(0.5, 2)
    scaled = (
        fastehmm.SubstitutionModel(DNA, r * gamma.rate_matrix, None, False) for r in gamma.rates
    )
    ehmm, rows = (
        fastehmm.compose("((a:.1,b:.2):.3,c:.4);", BUILT_IN[1]),
        {"a": "AC", "b": "A", "c": "GC"},
    )
    totals = [
        fastehmm.Model(ehmm, each).log_likelihood(rows) for each in (gamma, SiteMixture(scaled))
    ]
    assert totals[0] == pytest.approx(totals[1], rel=1e-12)


@pytest.mark.parametrize(
    "subst", ["LG+C10+I{0.1}+G{0.8}", "WAG+F+R2", MIXTURE, SiteMixture([MIXTURE] * 4)]
)
def test_align(subst):
    tree = random_tree(5)
    planted = Parameters(subst="wag" if subst == "WAG+F+R2" else subst)
    truth = fastehmm.simulate(tree, planted, length=60).history.leaves()
    sequences = {name: row.replace("-", "") for name, row in truth.items()}
    result = fastehmm.align(sequences, None, Parameters(subst=subst), effort=0.1, samples=1)
    again = fastehmm.score(
        result.history.leaves(), result.history.tree, result.model, missing_ends=None
    )
    assert again.log_likelihood == pytest.approx(result.log_likelihood, abs=1e-3)
    assert result.model.subst == Parameters(subst=subst).subst
    assert len(result.sites.rates) == result.history.width


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("seed", range(6))
def test_distinct_columns_stand_for_all(seed):
    case = random_alignment(seed, columns=8, plain=True)
    family = replace(
        case, rows={n: row * 2 + row[:3] + "-" for n, row in case.rows.items()}
    ).observed
    columns = Distinct.of(family)
    whole, once = residues.Residues(family, MIXTURE), columns.pruned(MIXTURE)
    assert 2 * len(columns.uses) <= columns.uses.sum() == np.count_nonzero(family.top >= 0)
    assert once.total() == pytest.approx(whole.log_likelihood(), rel=1e-12)
    for found, expected in zip(once.table_slopes(), whole.table_slopes(), strict=True):
        np.testing.assert_allclose(found[2], expected[2], rtol=1e-11)
        np.testing.assert_allclose(found[3], expected[3], rtol=1e-11)


def test_codons_that_hardly_matter_are_left_out_on_the_way_down():
    """With more columns than a batch, and branches that are short and long."""
    tree = named_tree([-1, 0, 1, 2, 2, 1, 0, 6, 6], [1e-3, 0.002, 0.001, 0.003, 0.01, 2, 0.5, 0.4])
    given = Parameters(omega=[0.1, 1], ins_rate=0.01)
    rows = fastehmm.simulate(tree, given, length=70).history.leaves()
    family = observed_family(rows, tree, given, Options())[0]
    model = given.substitution_model(family.alphabet)
    whole, sparse = (residues.Residues(family, model, least_share=x) for x in (0, 1e-8))
    for (_, tables, exact, _), (_, _, found, _) in zip(
        whole.table_slopes(), sparse.table_slopes(), strict=True
    ):
        assert 0 < abs(tables * (found - exact)).max() < 1e-6
