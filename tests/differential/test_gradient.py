"""`score`'s gradient, against extrapolated differences of `reference` and of `score` itself."""

import json
import pickle
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import DNA, ModelError, Parameters
from fastehmm.history.gaps import ImpossibleError
from support.alignments import ONE_WAY, Aligned, named_tree, random_alignment, random_tree
from support.command import run

RATES = {"ins_rate": 0.4, "del_rate": 0.5}
BASES = {"frequencies": (0.1, 0.2, 0.3, 0.41)}
PAIRS = {"exchangeabilities": (0.5, 3, 0.2, 1.5, 4, 2)}
LONG = {"long_share": 0.3, "long_extension": 0.8}
MANY = fastehmm.SiteMixture(
    [fastehmm.hky(k, np.roll([0.1, 0.2, 0.3, 0.4], k)) for k in range(1, 5)]
)
MODELS = {
    "presets": Parameters(subst="hky"),
    "tkf91": Parameters(indel="tkf91", **RATES, extension=0.5, subst="jc69", gamma=0.3),
    "tkf92": Parameters(indel="tkf92", **RATES, extension=0.6, subst="hky", kappa=3, **BASES),
    "one rate": Parameters(indel="tkf92", del_rate=0.3, extension=0.2, subst="gtr", gamma=2),
    "free root": Parameters(ins_rate=0.5, del_rate=0.5, root_length=3, subst="gtr", **PAIRS),
    "h20": Parameters(indel="h20", **RATES, extension=0.5, subst="gtr", **PAIRS, **BASES, gamma=1),
    "affine": Parameters(indel="affine", ins_rate=0.3, extension=0.5, del_extension=0.7),
    "mixture": Parameters(indel="mixture", **RATES, extension=0.3, **LONG),
    "free rates": Parameters(subst="GTR{1,3,2,.5,4}+F{.1,.2,.3,.4}+I{.3}+R3{.2,.1,.5,1,.3,4}"),
    "many classes": Parameters(subst=MANY, invariant=0.1, gamma=0.5),
    "objects": Parameters(
        indel=fastehmm.H20(0.4, 0.5, 0.2, 0.6, 4),
        subst=fastehmm.SubstitutionModel(DNA, ONE_WAY),
        gamma=0.8,
    ),
}


def extrapolated(function, step):
    """The slope at 0 from above, by Richardson's method. Its error is of order step⁴."""
    start = function(0)
    slopes = [(function(step / 2**k) - start) / (step / 2**k) for k in range(4)]
    for order in (2, 4, 8):
        slopes = [(order * b - a) / (order - 1) for a, b in pairwise(slopes)]
    return slopes[0]


def moved(given, result, name, by):
    """As a user would move a value. One that is open is moved in the result's model."""
    if isinstance(given.indel, fastehmm.IndelModel) and name in given.indel.parameters:
        return replace(given, indel=replace(given.indel, **{name: getattr(given.indel, name) + by}))
    model = result.model if getattr(given, name) is None else given
    usual = {"kappa": 2, "frequencies": (0.25,) * 4, "exchangeabilities": (1,) * 6}
    value = usual[name] if getattr(model, name) is None else getattr(model, name)
    return replace(model, **{name: np.add(value, by).tolist()})


def assert_slopes(likelihood, result, tree, given, step=1e-3, rel=1e-6, near=1e-7):
    """In one random direction for each list, which any wrong entry would spoil."""
    rng = np.random.default_rng(0)
    for name, slopes in result.gradient.items():
        way = rng.uniform(0.2, 1, np.shape(slopes))

        def at(x, name=name, way=way):
            if name == "lengths":
                return likelihood(named_tree(tree.parents, tree.labels[1:] + x * way[1:]), given)
            return likelihood(tree, moved(given, result, name, x * way))

        terms = slopes * way
        tolerance = rel * abs(terms).sum() + near
        assert terms.sum() == pytest.approx(extrapolated(at, step), abs=tolerance), name


def assert_reference_slopes(case, given, step=1e-3):
    def likelihood(tree, model):
        indel = model.indel_model(DNA, case.observed.mean_length)
        changed = replace(case, tree=tree, indel=indel, subst=model.substitution_model(DNA))
        return changed.reference.log_likelihood()

    rows = {case.tree.names[n]: row for n, row in case.rows.items()}
    given = replace(given, alphabet="dna")
    result = fastehmm.score(rows, case.tree, given, gradient=True, missing_ends=case.missing_ends)
    assert result.log_likelihood == pytest.approx(likelihood(case.tree, given), rel=1e-10)
    assert_slopes(likelihood, result, case.tree, given, step)
    return result.gradient


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MODELS)
def test_against_the_reference(model, seed):
    case = random_alignment(Random(f"{model}{seed}").random(), nodes=5, columns=3, plain=True)
    try:
        assert_reference_slopes(case, MODELS[model], 1e-5 if model == "presets" else 1e-3)
    except ImpossibleError:
        assert model == "affine"


def small(lengths):
    tree = named_tree([-1, 0, 1, 1, 0], lengths)
    return Aligned(tree, {2: "AC-?", 3: "A-GT", 4: "GC-T"}, fastehmm.TKF91(1, 2), fastehmm.jc69())


@pytest.mark.parametrize(
    "lengths", [(0, 0.2, 0.3, 0.4), (0.2, 0, 0.3, 0.4), (0, 0.2, 0.3, 0), (1e-9, 0.3, 0.3, 1e-6)]
)
@pytest.mark.parametrize("model", ["tkf92", "h20", "mixture"])
def test_one_sided_at_zero_lengths(model, lengths):
    assert_reference_slopes(small(lengths), MODELS[model], step=1e-4)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("tkf92", {"extension": 0, "kappa": 0}),
        ("h20", {"extension": 0, "exchangeabilities": (0, 3, 0.2, 1.5, 4, 0)}),
        ("mixture", {"long_share": 0}),
        ("affine", {"ins_rate": 0, "del_rate": 0.3}),
    ],
)
def test_one_sided_at_a_bound(model, values):
    assert_reference_slopes(small([0.1, 0.2, 0.3, 0.4]), replace(MODELS[model], **values), 1e-4)


def test_a_frequency_of_zero():
    case = replace(small([0.1, 0.2, 0.3, 0.4]), rows={2: "AC", 3: "AR", 4: "GC"})
    model = replace(MODELS["tkf92"], frequencies=(0.3, 0.3, 0.4, 0))
    assert_reference_slopes(case, model, 1e-4)
    with pytest.raises(ModelError, match="column 1 have probability zero"):
        fastehmm.score({"a": "T", "b": "T"}, "(a:1,b:1);", model, gradient=True)


@pytest.mark.parametrize("length", [8, 1e4, 1e300])
def test_long_branches(length):
    case = replace(small([0.1, 0.2, 0.3, length]), rows={2: "AC", 3: "A-", 4: "--"})
    given = replace(MODELS["tkf92"], gamma=1)
    assert_reference_slopes(case, given)
    given = replace(given, ins_rate=0.4 / length, del_rate=0.5 / length)
    rows, tree = {"a": "ACGTA", "b": "ACTTC", "c": "GCTAA"}, f"((a:0.1,b:0.3):0.1,c:{length});"
    result = fastehmm.score(rows, tree, given, gradient=True)
    for name in ("kappa", "gamma"):
        slope = extrapolated(
            lambda x, name=name: fastehmm.score(rows, tree, moved(given, result, name, x))[0], 1e-2
        )
        assert result.gradient[name] == pytest.approx(slope, rel=1e-6)


@pytest.mark.parametrize(
    "given",
    [
        Parameters(indel="tkf92", del_rate=0.05, extension=0.6, subst="hky", gamma=0.5),
        Parameters(indel="h20", subst="lg", frequencies=[0.04, 0.06] * 10, gamma=0.5),
        Parameters(indel="mixture", subst="gtr", long_share=0.3),
    ],
    ids=lambda given: given.indel,
)
def test_a_family_too_large_to_sum_exactly(given):
    tree = random_tree(12, mean=0.15)
    tree = named_tree(tree.parents, [t * (n % 5 != 1) for n, t in enumerate(tree.labels[1:])])
    rows = fastehmm.simulate(tree, given, length=150).history.leaves()
    result = fastehmm.score(rows, tree, given, gradient=True)
    plain = fastehmm.score(rows, tree, given)
    assert (result[0], *result[1:]) == (pytest.approx(plain[0], rel=1e-14), *plain[1:])
    if given.indel == "tkf92":  # a step would take it past the other rate
        del result.gradient["ins_rate"]
    assert_slopes(
        lambda *each: fastehmm.score(rows, *each)[0], result, tree, given, 2e-4, 1e-4, 1e-3
    )


def test_the_names_are_those_given_and_then_the_open_ones():
    rows, tree = {"a": "AC-T", "b": "ACGT"}, "(a:0.1,b:0.2);"
    given = Parameters(indel="h20", extension=0.5, subst="hky", gamma=1)
    result = fastehmm.score(rows, tree, given, gradient=True)
    shapes = {name: np.shape(slope) for name, slope in result.gradient.items()}
    numbers = "extension", "ins_rate", "del_rate", "root_length", "kappa", "gamma"
    assert shapes == dict.fromkeys(numbers, ()) | {"frequencies": (4,), "lengths": (3,)}
    assert result.gradient["lengths"][0] == 0
    _, exact, model, _ = result
    assert (exact, model.ins_extension, fastehmm.score(rows, tree).gradient) == (True, 0.5, None)
    np.testing.assert_equal(pickle.loads(pickle.dumps(result)).gradient, result.gradient)


def test_lengths_that_were_raised():
    result = fastehmm.score({"a": "AC", "b": "AT"}, "(a:0,b:0);", gradient=True)
    assert "raised" in result.notes[-1]
    assert result.gradient["lengths"][1:] == pytest.approx(1 / 2e-8, rel=1e-6)


def test_the_command_prints_it_and_its_output_is_a_model(tmp_path):
    family = "examples/aligned.fa", "examples/family.nwk"
    command = "score", family[0], "--tree", family[1], "--subst", "hky", "--gradient"
    expected = fastehmm.score(*family, Parameters(subst="hky"), gradient=True)
    (tmp_path / "model.json").write_text(text := run(*command, "--json").stdout)
    np.testing.assert_equal(json.loads(text)["gradient"], expected.gradient)
    assert fastehmm.read_model(tmp_path / "model.json") == expected.model
    assert f"gradient.kappa\t{expected.gradient['kappa']}\n" in run(*command).stdout


@pytest.mark.parametrize(
    "values",
    [
        {"subst": "lg+c10+f", "gamma": 0.6, "invariant": 0.1, "frequencies": [0.05] * 20},
        {"subst": "mg94", "omega": [0.1, 1.5], "omega_weights": [0.7, 0.3]},
        {"subst": "gy94", "omega": 0.2, "kappa": 3, "frequencies": [0.1, 0.2, 0.3, 0.4] * 3},
        {"subst": "gy94", "omega": [0, 1], "omega_weights": [0.5, 0.5], "invariant": 0},
    ],
)
def test_profiles_and_classes_of_omega(values):
    tree, given = random_tree(5, mean=0.3), Parameters(indel="tkf91", **RATES, **values)
    rows = fastehmm.simulate(tree, given, length=12).history.leaves()
    result = fastehmm.score(rows, tree, given, gradient=True)
    assert values.keys() - result.gradient.keys() == {"subst"}
    presets = result.model.site_model(given.implied_alphabet()).presets
    given = result.model.with_values(presets | result.model.site_values())

    def likelihood(tree, model):
        return fastehmm.score(rows, tree, model).log_likelihood

    assert_slopes(likelihood, result, tree, given, step=2e-4)
