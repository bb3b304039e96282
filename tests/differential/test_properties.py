"""The public strategies, at work on the kernels."""

import importlib
import math
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, find, given, settings, strategies as st

import fastehmm
from fastehmm import reference
from fastehmm.testing import check_case
from fastehmm.testing.strategies import (
    built_in_ehmms,
    cases,
    ehmms,
    state_pairs,
    states,
    transducers,
    trees,
)
from support.faults import FAULTS, faulty_backend
from support.models import small_case

quick = settings(max_examples=25, suppress_health_check=[HealthCheck.too_slow])
unshrunk = settings(max_examples=500, phases=[Phase.generate])


@quick
@given(cases())
def test_the_rule_matches_the_reference(case):
    check_case(fastehmm, case)


@quick
@given(ehmms(max_branches=3, max_of_a_type=2) | built_in_ehmms(max_branches=3), st.data())
def test_a_row_is_the_same_by_every_route(ehmm, data):
    source = data.draw(states(ehmm))
    row = ehmm.probability(source, ehmm.state_array())
    unit = np.arange(len(row)) == ehmm.index(source)
    np.testing.assert_allclose(unit @ ehmm.transition_matrix(), row, rtol=1e-12)
    np.testing.assert_allclose(ehmm.operator().T @ unit.astype(float), row, rtol=1e-12)
    assert sum(p for _, p in ehmm.successors(source)) == pytest.approx(row.sum())


@quick
@given(trees(max_branches=30), transducers(joint=True), transducers(), st.data())
def test_the_test_agrees_with_the_logarithm(tree, root, branch, data):
    ehmm = fastehmm.EHMM(tree, [root] + [branch] * (len(tree) - 1))
    pair = data.draw(state_pairs(ehmm))
    assert ehmm.allowed(*pair) == math.isfinite(ehmm.log_probability(*pair))
    assert math.isclose(math.prod(ehmm.factors(*pair)), ehmm.probability(*pair), rel_tol=1e-12)


@quick
@given(st.integers(0, 99), st.data())
def test_states_of_transducers_that_lack_types(seed, data):
    ehmm = small_case(seed, lacking=0.4).build(reference)
    assert all(map(ehmm.is_state, data.draw(state_pairs(ehmm))))


@pytest.mark.parametrize("fault", ["Z is omitted", "upsilon sums only two wait states"])
def test_the_strategies_find_a_planted_fault(fault, monkeypatch):
    backend = faulty_backend(fault, monkeypatch)

    def differs(case):
        wrong, right = case.build(backend), case.build()
        return any(wrong.probability(*pair) != right.probability(*pair) for pair in case.pairs)

    with pytest.raises(AssertionError, match=FAULTS[fault][2][:8]):
        check_case(backend, find(cases(), differs, settings=unshrunk))


def test_the_strategies_reach_eight_states_and_the_built_in_models():
    for letter in "WMDI":
        find(transducers(), lambda t, c=letter: t.types.count(c) == 8, settings=unshrunk)
    tkf92 = fastehmm.TKF92(0.04, 0.05, 0.6).branch(1).types
    case = find(cases(), lambda case: case.transducers[-1][0] == tkf92, settings=unshrunk)
    check_case(fastehmm, case)


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    monkeypatch.delitem(sys.modules, "fastehmm.testing.strategies")
    with pytest.raises(ImportError, match=r"pip install 'fastehmm\[testing\]'"):
        importlib.import_module("fastehmm.testing.strategies")
