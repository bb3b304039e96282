"""Arrays of states: every dtype, layout and way of broadcasting gives the single calls' answers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastehmm import EHMM, EHMMError, StateError, Transducer, Tree
from support.models import balanced, built

MODEL = built(balanced(3))
STATES = np.array(MODEL.states())
DENSE = np.array([[MODEL.probability(a, b) for b in MODEL.states()] for a in MODEL.states()])
DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", ">u8"]


@pytest.mark.parametrize("first", DTYPES)
@pytest.mark.parametrize("second", ["i1", "u2", "i8"])
def test_dtypes(first, second):
    got = MODEL.probability(STATES.astype(first)[:, None], STATES.astype(second))
    assert np.array_equal(got, DENSE)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        unaligned,
        np.ndarray.tolist,
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: list(a),
    ],
)
def test_layouts(layout):
    assert np.array_equal(
        MODEL.probability(layout(STATES), layout(STATES[::-1])), DENSE[:, ::-1].diagonal()
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((), (5,)),
        ((5,), ()),
        ((1,), (1,)),
        ((2, 1, 3), (4, 1)),
        ((3, 2, 2), (3, 2, 2)),
        ((0,), (3, 1)),
    ],
)
def test_broadcasting(first, second):
    rng = np.random.default_rng(0)
    i, j = rng.integers(len(STATES), size=first), rng.integers(len(STATES), size=second)
    assert np.array_equal(MODEL.probability(STATES[i], STATES[j]), DENSE[i, j])
    stretched = np.broadcast_arrays(STATES[i], STATES[j])
    assert np.array_equal(MODEL.allowed(*stretched), DENSE[i, j] > 0)
    assert MODEL.factors(*stretched).Y.shape == DENSE[i, j].shape


@pytest.mark.parametrize("method", ["is_state", "emitter", "first_eclipsed", "index"])
def test_methods_of_one_state(method):
    call = getattr(MODEL, method)
    got = call(STATES.reshape(2, -1, 5))
    assert got.ravel().tolist() == [call(state) for state in MODEL.states()]
    assert got.dtype.kind == ("b" if method == "is_state" else "i")


def test_is_state_answers_for_tuples_that_are_no_states():
    tuples = np.indices([len(t) for t in MODEL.transducers]).reshape(5, -1).T
    assert sorted(map(tuple, tuples[MODEL.is_state(tuples)].tolist())) == sorted(MODEL.states())


@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, "index -1 is out"), (99, "index 99 is out"), (1, "cannot have type E")],
)
def test_a_bad_row_is_named(value, message):
    bad = STATES.reshape(2, -1, 5).copy()
    bad[1, 3, 4] = value
    with pytest.raises(StateError, match=rf"destination \[1, 3\].*branch 4.*{message}"):
        MODEL.probability(STATES[0], bad)


def test_a_negative_byte_is_not_a_large_index():
    ehmm = EHMM(Tree([-1]), [Transducer("SE" + "W" * 200, np.zeros((202, 202)))])
    assert ehmm.is_state(np.array([[156]], "u1")).all()
    with pytest.raises(StateError, match="-100 is out of range"):
        ehmm.is_state(np.array([[-100]], "i1"))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (STATES.astype(float), "must hold integers"),
        (STATES > 0, "must hold integers"),
        (STATES[:, :4], "last axis"),
        (STATES[:3], "do not broadcast"),
        ([[0] * 5, [0] * 4], "differ in length"),
    ],
)
def test_bad_arrays(bad, message):
    with pytest.raises(StateError, match=message):
        MODEL.probability(STATES, bad)


def test_threads_give_the_same_answers():
    i, j = np.random.default_rng(1).integers(len(STATES), size=(2, 500_001))
    assert np.array_equal(MODEL.probability(STATES[i], STATES[j], threads=3), DENSE[i, j])
    with pytest.raises(EHMMError, match="threads"):
        MODEL.probability(STATES, STATES, threads=0)


def test_threads_can_share_a_new_model():
    ehmm = built(balanced(3))

    def work(_):
        by_operator = ehmm.operator() @ np.eye(len(STATES))
        return (
            ehmm.transition_matrix().toarray(),
            by_operator,
            ehmm.probability(STATES[:, None], STATES),
        )

    with ThreadPoolExecutor(8) as pool:
        for results in pool.map(work, range(32)):
            np.testing.assert_allclose(results, [DENSE] * 3)
