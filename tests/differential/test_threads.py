"""Many threads that share one object get what one thread gets from an object of its own."""

import importlib
import pkgutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import fastehmm
from support.models import TKF91, TKF92, built, ladder, star
from support.problems import relatives

THREADS = 8
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
ROUNDS = 20 if FREE_THREADED else 1

STATES = built(ladder(3), TKF92).state_array()[::7]
EHMM_CALLS = [
    lambda ehmm: ehmm.count_transitions(),
    lambda ehmm: ehmm.index(STATES),
    lambda ehmm: [ehmm.probability(tuple(STATES[3]), tuple(dst)) for dst in STATES],
    lambda ehmm: ehmm.log_probability(STATES[:, None], STATES, threads=2),
    lambda ehmm: ehmm.successors(STATES[5]),
    lambda ehmm: ehmm.transition_arrays(),
    lambda ehmm: ehmm.operator() @ np.arange(ehmm.count_states(), dtype=float),
    lambda ehmm: str(ehmm.explain(STATES[0], STATES[1])),
]
PAIR = dict(enumerate(relatives(150, 2), 1))
MODEL_CALLS = [
    lambda model: model.log_likelihood(PAIR),
    lambda model: model.log_likelihood(PAIR, band=10),
    lambda model: model.log_likelihood({1: PAIR[1]}, paths={1: "M" * 150}),
    lambda model: model.log_likelihoods([PAIR] * 3, threads=2),
    lambda model: dict(model.viterbi(PAIR).alignment()),
    lambda model: [history.states for history in model.sample(PAIR, 2, seed=1)],
    lambda model: dict(model.posteriors(PAIR).alignment()),
    lambda model: model.counts(PAIR).transitions,
]
ROWS, TREE = {"a": "ACGTAC-GT", "b": "AC--ACTGT", "c": "ACGT?T-GT"}, "((a:0.1,b:0.2):0.1,c:0.3);"
FAMILY_CALLS = [
    lambda pair: fastehmm.score(ROWS, *pair).log_likelihood,
    lambda pair: dict(fastehmm.reconstruct(ROWS, *pair, samples=2).samples[1]),
    lambda pair: dict(fastehmm.align(ROWS, *pair).history),
    lambda pair: dict(fastehmm.simulate(*pair, length=30).history),
]


def tree_and_parameters():
    return fastehmm.parse_tree(TREE), fastehmm.Parameters(indel=TKF91, subst=fastehmm.hky())


@pytest.mark.parametrize(
    ("make", "calls"),
    [
        (lambda: built(ladder(3), TKF92), EHMM_CALLS),
        (lambda: fastehmm.Model(built(star(2), TKF91), fastehmm.hky()), MODEL_CALLS),
        (tree_and_parameters, FAMILY_CALLS),
    ],
    ids=["EHMM", "Model", "families"],
)
def test_threads_share_an_object_from_its_first_use(make, calls):
    expected = [call(make()) for call in calls]
    start = Barrier(THREADS)

    def use(shared, first):
        start.wait()
        for k in np.roll(range(len(calls)), first):
            np.testing.assert_equal(calls[k](shared), expected[k])

    with ThreadPoolExecutor(THREADS) as pool:
        for turn in range(ROUNDS):
            # Half the threads race to fill the same cache, and half to fill another.
            list(pool.map(use, [make()] * THREADS, [turn, turn + 3] * (THREADS // 2)))


@pytest.mark.skipif(not FREE_THREADED, reason="needs a free-threaded Python")
def test_no_module_turns_the_gil_on():
    for module in pkgutil.walk_packages(fastehmm.__path__, "fastehmm."):
        if not module.name.endswith(("__main__", "_avx2", "_avx512")):
            importlib.import_module(module.name)
    fastehmm.Model(built(star(2)), fastehmm.jc69()).log_likelihood(PAIR)
    assert not sys._is_gil_enabled()
