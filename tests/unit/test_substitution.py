import math
import pickle
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastehmm.errors import ModelError
from fastehmm.models.alphabets import DNA, PROTEIN, Alphabet
from fastehmm.models.matrices import gtr, hky, jc69, jtt, lg, wag
from fastehmm.models.substitution import SubstitutionModel

SKEWED = [0.1, 0.2, 0.3, 0.4]
BINARY = Alphabet("01")
MODELS = {
    "jc69": jc69(),
    "hky": hky(5, SKEWED),
    "sparse gtr": gtr([1, 0, 0, 1e-6, 0, 3], SKEWED),
    "cycle": SubstitutionModel(DNA, np.roll(np.diag([1, 1e-3, 30, 2]), 1, axis=1)),
    "absorbing": SubstitutionModel(BINARY, [[0, 1], [0, 0]], normalise=False),
    "gamma": hky(3, SKEWED).with_gamma(0.2),
    "lg": lg(),
}


def exact_probabilities(model, t):
    matrices = []
    with mpmath.workdps(330 if t < 1 else 40):
        generator = mpmath.matrix(model.rate_matrix.tolist())
        for n in range(len(generator)):
            generator[n, n] -= mpmath.fsum(generator[n, :])
        for rate in model.rates:
            matrices.append(mpmath.expm(generator * t * float(rate)).tolist())
    return np.array(matrices, dtype=float)


@pytest.mark.parametrize(
    ("name", "t"),
    [(name, t) for name in MODELS if name != "lg" for t in (1e-100, 1e-12, 0.3, 100, 1e6)]
    + [("lg", 1e-12), ("lg", 2)],
)
def test_every_entry_has_small_relative_error(name, t):
    model = MODELS[name]
    expected = exact_probabilities(model, t)
    assert_allclose(model.transition_probabilities(t), expected, rtol=2e-13, atol=1e-320)


def test_entries_many_steps_away():
    size = 40
    chain = SubstitutionModel(Alphabet(list(map(str, range(size)))), np.eye(size, k=1), None, False)
    poisson = [math.exp(-0.01) * 0.01**k / math.factorial(k) for k in range(size - 1)]
    assert_allclose(chain.transition_probabilities(0.01)[0, 0, :-1], poisson, rtol=1e-13)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_limits(model):
    assert_array_equal(
        model.transition_probabilities(0), [np.eye(len(model.alphabet))] * len(model.rates)
    )
    far = model.transition_probabilities(1e308)
    # A thousand squarings each add a rounding error.
    assert_allclose(far, np.broadcast_to(model.frequencies, far.shape), rtol=1e-12)


@pytest.mark.parametrize("model", [jc69(PROTEIN), hky(), gtr(range(6), SKEWED), lg(), wag(), jtt()])
def test_built_in_models_are_reversible_and_scaled(model):
    flux = model.frequencies[:, None] * model.rate_matrix
    assert_allclose(flux, flux.T, rtol=1e-14)
    assert_allclose([model.frequencies.sum(), -flux.trace()], 1, rtol=1e-14)
    assert_allclose(model.rate_matrix.sum(axis=1), 0, atol=1e-14)


def test_order_of_dna_parameters():
    exchange = gtr([1, 2, 3, 4, 5, 6], SKEWED).rate_matrix / SKEWED
    pairs = [tuple(DNA.encode(pair)) for pair in ("AC", "AG", "AT", "CG", "CT", "GT")]
    assert_allclose([exchange[pair] / exchange[0, 1] for pair in pairs], [1, 2, 3, 4, 5, 6])
    assert_allclose(hky().rate_matrix[:2], [[-1, 0.25, 0.5, 0.25], [0.25, -1, 0.25, 0.5]])


@pytest.mark.parametrize(
    ("make", "a_r", "i_v", "checksum", "mean_rank"),
    [
        (lg, 0.425093, 10.649107, 21932.46406, 10.171312828687167),
        (wag, 0.551571, 7.8213, 19962.5521862, 10.281138228113823),
        (jtt, 58, 961, 1956180, 10.25254374745625),
    ],
)
def test_published_numbers(make, a_r, i_v, checksum, mean_rank):
    """The sums weight each number by its place, and come from PAML's copies of the tables."""
    model, ranks = make(), np.arange(1, 21)
    exchange = np.triu(model.rate_matrix / model.frequencies, 1)
    exchange *= a_r / exchange[tuple(PROTEIN.encode("AR"))]
    assert_allclose(exchange[tuple(PROTEIN.encode("IV"))], i_v, rtol=1e-13)
    assert_allclose(ranks @ exchange @ ranks, checksum, rtol=1e-13)
    assert_allclose(model.frequencies @ ranks, mean_rank, rtol=1e-13)
    assert_allclose(make([0.05] * 20).frequencies, 0.05)


def test_own_matrix():
    assert_allclose(SubstitutionModel(BINARY, [[-1, 1], [3, -3]]).rate_matrix[1], [2, -2])
    assert SubstitutionModel(BINARY, [[0, 1], [3, 0]], normalise=False).rate_matrix[1, 0] == 3
    assert_allclose(SubstitutionModel(BINARY, [[0, 1], [3, 0]], [0.5, 0.5]).rate_matrix[1, 0], 1.5)
    assert_allclose(SubstitutionModel(BINARY, [[0, 1e-30], [1, 0]]).frequencies, [1, 1e-30])


def test_one_symbol():
    assert jc69(Alphabet("A")).transition_probabilities(3).tolist() == [[[1.0]]]


def test_gamma_rates():
    # With shape 1 the distribution is exponential, and its upper half has the mean 1 + log 2.
    assert_allclose(jc69().with_gamma(1, 2).rates, [1 - math.log(2), 1 + math.log(2)])
    assert_allclose(jc69().with_gamma(0.5).rates, [0.0334, 0.2519, 0.8203, 2.8944], atol=5e-5)
    assert jc69().rates.tolist() == jc69().with_gamma(0.5).with_gamma(2, 1).rates.tolist() == [1]
    for shape in (1e-5, 0.02, 1e6):
        assert_allclose(jc69().with_gamma(shape, 8).rates.mean(), 1)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_models_are_values(model):
    copy = pickle.loads(pickle.dumps(model))
    assert (copy, hash(copy), copy.name) == (model, hash(model), model.name)
    assert copy != model.with_gamma(7)
    assert_array_equal(copy.transition_probabilities(0.3), model.transition_probabilities(0.3))
    assert not any(a.flags.writeable for a in (copy.frequencies, copy.rate_matrix, copy.rates))
    with pytest.raises(AttributeError):
        copy.name = "other"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jc69("ACGT"), "expected an Alphabet"),
        (lambda: hky(-1), "kappa"),
        (lambda: hky(2, [0.5, 0.5]), "list of 4"),
        (lambda: hky(2, [0.1, 0.2, 0.3, 0.3]), "sum to 1, not 0.9"),
        (lambda: hky(2, [-0.1, 0.4, 0.3, 0.4]), "negative"),
        (lambda: gtr([1] * 5), "list of 6"),
        (lambda: gtr([0] * 6), "no substitution"),
        (lambda: SubstitutionModel(DNA, [[0, 1], [1, 0]]), "has 4 symbols"),
        (lambda: SubstitutionModel(BINARY, [[0, 1], [1]]), "array of numbers"),
        (lambda: SubstitutionModel(BINARY, [[0, math.nan], [1, 0]]), "finite"),
        (lambda: SubstitutionModel(BINARY, [[0, -1], [1, 0]]), "from '0' to '1' is negative"),
        (lambda: SubstitutionModel(BINARY, [[-1, 3], [1, -3]]), "from '0' sum to 2"),
        (lambda: SubstitutionModel(BINARY, np.zeros((2, 2))), "pass frequencies"),
        (lambda: jc69().with_gamma(0), "shape"),
        (lambda: jc69().with_gamma(1, 0), "categories"),
        (lambda: jc69().transition_probabilities(-1), "branch length"),
        (lambda: jc69().transition_probabilities(math.inf), "branch length"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ModelError, match=message):
        make()


def test_scipy_is_not_imported():
    script = (
        "import sys; from fastehmm.models.matrices import lg;"
        "lg().transition_probabilities(1); assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
