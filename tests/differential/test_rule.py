"""The kernel's test and product against the reference."""

import itertools
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm.testing import check_case, parametrize_with_checks
from fastehmm.testing.cases import random_case, tree_shapes, whole_case


@parametrize_with_checks(fastehmm, seed=2003)
def test_conformance(check):
    check()


@pytest.mark.parametrize("parents", [s for n in range(1, 6) for s in tree_shapes(n)], ids=str)
def test_all_pairs_on_all_shapes(parents):
    root = "SEWMDI" if len(parents) < 5 else "SEWI"
    case = whole_case(Random(len(parents)), parents, root, "SEWMDI", zeros=0.05)
    fast, plain = case.build(fastehmm), case.build()
    states = plain.states()
    assert fast.states() == states
    pairs = list(itertools.product(states, repeat=2))
    factors = np.array([plain.factors(*pair) for pair in pairs])
    grid = np.array(states)[:, None], np.array(states)
    np.testing.assert_allclose(np.stack(fast.factors(*grid), -1).reshape(-1, 4), factors, 1e-13)
    np.testing.assert_allclose(fast.probability(*grid).ravel(), factors.prod(1), 1e-13)
    np.testing.assert_allclose(np.exp(fast.log_probability(*grid)).ravel(), factors.prod(1), 1e-13)
    assert fast.allowed(*grid).ravel().tolist() == [plain.allowed(*pair) for pair in pairs]


@pytest.mark.parametrize("branches", [20, 63, 129, 1023])
def test_large_random_trees(branches):
    check_case(fastehmm, random_case(Random(branches), branches, 4000 // branches + 3))


@pytest.mark.parametrize("seed", range(12))
def test_weights_that_leave_the_range_of_a_double_and_come_back(seed):
    rng = Random(seed)
    case = random_case(rng, 6, 40)
    scales = [rng.choice([1e-200, 1e-80, 1, 1e80, 1e150]) for _ in case.parents]
    transducers = [
        (types, (np.array(weights) * scale).tolist())
        for (types, weights), scale in zip(case.transducers, scales, strict=True)
    ]
    scaled = type(case)(case.parents, tuple(transducers))
    fast, plain = scaled.build(fastehmm), scaled.build()
    for pair in case.pairs:
        assert fast.allowed(*pair) == plain.allowed(*pair) == case.build().allowed(*pair)
        assert fast.log_probability(*pair) == pytest.approx(plain.log_probability(*pair))
        expected = pytest.approx(plain.probability(*pair), rel=1e-11, abs=1e-300)
        assert fast.probability(*pair) == expected


@pytest.mark.parametrize("seed", range(10))
def test_both_blame_the_same_branch(seed):
    rng = Random(seed)
    case = random_case(rng, 7, 60)
    fast, plain = case.build(fastehmm), case.build()
    refused = 0
    for state, _ in case.pairs:
        n = rng.randrange(7)
        spoilt = (*state[:n], rng.randrange(len(plain.transducers[n]) + 1), *state[n + 1 :])
        outcomes = []
        for ehmm in (fast, plain):
            try:
                outcomes.append(ehmm.emitter(spoilt))
            except ValueError as error:
                outcomes.append((type(error).__name__, str(error), error.branch))
                refused += 1
        assert outcomes[0] == outcomes[1]
    assert refused


@pytest.mark.parametrize("seed", range(10))
def test_explanations_add_up_to_the_reference(seed):
    case = random_case(Random(seed), 8, 30, zeros=0.1)
    fast, plain = case.build(fastehmm), case.build()
    for pair in case.pairs:
        explanation = fast.explain(*pair)
        terms = [[node.term for node in explanation.nodes if node.factor == f] for f in "WXYZ"]
        assert [np.prod(each) for each in terms] == pytest.approx(plain.factors(*pair))
        assert explanation.allowed == plain.allowed(*pair)
        assert explanation.forbidden_by == tuple(n.branch for n in explanation.nodes if not n.term)
        assert explanation.nodes[plain.emitter(pair[1])].region == "the emitter"


def test_a_tuple_is_read_as_a_list_is_whatever_its_entries():
    """Tuples of small ints have a path of their own."""
    size = 300
    weights = np.zeros((size, size))
    weights[0, 2:] = np.arange(2, size)
    ehmm = fastehmm.EHMM(fastehmm.Tree([-1]), [fastehmm.Transducer("SE".ljust(size, "I"), weights)])
    for psi in range(size):
        assert ehmm.probability((0,), (psi,)) == weights[0, psi]
    assert ehmm.probability((False,), (np.int8(5),)) == 5
    for entry in (*range(-7, 0), size, 2**64 + 2, 2.0, None, "", b"", b"\0", "2"):
        with pytest.raises(fastehmm.StateError, match="destination, branch 0"):
            ehmm.probability((0,), (entry,))
