"""What `tox -e benchmarks` tracks: one single-threaded call into each kernel.

A call is short enough to take turns with another process, and long enough to be mostly kernel.
"""

import itertools
import math
from random import Random

import numpy as np
import pytest

import fastehmm
from fastehmm import reference
from fastehmm.testing.cases import random_pairs
from support.accuracy import unaligned
from support.alignments import random_tree
from support.models import TKF91, TKF92, balanced, built, in_backend, star
from support.problems import pairs_at_own_lengths, relatives

pytestmark = pytest.mark.benchmark(group="tracked", max_time=0.05)


def pairs_of(ehmm, count):
    return random_pairs(Random(0), in_backend(reference, ehmm), count)


def family(leaves, length, indel=TKF91):
    model = fastehmm.Model(built(star(leaves), indel), fastehmm.jc69())
    return model, dict(enumerate(relatives(length, leaves), 1))


def test_one_call(benchmark):
    ehmm = built(balanced(16))
    src, dst = next(pair for pair in pairs_of(ehmm, 20) if ehmm.allowed(*pair))
    assert benchmark(ehmm.probability, src, dst) > 0


def test_one_call_on_seven_branches(benchmark):
    ehmm = built(balanced(4))
    assert benchmark(ehmm.probability, (3, 3, 3, 4, 3, 3, 3), (3, 3, 3, 3, 3, 4, 3)) > 0


def test_compose(benchmark):
    lengths = itertools.count(0.1, 2**-20)
    ehmm = benchmark(lambda: fastehmm.compose(f"(a:{next(lengths):.8f},b:0.2);", TKF92))
    assert ehmm.tree.leaves == (1, 2)


def test_batch(benchmark):
    ehmm = built(balanced(16))
    srcs, dsts = (np.tile(each, (100, 1)) for each in zip(*pairs_of(ehmm, 64), strict=True))
    assert benchmark(ehmm.probability, srcs, dsts).any()


def test_matrix(benchmark):
    ehmm = built(balanced(7))
    assert benchmark(ehmm.transition_matrix).nnz == ehmm.count_transitions()


def test_matrix_with_several_wait_states(benchmark):
    ehmm = built(balanced(4), TKF92)
    assert benchmark(ehmm.transition_matrix).nnz == ehmm.count_transitions()


def test_operator(benchmark):
    operator = built(balanced(10)).operator()
    np.testing.assert_allclose(benchmark(operator.dot, np.ones(operator.shape[0]))[:-1], 1)


@pytest.mark.parametrize(
    "case", [(2, 2000), (2, 1000, TKF92), (3, 80)], ids=["pair", "tkf92", "three"]
)
def test_forward(benchmark, case):
    model, sequences = family(*case)
    assert math.isfinite(benchmark(model.log_likelihood, sequences))


def test_a_first_likelihood(benchmark):
    sequences, hky = dict(zip("ab", relatives(50, 2), strict=True)), fastehmm.hky()
    lengths = itertools.cycle(np.linspace(0.1, 0.2, 9973).tolist())

    def at_a_new_length():
        ehmm = fastehmm.compose(f"(a:{next(lengths)},b:0.3);", TKF92)
        return fastehmm.Model(ehmm, hky).log_likelihood(sequences)

    assert math.isfinite(benchmark(at_a_new_length))


def test_many_short_pairs(benchmark):
    pairs, lengths = pairs_at_own_lengths(1000, 50)
    assert np.isfinite(benchmark(fastehmm.pair_log_likelihoods, pairs, lengths)).all()


def test_many_posteriors(benchmark):
    pairs, lengths = pairs_at_own_lengths(16, 300, fastehmm.PROTEIN)
    model = fastehmm.Parameters(indel=fastehmm.Flanked(fastehmm.indel_model("mixture")))
    assert benchmark(fastehmm.pair_posteriors, pairs, lengths, model)[0].sum() > 200


def test_viterbi(benchmark):
    model, sequences = family(2, 800)
    assert isinstance(benchmark(model.viterbi, sequences), fastehmm.History)


def test_counts(benchmark):
    model, sequences = family(2, 400)
    counts = benchmark(model.counts, sequences)
    assert counts.log_likelihood == pytest.approx(model.log_likelihood(sequences))


def simulated(leaves, length):
    model = fastehmm.Parameters(
        indel="h20", ins_rate=0.03, del_rate=0.03, extension=0.6, subst="lg"
    )
    history = fastehmm.simulate(random_tree(leaves), model, length=length).history
    return history.leaves(), history.tree, model


def test_reconstruct(benchmark):
    assert benchmark(fastehmm.reconstruct, *simulated(16, 2000)).events


def test_gradient(benchmark):
    rows, tree, model = simulated(16, 2000)
    model = model.with_values({"gamma": 0.7})  # the rates were simulated equal
    assert benchmark(fastehmm.score, rows, tree, model, gradient=True).gradient["gamma"] > 0


def test_align(benchmark):
    rows, tree, model = simulated(4, 150)
    assert benchmark(fastehmm.align, unaligned(rows), tree, model).events
