"""The built-in transducers against published test values, limits and high precision."""

import math

import mpmath
import numpy as np
import pytest

from fastehmm import H20, TKF91, TKF92, Affine, ModelError, indel_model
from support.histories import pairwise_weight
from support.models import MODELS

ALPHA = (0.951229424501, 0.048770575499)
TEST_VALUES = [
    ("tkf91", "S M I", 0.038277206721, 0.961722793279, *ALPHA, 1),
    ("tkf91", "D", 0.018947225620, 0.981052774380, *ALPHA, 1),
    ("tkf92", "S", 0.038277206721, 0.961722793279, *ALPHA, 1),
    ("tkf92", "I0", 0.615310882689, 0.384689117311, *ALPHA, 1),
    ("tkf92", "I", 0.615310882689, 0.384689117311, *ALPHA, 2.875),
    ("tkf92", "M", 0.013313811034, 0.986686188966, 0.983465506672, 0.016534493328, 0.974699761721),
    ("tkf92", "D", 0.006590339346, 0.993409660654, 0.326746856483, 0.673253143517, 0.987561137400),
    ("h20", "S M", 0.038533957053, 0.961466042947, 0.950825792483, 0.049174207517, 1),
    ("h20", "I", 0.520195565161, 0.479804434839, 0.940450939353, 0.059549060647, 1),
    ("h20", "D", 0.010721471780, 0.989278528220, 0.366163997545, 0.633836002455, 1),
    ("affine", "S M", 0.039210560848, 0.960789439152, *ALPHA, 1),
    ("affine", "I", 0.5, 0.5, *ALPHA, 1),
    ("affine", "D", 0, 1, 0.4, 0.6, 1),
]


def five_weights(transducer, name):
    """i, o, m, d and e of a state."""
    row = transducer.matrix[transducer.names.index(name)]
    waits = list(transducer.states_of("W"))
    wait = transducer.matrix[waits[row[waits].argmax()]]
    inserting = row[list(transducer.states_of("I"))].sum()
    return [inserting, row[waits].sum(), *(wait[transducer.names.index(c)] for c in "MDE")]


@pytest.mark.parametrize("row", TEST_VALUES, ids=lambda row: f"{row[0]} {row[1]}")
def test_published_weights(row):
    model, names, *expected = row
    for name in names.split():
        got = five_weights(MODELS[model].branch(1), name)
        assert got == pytest.approx(expected, abs=1e-9 if model == "h20" else 1e-12)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("tkf91", -15.862159849215),
        ("tkf92", -18.225388231956),
        ("h20", -15.408193913515),
        ("affine", -15.422285253056),
    ],
)
def test_published_path(model, expected):
    branch = MODELS[model].branch(1)
    path = map(branch.names.index, ["I0" if model == "tkf92" else "I", *"MIDDMD"])
    assert math.log(pairwise_weight(branch, path)) == pytest.approx(expected, abs=1e-8)


def test_published_history_in_historian_mode():
    # Rows x = ac-gtt--, y = a-cg-taa and r = *-**-*** on (x:1,y:0.5)r, with no root-length term.
    total = 0.0
    for length, letters in ((1, "MIDMIMDD"), (0.5, "MMMMMM")):
        branch = MODELS["affine"].branch(length)
        total += math.log(pairwise_weight(branch, map(branch.names.index, letters)))
    total += math.log(1 - 0.6)  # Historian's weight from D to End
    total += 3 * math.log((1 / 4 + 3 / 4 * math.exp(-4 / 3 * 1.5)) / 4) + 5 * math.log(1 / 4)
    assert total == pytest.approx(-30.945555096, abs=1e-8)


def test_roots():
    for model, first, again in (("tkf91", 0.8, 0.8), ("tkf92", 0.8, 0.92), ("h20", 0.8, 0.8)):
        expected = [[0, 0, 1 - first, first], [0] * 4, [0, 1, 0, 0], [0, 0, 1 - again, again]]
        np.testing.assert_allclose(MODELS[model].root().matrix, expected)
    root = TKF92(0.5, 0.1, 0.6, root_length=250).root().matrix
    assert root[0, 3] / root[3, 2] == pytest.approx(250)


@pytest.mark.parametrize("length", [1e-100, 1e-12, 1e-3, 0.0201, 1, 100, 1e4])
@pytest.mark.parametrize("ins_rate", [0.04, 0.05 * (1 - 1e-9), 0.07])
def test_tkf91_has_small_relative_error(ins_rate, length):
    with mpmath.workdps(600):
        lam, mu, t = map(mpmath.mpf, (ins_rate, 0.05, length))
        alpha, growth = mpmath.exp(-mu * t), mpmath.exp((lam - mu) * t)
        beta = lam * (1 - growth) / (mu - lam * growth)
        gamma = 1 - mu * beta / (lam * (1 - alpha))
        expected = [float(x) for x in (beta, 1 - beta, alpha, 1 - alpha, 1, gamma, 1 - gamma)]
    branch = TKF91(ins_rate, 0.05).branch(length)
    got = five_weights(branch, "M") + five_weights(branch, "D")[:2]
    assert got == pytest.approx(expected, rel=1e-11, abs=0)


def test_equal_rates():
    beta = 0.1 / 1.1
    assert five_weights(TKF91(0.05, 0.05).branch(2), "D")[0] == pytest.approx(
        1 - beta / -math.expm1(-0.1)
    )
    with pytest.raises(ModelError, match="no equilibrium"):
        TKF91(0.05, 0.05).root()


@pytest.mark.parametrize("length", [0, 5e-324, 1e-299, 1e-160, 1e-12, 100, 1e6, 1e300])
@pytest.mark.parametrize("rates", [(0.04, 0.05), (0.05, 0.05), (0.09, 0.05)])
def test_every_state_is_left_with_probability_one(rates, length):
    models = [TKF91(*rates), TKF92(*rates, 0.6), TKF92(*rates, 0), Affine(*rates, 0.5, 0.6)]
    models += [H20(*rates, 0.5, 0.6), H20(*rates, 0, 0)] * (length <= 100)
    for model in models:
        for name in "SMDI":
            i, o, m, d, _ = five_weights(model.branch(length), name)
            assert [i + o, m + d] == pytest.approx([1, 1], rel=1e-12)
        if length == 0:
            assert five_weights(model.branch(length), "M")[:4] == [0, 1, 1, 0]


def test_long_branches_forget_the_ancestor():
    assert five_weights(TKF91(0.04, 0.05).branch(1e9), "S") == pytest.approx([0.8, 0.2, 0, 1, 1])
    ratio = 0.01 / (0.05 * 0.5)
    inserting = five_weights(H20(0.01, 0.05, 0.5, 0.6).branch(340), "I")[0]
    assert inserting == pytest.approx(ratio / (1 + ratio * 0.6), abs=1e-3)


@pytest.mark.parametrize("length", [1e-12, 1e-3, 1, 30])
def test_without_extension_the_models_are_tkf91(length):
    for model in (TKF92(0.04, 0.05, 0), H20(0.04, 0.05, 0, 0)):
        for name in "SMDI":
            expected = five_weights(TKF91(0.04, 0.05).branch(length), name)
            assert five_weights(model.branch(length), name) == pytest.approx(expected, 1e-5, 0)


def test_presets():
    assert indel_model(mean_length=100) == TKF92(0.03 * (35 / 36), 0.03, 0.65)
    assert indel_model("h20", dna=True, mean_length=9) == H20(0.05, 0.05, 0.66, 0.66, 9)
    assert indel_model("tkf91", mean_length=4, ins_rate=0.08).del_rate == pytest.approx(0.1)
    assert indel_model("affine", del_rate=0).ins_rate == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TKF91(0, 1), "insertion rate"),
        (lambda: TKF91(1, math.nan), "deletion rate"),
        (lambda: TKF92(1, 2, 1), "extension"),
        (lambda: Affine(1, 1, 0.5, -0.1), "deletion extension"),
        (lambda: H20(0, 1, 0.5, 0.5), "insertion rate"),
        (lambda: TKF91(1, 2).branch(-1), "branch length"),
        (lambda: TKF91(1, 2).branch(None), "branch length"),
        (lambda: TKF91(1, 2, root_length=-1).root(), "mean length"),
        (lambda: indel_model("tkf93"), "choose tkf91"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(ModelError, match=message):
        make()
