"""Fitting and reconstructing simulated families gives back what was planted."""

import math
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from scipy.optimize import minimize

import fastehmm
from fastehmm import Parameters
from fastehmm.fitting.descent import lowest
from support.alignments import BUILT_IN, SUBSTITUTIONS, Aligned, matrix_of, named_tree, random_tree

GEOMETRIC = {"ins_rate": 0.03, "del_rate": 0.06, "ins_extension": 0.4, "del_extension": 0.7}
PLANTED = {
    "tkf91": {"ins_rate": 0.0999, "del_rate": 0.1},
    "tkf92": {"ins_rate": 0.0997, "del_rate": 0.1, "extension": 0.6},
    "h20": GEOMETRIC,
    "affine": GEOMETRIC,
}
TREE = random_tree(12)
PAIR = "((a:0.1,b:0.1):0.1,c:0.2);"


def simulated(indel, length=1000, tree=TREE, seed=0, **values):
    model = Parameters(**{"indel": indel, "subst": "jc69", **PLANTED[indel], **values})
    return fastehmm.simulate(tree, model, seed=seed, length=length).history


def errors_in_deviations(fit, truth):
    """With an interval taken as 1.96 deviations each side, in logs."""
    for name, value in truth.items():
        found, low, high = fit.estimates[name]
        assert high / low < 3, name
        yield 3.92 * abs(math.log(found / value)) / math.log(high / low)


@pytest.mark.parametrize("indel", PLANTED)
def test_the_fit_is_a_maximum_near_the_planted_values(indel):
    values = {"kappa": 3, "gamma": 0.7}
    rows = simulated(indel, subst="hky", frequencies=[0.1, 0.2, 0.3, 0.4], **values).leaves()
    fit = fastehmm.fit(rows, TREE, Parameters(indel=indel))
    truth = PLANTED[indel] | values | {"share_A": 0.1, "share_T": 0.4}
    assert max(errors_in_deviations(fit, truth)) < 3.3
    assert fastehmm.score(rows, TREE, fit.model)[0] == pytest.approx(fit.log_likelihood)
    rates = [["ins_rate", "del_rate"]] if "tkf" in indel else [["ins_rate"], ["del_rate"]]
    others = [[name] for name in PLANTED[indel] | values if "rate" not in name]
    for names in rates + others:
        for factor in (0.99, 1.01):
            moved = replace(fit.model, **{key: getattr(fit.model, key) * factor for key in names})
            assert fastehmm.score(rows, TREE, moved)[0] < fit.log_likelihood, names


def test_intervals_cover_the_truth():
    tree, deviations = random_tree(5, mean=0.2), []
    for seed in range(20):
        rows = simulated("affine", 600, tree, seed).leaves()
        fit = fastehmm.fit(rows, tree, Parameters(indel="affine", subst="jc69"), beam=30)
        deviations += [
            (value - found) / ((high if value > found else low) - found)
            for name, value in GEOMETRIC.items()
            for found, low, high in [fit.estimates[name]]
        ]
    assert np.mean(np.array(deviations) < 1) > 0.88
    assert 0.55 < np.mean(np.array(deviations) < 0.5) < 0.8  # so they are not too wide


def test_many_families_narrow_the_intervals():
    trees = [random_tree(4 + seed, seed) for seed in range(6)]
    rows = [simulated("tkf92", 800, tree, seed).leaves() for seed, tree in enumerate(trees)]
    model = Parameters(indel="tkf92", subst="jc69")
    one, many = fastehmm.fit(rows[3], trees[3], model), fastehmm.fit(rows, trees, model, threads=2)
    assert max(errors_in_deviations(many, PLANTED["tkf92"])) < 3
    widths = [math.log(e.high / e.low) for e in (f.estimates["del_rate"] for f in (one, many))]
    assert 1.7 < widths[0] / widths[1] < 4
    scores = [fastehmm.score(*family, many.model)[0] for family in zip(rows, trees, strict=True)]
    assert many.log_likelihood == pytest.approx(sum(scores))
    assert many.estimates == fastehmm.fit(rows, trees, model).estimates


@pytest.mark.parametrize(
    ("indel", "fixed"),
    [
        ("tkf92", "ins_rate"),
        ("tkf92", "del_rate"),
        ("tkf92", "extension"),
        ("h20", "del_rate"),
        ("affine", "ins_extension"),
    ],
)
def test_what_is_given_stays(indel, fixed):
    truth = dict(PLANTED[indel])
    value = truth.pop(fixed)
    model = Parameters(indel=indel, subst="jc69", **{fixed: value})
    fit = fastehmm.fit(simulated(indel, seed=1).leaves(), TREE, model)
    assert (getattr(fit.model, fixed), fixed in fit.estimates) == (value, False)
    assert max(errors_in_deviations(fit, truth)) < 3


def test_one_rate_fixed_at_zero():
    rows = simulated("affine", ins_rate=0).leaves()
    fit = fastehmm.fit(rows, TREE, Parameters(indel="affine", subst="jc69", ins_rate=0))
    assert max(errors_in_deviations(fit, {"del_rate": 0.06})) < 3


@pytest.mark.parametrize("indel", PLANTED)
def test_a_family_with_no_gap(indel):
    model = Parameters(indel=indel, subst="jc69")
    fit = fastehmm.fit(dict.fromkeys("abc", "ACGT" * 100), PAIR, model, keep_lengths=True)
    value, low, high = fit.estimates["deletions_per_site"]
    exposure = 400 * 0.5 * (2 if "tkf" in indel else 1)  # TKF ties insertions to deletions
    assert low == 0 <= value < high / 50
    assert high == pytest.approx(1.92 / exposure, rel=0.15)


def test_fragments_bias_neither_rate():
    tree, rng, model = random_tree(24), Random(0), Parameters(indel="h20", subst="jc69")
    whole, cut = simulated("h20", 1000, tree, 1).leaves(), {}
    for name, row in whole.items():
        kept = rng.randrange(len(row) // 3, len(row))
        cut[name] = rng.choice([row[:kept].ljust(len(row), "-"), row[-kept:].rjust(len(row), "-")])
    fit = fastehmm.fit(cut, tree, model, missing_ends=True, beam=30)
    assert max(errors_in_deviations(fit, GEOMETRIC)) < 3
    literal = fastehmm.fit(cut, tree, model, missing_ends=False, beam=30)
    assert literal.estimates["del_extension"].low > 0.9


@pytest.mark.parametrize("start", [None, 500.0])
def test_branch_lengths(start):
    parents, lengths = [-1, 0, 1, 1, 0, 0], [0.1, 0.05, 0.3, 0.6, 0.15]
    rows = simulated("tkf92", 4000, named_tree(parents, lengths)).leaves()
    tree, model = named_tree(parents, [start] * 5), Parameters(indel="tkf92", subst="jc69")
    fit = fastehmm.fit(rows, tree, model, lengths=True)
    assert fit.trees[0].labels[1:] == pytest.approx(lengths, rel=0.1, abs=0.015)
    assert fastehmm.score(rows, fit.trees[0], fit.model)[0] == pytest.approx(fit.log_likelihood)
    assert fit.free_parameters == 3 + 5


@pytest.mark.parametrize(
    ("indel", "values"),
    [
        ("tkf91", {"subst": "hky", "kappa": 5, "frequencies": [0.1, 0.2, 0.3, 0.4]}),
        ("h20", {"subst": "jc69", "gamma": 0.5}),
    ],
)
def test_comparing_finds_the_planted_models(indel, values):
    tree = named_tree([-1, 0, 0, 0], [0.8] * 3)  # H20 and affine differ only on long branches
    rates = {"ins_rate": 0.3, "del_rate": 0.2} if indel == "h20" else {}
    fit = fastehmm.fit(simulated(indel, 1000, tree, 2, **values, **rates), tree, compare="bic")
    assert fit.candidates[0][:3] == (indel, values["subst"], "gamma" in values)
    assert [each.bic for each in fit.candidates] == sorted(each.bic for each in fit.candidates)
    assert (fit.aic, fit.bic) == (fit.candidates[0].aic, fit.candidates[0].bic)


def test_a_model_out_of_its_range_is_refused_or_left_out_of_the_comparison():
    rows = simulated("h20", 100, PAIR, ins_rate=0.5, del_rate=0.5).leaves()
    rows["c"] = "?" * len(rows["c"])
    tree, model = PAIR.replace("c:0.2", "c:500"), Parameters(subst="jc69", gamma=1)
    with pytest.raises(fastehmm.ModelError, match="H20 is tested only to 50"):
        fastehmm.fit(rows, tree, model, keep_lengths=True)
    fit = fastehmm.fit(rows, tree, model, compare=True, keep_lengths=True)
    assert any(note.startswith("h20 was not compared") for note in fit.notes)


def test_samples_come_in_proportion_to_their_weights():
    tree = named_tree([-1, 0, 1, 1, 0], [0.5, 0.6, 0.9, 0.7])
    case = Aligned(tree, {2: "A-C", 3: "-?T", 4: "RG-"}, BUILT_IN[1], SUBSTITUTIONS[1])
    count, total = 1000, case.reference.log_likelihood()
    drawn = Counter(
        (rows["n0"], rows["n1"]) for rows in case.call(fastehmm.reconstruct, samples=count).samples
    )

    def is_near(seen, share):
        return abs(seen - count * share) < 4 * math.sqrt(count * share * (1 - share)) + 1

    for (root, inner), seen in drawn.most_common(10):
        given = replace(case, rows=case.rows | {0: root, 1: inner})
        assert is_near(seen, math.exp(given.reference.log_likelihood() - total))
    for n, c, x in np.ndindex(2, 3, 4):
        seen = sum(times for rows, times in drawn.items() if rows[n][c] == "ACGT"[x])
        assert is_near(seen, case.reference.residue_probability(n, c, x))


def test_probabilities_are_calibrated():
    tree = random_tree(8, mean=0.5)
    truth = simulated("tkf91", 6000, tree)
    model = Parameters(indel="tkf91", subst="jc69", **PLANTED["tkf91"])
    result = fastehmm.reconstruct(truth.leaves(), tree, model, beam=100)
    inner = [n for n, children in enumerate(tree.children) if children]
    reaches_a_leaf = (matrix_of(truth.cells)[list(tree.leaves)] != ord("-")).any(axis=0)
    letters = matrix_of(truth.cells)[inner][:, reaches_a_leaf]
    presence = np.array([result.presence(f"n{n}")[reaches_a_leaf] for n in inner])
    adenine = np.array([result.residues(f"n{n}")[reaches_a_leaf, 0] for n in inner]) * presence
    for given, right in ((presence, letters != ord("-")), (adenine, letters == ord("A"))):
        for low, high in ((0.01, 0.2), (0.2, 0.9)):
            cells = (low < given) & (given < high)
            assert cells.sum() > 50
            assert right[cells].mean() == pytest.approx(given[cells].mean(), abs=0.04)


@pytest.mark.parametrize(
    ("planted", "given"),
    [
        ("WAG+I{0.3}+G{1.5}", "WAG+I+G"),
        ("LG+R2{0.6,0.25,0.4,2.125}", "LG+R2"),
        ("TN{2,6}+F{0.1,0.2,0.3,0.4}+R2{0.6,0.25,0.4,2.125}", "TN+R2"),
        ("GY{0.2,3}+FQ", "gy94+FQ+E"),
    ],
)
def test_site_models_are_fitted_to_a_maximum_near_the_planted_values(planted, given):
    tree, planted = random_tree(12, mean=0.25), Parameters(subst=planted, ins_rate=0.002)
    rows = fastehmm.simulate(tree, planted, length=500).history.leaves()
    fit = fastehmm.fit(rows, tree, Parameters(subst=given, ins_rate=0.002), keep_lengths=True)
    slopes = fastehmm.score(rows, tree, fit.model, gradient=True).gradient
    for name, value in planted.site_values().items():
        if name != "frequencies" or "TN" in given:
            assert getattr(fit.model, name) == pytest.approx(value, rel=0.35), name
        if name != "exchangeabilities" and name in slopes:  # TN's are tied
            assert abs(slopes[name] * np.array(getattr(fit.model, name))).max() < 0.2, name


def test_classes_of_omega_are_found_by_default():
    planted = Parameters(omega=[0.05, 1], omega_weights=[0.7, 0.3], ins_rate=0.002)
    rows = fastehmm.simulate(TREE, planted, length=200).history.leaves()
    result = fastehmm.reconstruct(rows, TREE, Parameters(alphabet="codon"))
    assert (result.model.subst, result.model.rate_model) == ("gy94", "w3")
    assert result.estimates["mean_omega"].low < 0.335 < result.estimates["mean_omega"].high
    assert sorted(result.model.omega) == list(result.model.omega)


@pytest.mark.parametrize(
    ("planted", "given", "expected"),
    [("+G{0.4}", "lg", "g4"), ("+G{0.4}", "LG+F", "g4"), ("+G{0.4}", "LG+E", ""), ("", "lg", "")],
)
def test_rates_are_chosen_whatever_the_matrix(planted, given, expected):
    rows = simulated("tkf91", 150, subst=f"lg{planted}").leaves()
    model = fastehmm.reconstruct(rows, TREE, Parameters(subst=given), beam=10).model
    assert str(model.rate_classes()) == (expected or "equal")
    assert not model.leaves_rates_open


def test_comparing_proteins():
    tree = random_tree(6, mean=0.4)
    rows = simulated(
        "tkf91", 300, tree, subst="mtREV+G{0.5}", ins_rate=0.009, del_rate=0.01
    ).leaves()
    fit = fastehmm.fit(rows, tree, Parameters(indel="tkf91"), compare="bic", keep_lengths=True)
    tried = {(each.subst, each.rate_model): each for each in fit.candidates}
    assert (fit.model.subst, fit.model.rate_model) == ("mtrev", "g4") == next(iter(tried))
    assert {("q.pfam+f", "g4"), ("mtrev", "i+r2"), ("mtrev+c10", "g4")} <= tried.keys()
    sizes = [
        tried["mtrev" + each[0], each[1]].free_parameters for each in [("", "r2"), ("+f", "g4")]
    ]
    assert sizes == [2 + 2, 2 + 19 + 1]
    assert fastehmm.score(rows, tree, fit.model)[0] == pytest.approx(fit.log_likelihood)
    assert fit.bic == pytest.approx(fit.aic + 3 * (math.log(fit.columns) - 2))
    assert {"gamma", "del_rate"} <= fit.estimates.keys()


@pytest.mark.parametrize("seed", range(5))
def test_the_descent_ends_where_scipy_s_does(seed):
    rng = np.random.default_rng(seed)
    mixing, goal = np.eye(30) + rng.normal(0, 0.15, (30, 30)), rng.normal(0, 2, 30)
    start, low, high = np.zeros(30), np.full(30, -1.0), np.append(np.full(29, 2.0), -1.0)
    start[-1] = -1

    def depth(point):
        misses = mixing @ point - goal
        return np.logaddexp(misses, -misses).sum(), np.tanh(misses) @ mixing

    bounds, options = np.transpose([low, high]), {"ftol": 0, "gtol": 1e-8}
    expected = minimize(depth, start, jac=True, bounds=bounds, options=options)
    point, fall = lowest(depth, start, low, high, 1e-5)
    assert point == pytest.approx(expected.x, abs=0.01)
    assert fall == pytest.approx(depth(start)[0] - expected.fun, abs=1e-6)
