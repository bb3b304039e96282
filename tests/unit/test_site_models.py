"""Model strings, published tables, mixtures as values, and other programs' model files."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.special import gammainc, gammaincinv

import fastehmm
from fastehmm import DNA, PROTEIN, InputError, ModelError, Parameters, SiteMixture, hky, lg
from fastehmm.models import published
from fastehmm.models.gamma import gamma_rates
from fastehmm.models.matrices import MATRICES
from fastehmm.models.site_mixture import coarse
from support.alignments import MIXTURE
from support.command import refusal_of, result_of

BASES = (0.1, 0.2, 0.3, 0.4)
FREE = {"category_rates": (0.5, 2.0), "category_weights": (0.7, 0.3)}


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("LG", {"subst": "lg"}),
        (" q.PFAM + g ", {"subst": "q.pfam", "rate_model": "g4"}),
        ("WAG+R+F", {"subst": "wag+f", "rate_model": "r4"}),
        ("JC+E", {"subst": "jc69", "rate_model": "equal"}),
        ("+G8{1e+1}+I", {"rate_model": "i+g8", "gamma": 10}),
        ("C20", {"subst": "poisson+c20", "rate_model": "g4"}),
        ("LG+F+C60+I", {"subst": "lg+c60+f", "rate_model": "i+g4"}),
        ("HKY85{3}", {"subst": "hky+f", "rate_model": "equal", "kappa": 3}),
        ("HKY{2/6}+FU{.1/.2/.3/.4}", {"subst": "hky+f+e", "kappa": 3, "frequencies": BASES}),
        ("TN{2,3}+FO", {"subst": "tn+fo+e", "exchangeabilities": (1, 2, 1, 1, 3, 1)}),
        ("TVMe{2,3,4,5}", {"subst": "tvme+e", "exchangeabilities": (2, 3, 4, 5, 3, 1)}),
        ("TIM3{2/3/1/7}", {"subst": "tim3+fq+e", "exchangeabilities": (2, 3, 1, 2, 7, 1)}),
        ("LG+R2{.7,.5,.3,2}", {"subst": "lg+r2", **FREE}),
        ("LG+IU{.5}+R2{.5/2}{.7/.3}", {"subst": "lg+i+r2", "invariant": 0.5, **FREE}),
        ("LG+I{.5}+R2{.35,.5,.15,2}", {"subst": "lg+i+r2", "invariant": 0.5, **FREE}),
        ("GY{.2,3}+F3X4", {"subst": "gy94+f3x4+e", "omega": 0.2, "kappa": 3}),
    ],
)
def test_what_a_string_means(text, meaning):
    model = Parameters(subst=text)
    assert model == Parameters(**meaning) == Parameters(**model.given())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"subst": "Q.pfm+G"}, "'Q.pfm', and no file: did you mean q.pfam"),
        ({"subst": "LG+G{1"}, "do not pair up"),
        ({"subst": "LG+G{a}"}, "must hold numbers"),
        ({"subst": "LG+G{nan}"}, "must be finite"),
        ({"subst": "LG+G{1,2}"}, "takes 1 value"),
        ({"subst": "LG{1}"}, "takes no values"),
        ({"subst": "GTR{1,2}"}, "takes 5 or 6 values"),
        ({"subst": "GTR+ASC"}, r"no part '\+ASC'"),
        ({"subst": "LG+G+R3"}, r"both \+G and \+R"),
        ({"subst": "LG+I+E"}, r"both \+I and \+E"),
        ({"subst": "LG+F+FO"}, "one set of frequencies"),
        ({"subst": "LG+G0"}, "1 to 64 categories"),
        ({"subst": "HKY+C10"}, r"hky takes no \+C10"),
        ({"subst": "LG+W3"}, "lg is for protein"),
        ({"subst": "LG+I{1}"}, "below 1"),
        ({"subst": "LG+R2{.5,1,.1,1}"}, "must sum to 1"),
        ({"subst": "LG+G{1}", "gamma": 2}, "gamma is given twice"),
        ({"subst": "LG+G", "rate_model": "R3"}, "rates are given twice"),
        ({"subst": "LG+R3", "gamma": 2}, "exclude each other"),
        ({"subst": "LG+F"}, "counts its frequencies"),
        ({"subst": "k80", "frequencies": BASES}, "k80 takes no --frequencies"),
        ({"subst": "tn", "exchangeabilities": range(1, 7)}, "one exchangeability for AC and AT"),
        ({"rate_model": "lg"}, "such as I"),
        ({"subst": 3}, "a model's name"),
        ({"alphabet": "dna", "genetic_code": 2}, "is for codons"),
        ({"subst": "gy94+w2", "omega": 0.3}, "list of 2"),
    ],
)
def test_refusals(values, message):
    with pytest.raises(ModelError, match=message):
        (model := Parameters(**values)).substitution_model(model.implied_alphabet())


WORDS = "LG GTR HKY gy C10 + + + F FO I G R W 2 { } , / 0 .5 1 9e99"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map("".join))
def test_any_string_is_a_model_or_one_error(text):
    try:
        model = Parameters(subst=text)
        tables = model.substitution_model(model.implied_alphabet()).transition_probabilities(0.3)
    except ModelError as error:
        (_,) = str(error).splitlines()
    else:
        assert_allclose(tables.sum(axis=2), 1)


@pytest.mark.parametrize("name", [*MATRICES, "lg+c10+i{.2}", "wag+c60+r3", "gy94+w3+i"])
def test_every_model_is_reversible_with_one_substitution_a_site(name):
    given = Parameters(subst=name)
    model = given.substitution_model(given.implied_alphabet())
    for each in model.components:
        flows = each.frequencies[:, None] * each.rate_matrix
        assert_allclose(flows, flows.T, atol=1e-15)
    assert model.weights.sum() == pytest.approx(1)
    assert model.weights @ model.class_rates == pytest.approx(3 if "94" in name else 1)


def test_the_files_hold_the_named_tables():
    assert tuple(published._file("matrices")) == published.MATRIX_NAMES
    for count in published.PROFILE_COUNTS:
        frequencies, weights = published.profiles(count)
        assert_allclose(frequencies.sum(axis=1), np.ones(len(weights)), rtol=1e-9)


@pytest.mark.parametrize("shape", [1e-3, 0.02, 0.3, 1, 7, 1e3, 1e5, 1e7])
@pytest.mark.parametrize("count", [1, 4, 64])
def test_gamma_rates_are_scipy_s(shape, count):
    bounds = gammaincinv(shape, np.linspace(0, 1, count + 1))
    expected = count * np.diff(gammainc(shape + 1, bounds))
    assert_allclose(gamma_rates(shape, count), expected, 1e-10 if shape < 1e5 else 1e-5, 1e-290)


def test_a_paml_file(tmp_path):
    pairs = (lg().rate_matrix / lg().frequencies).tolist()
    lines = [" ".join(map(repr, row[:n])) for n, row in enumerate(pairs)]
    lines += ["", " ".join(map(repr, lg().frequencies.tolist())), "", "A R N D, and 3 remarks"]
    (path := tmp_path / "My+LG.dat").write_text("\r\n".join(lines))
    model = Parameters(subst=f"{path}+G{{0.5}}")
    assert_allclose(model.substitution_model(PROTEIN).rate_matrix, lg().rate_matrix)
    assert (model.gamma, Parameters(subst=path).leaves_rates_open) == (0.5, True)
    assert Parameters(subst=f"{path}+F").frequencies is None
    fastehmm.write_model(model, tmp_path / "m.json")
    path.write_text("\n".join(lines[:-4]) + " x")
    assert fastehmm.read_model(tmp_path / "m.json") == model
    with pytest.raises(ModelError, match=r"no PAML matrix.*'x' after 190"):
        Parameters(subst=path)


def test_a_mixture_is_a_value():
    twin = pickle.loads(pickle.dumps(MIXTURE))
    assert (twin, hash(twin)) == (MIXTURE, hash(MIXTURE))
    assert twin != MIXTURE.with_gamma(1)
    assert_allclose(MIXTURE.with_gamma(1, 2).class_rates[:2], 3 * gamma_rates(1, 2))
    assert_allclose(SiteMixture([MIXTURE, hky()], [0.5, 0.5]).weights, [*MIXTURE.weights / 2, 0.5])
    with pytest.raises(AttributeError):
        twin.weights = None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((hky(),), "a list of substitution models"),
        (([],), "a list of substitution models"),
        (([hky(), lg()],), "one alphabet, not DNA and protein"),
        (([hky()] * 2, [1, 1]), "sum to 1, not 2"),
        (([hky()] * 2, None, [1]), "list of 2"),
    ],
)
def test_bad_mixtures(arguments, message):
    with pytest.raises(ModelError, match=message):
        SiteMixture(*arguments)


def test_a_large_mixture_is_searched_as_its_mean():
    many = SiteMixture([MIXTURE] * 4)
    assert coarse(MIXTURE) is MIXTURE
    assert_allclose(coarse(many).frequencies, many.frequencies)
    assert_allclose(coarse(many).frequencies @ coarse(many).rate_matrix, 0, atol=1e-15)
    assert coarse(many).class_rates.mean() == pytest.approx(many.weights @ many.class_rates)


def read(folder, text):
    (folder / "model").write_text(text)
    return fastehmm.read_model(folder / "model")


REPORT = """IQ-TREE 2

SUBSTITUTION PROCESS
--------------------

Model of substitution: HKY+F+I+R2

  A-C: 1.0000\n  A-G: 3.0000\n  A-T: 1.0000\n  C-G: 1.0000\n  C-T: 3.0000\n  G-T: 1.0000

  pi(A) = 0.125\n  pi(C) = 0.125\n  pi(G) = 0.25\n  pi(T) = 0.5

Proportion of invariable sites: 0.5
Site proportion and rates:  (0.375,1) (0.125,5)

USER TREE
---------
"""


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (REPORT, "HKY{3}+F{.125,.125,.25,.5}+I{.5}+R2{.75,1,.25,5}"),
        ("LG+FC+G4m{0.81}, noname = 1-300\n", "lg+fc+g{.81}"),
        ("JTT-DCMut, all = 1-9,12-30\\3\n\n", "jttdcmut+e"),
        (
            "GTR{1/2/3/4/5/1}+FU{.1/.2/.3/.4}+IU{.2}, noname = 1-70\r\n",
            "GTR{1,2,3,4,5}+F{.1,.2,.3,.4}+I{.2}",
        ),
    ],
)
def test_other_programs_models(tmp_path, text, meaning):
    assert read(tmp_path, text) == Parameters(subst=meaning)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LG, a = 1-9\nWAG, b = 10-20\n", "several partitions"),
        (REPORT.replace("Model of", "Edge-linked partition model\nModel of"), "several partitions"),
        ("LG4X+R4{1/2/3/4}, a = 1-9", "no substitution model is called 'LG4X'"),
        ("GTR+G4a{0.5}, a = 1-9", r"no part '\+G4a"),
        (REPORT.replace("+I+", "+ASC+"), r"no part '\+ASC'"),
        (REPORT.replace("Model of", "Mixture model of"), "only C10 to C60"),
        (REPORT.replace("pi(G)", "pi(X)"), r"lacks 'pi\(G\)'"),
        (REPORT[:200], "no whole SUBSTITUTION PROCESS"),
        (">a\nACGT\n", "nor is it an .iqtree report"),
    ],
)
def test_other_programs_models_that_cannot_be_used(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@given(st.integers(0, len(REPORT)), st.integers(1, 30), st.sampled_from(["", "0", "\n", "x"]))
def test_a_damaged_report_is_a_model_or_one_error(tmp_path_factory, start, length, filling):
    text = REPORT[:start] + filling + REPORT[start + length :]
    try:
        model = read(tmp_path_factory.getbasetemp(), text).counted_from(DNA, ["ACGT"])
        assert model.substitution_model(DNA).weights.sum() == pytest.approx(1)
    except (InputError, ModelError) as error:
        (_,) = str(error).splitlines()


@pytest.mark.parametrize(
    ("text", "is_open"),
    [
        ('{"format_version": 1, "subst": "lg"}', False),
        ('{"subst": "LG"}', False),
        ('{"format_version": 1, "indel": "h20"}', True),
        ('{"format_version": 2, "subst": "lg"}', True),
    ],
)
def test_a_matrix_alone_meant_one_rate_in_version_1(tmp_path, text, is_open):
    assert read(tmp_path, text).leaves_rates_open == is_open


@pytest.fixture
def score(tmp_path):
    (tmp_path / "a.fa").write_text(">a\nACGTTAC-A\n>b\nAGGTCACGA\n")
    (tmp_path / "t.nwk").write_text("(a:0.1,b:0.3);")
    (tmp_path / "run.iqtree").write_text(REPORT)
    return "score", tmp_path / "a.fa", "--tree", tmp_path / "t.nwk"


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ("--kappa 5", "HKY{5}+F{.125,.125,.25,.5}+I{.5}+R2{.75,1,.25,5}"),
        ("--rate-model equal", "HKY{3}+F{.125,.125,.25,.5}"),
        ("--subst JC+G{2}", "JC+G{2}"),
        ("--subst JC", "JC+I{.5}+R2{.75,1,.25,5}"),
    ],
)
def test_options_override_a_report(score, tmp_path, options, meaning):
    found = result_of(*score, "--model", tmp_path / "run.iqtree", *options.split())
    assert found == result_of(*score, "--subst", meaning)


def test_the_commands_options(score):
    assert "takes no values" in refusal_of(*score, "--rate-model", "equal", "--gamma", "1")
    apart = result_of(*score, "--subst", "k80", "--invariant", "0.2", "--rate-model", "i+g8{2}")
    assert apart == result_of(*score, "--subst", "K2P+I{0.2}+G8{2}")
    counted = result_of(*score, "--subst", "F81+FC")["frequencies"]
    assert counted == pytest.approx(np.array([6, 4, 4, 3]) / 17)
    unaligned = "likelihood", *score[1:], "--subst"
    given = f"F81+F{{{','.join(map(repr, counted))}}}"
    totals = [result_of(*unaligned, each)["log_likelihood"] for each in ("F81+F", given)]
    assert totals[0] == pytest.approx(totals[1])


def test_joint_tables():
    lengths, priors = np.array([0, 0.3, 9]), MIXTURE.weights[:, None] * MIXTURE.class_frequencies
    expected = (priors[:, :, None] * MIXTURE.transition_tables(lengths)).sum(axis=1)
    assert_allclose(MIXTURE.joint_tables(lengths), expected, rtol=1e-14)


def test_a_preset_for_the_rates_is_noted():
    rows, tree = {"a": "ACGT", "b": "ACGA"}, "(a:0.1,b:0.2);"
    notes = [
        fastehmm.score(rows, tree, Parameters(subst=s)).notes[1:] for s in ("HKY+I+G{1}", "HKY")
    ]
    assert notes == [["used a preset for invariant: give values, or a model from fit"], []]


def test_a_completed_model_names_all_that_its_values_imply():
    assert Parameters(subst="jc+i", gamma=2).completed(DNA).rate_model == "i+g4"
