"""A loop in another Cython package, beside our own batch on the same pairs."""

from random import Random

import numpy as np
import pytest

from fastehmm import reference
from fastehmm.testing.cases import random_pairs
from support.caller import cython_caller
from support.models import balanced, built, in_backend

CALLS = {
    "a call on checked states": lambda pairs: pairs.one_by_one(),
    "a call that checks": lambda pairs: pairs.one_by_one(check_again=True),
    "one call that checks all": lambda pairs: pairs.all_at_once(),
}


@pytest.fixture(scope="module", params=[4, 32])
def workload(request):
    ehmm = built(balanced(request.param))
    pairs = np.array(random_pairs(Random(0), in_backend(reference, ehmm), 10_000 // len(ehmm.tree)))
    drawn = pairs[np.random.default_rng(0).integers(len(pairs), size=500_000 // len(ehmm.tree))]
    return ehmm, drawn[:, 0].copy(), drawn[:, 1].copy()


@pytest.mark.benchmark(max_time=0.1)
@pytest.mark.parametrize("call", CALLS)
def test_cython_caller(compare, workload, call):
    ehmm, srcs, dsts = workload
    pairs = cython_caller().Pairs(ehmm, srcs, dsts)
    got = compare(
        f"from Cython, {call}, {len(ehmm.tree)} branches / our batch",
        lambda: CALLS[call](pairs),
        lambda: ehmm.probability(srcs, dsts),
        target=1 / 1.5,
        work=(len(srcs), len(srcs)),
    )
    np.testing.assert_allclose(got, ehmm.probability(srcs, dsts), rtol=1e-12)
