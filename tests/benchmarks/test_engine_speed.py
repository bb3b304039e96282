"""The erratum engine beside its baselines. Validation is always inside the timed call."""

import functools
import subprocess
import sys
import tracemalloc
from random import Random

import numpy as np
import pytest

from fastehmm import reference
from fastehmm.testing.cases import random_pairs
from support.models import MODELS, balanced, built, in_backend, ladder


@functools.cache
def workload(leaves):
    """A model, and two million entries' worth of pairs, most of them allowed."""
    ehmm = built(balanced(leaves))
    pairs = np.array(random_pairs(Random(0), in_backend(reference, ehmm), 30_000 // len(ehmm.tree)))
    drawn = pairs[np.random.default_rng(0).integers(len(pairs), size=2_000_000 // len(ehmm.tree))]
    return ehmm, drawn[:, 0].copy(), drawn[:, 1].copy()


def test_one_call(compare):
    ehmm = built(balanced(4))
    src, dst = (3, 3, 3, 4, 3, 3, 3), (3, 3, 3, 3, 3, 4, 3)
    plain = in_backend(reference, ehmm)
    got = compare(
        "one probability, 7 branches / reference",
        functools.partial(ehmm.probability, src, dst),
        functools.partial(plain.probability, src, dst),
        target=30,
    )
    assert got == pytest.approx(plain.probability(src, dst))


@pytest.mark.parametrize("leaves", [4, 32, 512])
def test_batch(compare, leaves):
    ehmm, src, dst = workload(leaves)
    branches = len(ehmm.tree)
    table = np.array([ehmm.transducers[max(n, 1)].weights for n in range(branches)])
    got = compare(
        f"batch, {branches} branches, a branch / NumPy look-ups",
        lambda: ehmm.probability(src, dst),
        lambda: table[np.arange(branches), src, dst].prod(1),
        target=2,
        work=(src.size, src.size),
    )
    assert got.shape == (len(src),)


@pytest.mark.parametrize("leaves", [4, 32, 512])
def test_batch_on_two_threads(compare, leaves):
    ehmm, *pairs = workload(leaves)
    src, dst = (np.tile(states, (4, 1)) for states in pairs)
    got = compare(
        f"batch, {len(ehmm.tree)} branches, two threads / one",
        lambda: ehmm.probability(src, dst, threads=2),
        lambda: ehmm.probability(src, dst),
        target=1.7,
    )
    assert np.array_equal(got[: len(pairs[0])], ehmm.probability(*pairs))


@pytest.mark.parametrize(
    ("shape", "leaves", "model"),
    [(balanced, 6, "tkf91"), (ladder, 6, "tkf91"), (balanced, 8, "tkf91"), (balanced, 4, "tkf92")],
)
def test_matrix(compare, figure, side, shape, leaves, model):
    ehmm = built(shape(leaves), MODELS[model])
    matrix = ehmm.transition_matrix()
    title = f"matrix, {leaves} leaves, {shape.__name__}, {model}"
    compare(
        f"{title} / copying it",
        ehmm.transition_matrix,
        lambda: (matrix.data.copy(), matrix.indices.copy(), matrix.indptr.copy()),
        target=1 / 5,
    )
    assert matrix.nnz == ehmm.count_transitions()
    if side == "ours":
        tracemalloc.start()
        ehmm.transition_matrix()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
        figure(f"{title}: peak memory is {peak / size:.2f}x the result (target 1.2x)")


def test_operator(compare):
    ehmm = built(balanced(8))
    operator, matrix = ehmm.operator(), ehmm.transition_matrix()
    vector = np.random.default_rng(0).random(matrix.shape[0])
    got = compare(
        "operator, 8 leaves / SciPy's stored matrix",
        lambda: operator @ vector,
        lambda: matrix @ vector,
        target=10,
    )
    np.testing.assert_allclose(got, matrix @ vector)


def test_operator_scaling(compare):
    models = [built(balanced(leaves)) for leaves in (14, 8)]
    got = compare(
        "operator, a state and branch, 14 leaves / 8",
        *(functools.partial(m.operator().dot, np.ones(m.count_states())) for m in models),
        target=0.8,
        work=[m.count_states() * len(m.tree) for m in models],
    )
    np.testing.assert_allclose(got[:-1], 1)


def test_import(compare):
    status = compare(
        "from fastehmm import EHMM / import numpy",
        *(
            functools.partial(subprocess.check_call, [sys.executable, "-Werror", "-Ic", code])
            for code in ("from fastehmm import EHMM", "import numpy")
        ),
        target=1 / 1.5,
        rounds=8,
    )
    assert status == 0
