"""States, successors, the matrix and the operator against the reference."""

from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import reference
from fastehmm.testing.cases import Case, random_parents, random_transducer
from support.models import MODELS, balanced, built, in_backend, ladder, small_case, star


@pytest.mark.parametrize("seed", range(120))
def test_states_and_successors(seed):
    case = small_case(seed, lacking=0.15 * (seed % 3))
    fast, plain = case.build(fastehmm), case.build()
    states = plain.states()
    assert fast.states() == states
    assert fast.count_states() == len(states)
    assert fast.index(np.array(states)).tolist() == list(range(len(states)))
    for state in states[:: 1 + len(states) // 6]:
        got, expected = fast.successors(state), plain.successors(state)
        assert [s for s, _ in got] == [s for s, _ in expected]
        assert [p for _, p in got] == pytest.approx([p for _, p in expected], rel=1e-13)


def check_matrix_and_operator(ehmm):
    """Against the batch kernel on every pair, which test_rule.py holds to the reference."""
    states = ehmm.state_array()
    dense = ehmm.probability(states[:, None], states)
    allowed = ehmm.allowed(states[:, None], states)
    matrix = ehmm.transition_matrix()
    assert ehmm.count_transitions() == matrix.nnz == allowed.sum()
    assert np.array_equal(matrix.indices, allowed.nonzero()[1])
    assert np.array_equal(np.diff(matrix.indptr), allowed.sum(1))
    np.testing.assert_allclose(matrix.data, dense[allowed], rtol=1e-12, atol=1e-300)

    operator, vector = ehmm.operator(), np.random.default_rng(0).random(len(states))
    np.testing.assert_allclose(operator @ vector, dense @ vector, rtol=1e-12, atol=1e-300)
    np.testing.assert_allclose(operator.T @ vector, vector @ dense, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("seed", range(200))
def test_random_models(seed):
    check_matrix_and_operator(small_case(seed, 5, lacking=0.15 * (seed % 3)).build(fastehmm))


@pytest.mark.parametrize("seed", range(120))
def test_deeper_trees(seed):
    """Half have one wait state a branch, and half have a few branches with none or two."""
    rng = Random(seed)
    branches, zeros = rng.randint(4, 9), rng.choice([0, 0.1, 0.3])
    choices = ["WMDI", "WMDI", "IDWM", "WMD", "WMI", "WDI", "WM", "WMII"]
    if seed % 2:
        choices += ["WWMDI", "WIMW", "MDI"]
    types = [rng.choice(["WI", "WWMDI"]), *rng.choices(choices, k=branches - 1)]
    specs = tuple(random_transducer(rng, "SE" + each, zeros, 1.0) for each in types)
    check_matrix_and_operator(Case(random_parents(rng, branches), specs).build(fastehmm))


@pytest.mark.parametrize("parents", [balanced(4), ladder(4), [-1, 0, 1, 2, 2, 1, 0]], ids=str)
@pytest.mark.parametrize("model", ["tkf91", "tkf92"])
def test_rows_on_four_leaves(model, parents):
    ehmm = built(parents, MODELS[model])
    plain = in_backend(reference, ehmm)
    matrix, states = ehmm.transition_matrix(), ehmm.states()
    for row in Random(0).sample(range(len(states)), 25):
        got, successors = matrix[[row]], [state for state, _ in ehmm.successors(states[row])]
        assert [states[i] for i in got.indices] == successors
        expected = [plain.probability(states[row], state) for state in successors]
        assert got.data == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize("parents", [balanced(3), ladder(3), star(3), [-1, 0, 1]], ids=str)
@pytest.mark.parametrize("model", MODELS)
def test_built_in_models(model, parents):
    check_matrix_and_operator(built(parents, MODELS[model]))


@pytest.mark.parametrize("scale", [1e-120, 1e30])
@pytest.mark.parametrize("seed", range(6))
def test_extreme_weights_keep_their_entries(seed, scale):
    check_matrix_and_operator(small_case(seed, scale=scale).build(fastehmm))


def test_the_operator_takes_matrices_and_complex_vectors():
    ehmm = built(balanced(3))
    dense, operator = ehmm.transition_matrix().toarray(), ehmm.operator()
    np.testing.assert_allclose(operator @ np.eye(len(dense), dtype=int), dense)
    vector = np.exp(1j * np.arange(2 * len(dense)))[::2]
    np.testing.assert_allclose(operator @ vector, dense @ vector)
    np.testing.assert_allclose(vector @ operator, vector @ dense)
    with pytest.raises(ValueError, match="mismatch"):
        operator @ np.ones(3)


@pytest.mark.parametrize("seed", range(40))
def test_null_elimination_sums_the_series(seed):
    case = small_case(seed, scale=0.2)
    fast, plain = case.build(fastehmm), case.build()
    observed = [n for n in range(len(case.parents)) if (seed >> n) & 1]

    def seen(state):
        types = [t.types[i] for t, i in zip(plain.transducers, state, strict=True)]
        e = plain.emitter(state)
        reads = e == 0 and types[0] in "MD"
        return reads or any(n >= e and types[n] in "MI" for n in observed)

    keep = np.array([seen(state) for state in plain.states()])
    keep[[0, -1]] = True
    dense = fast.transition_matrix().toarray()
    total, entering = dense[keep][:, keep], dense[keep][:, ~keep]
    for _ in range(120):
        total += entering @ dense[~keep][:, keep]
        entering = entering @ dense[~keep][:, ~keep]
    matrix, kept = fast.eliminate_null_states(observed)
    assert np.array_equal(kept, np.flatnonzero(keep))
    np.testing.assert_allclose(matrix.toarray(), total, rtol=1e-11)
