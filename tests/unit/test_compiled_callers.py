"""The C interface, from another Cython package, from ctypes and from Numba."""

import ctypes
import gc
import weakref
from random import Random

import numpy as np
import pytest
from numpy.ctypeslib import as_ctypes

import fastehmm
from fastehmm import capi, pointers
from fastehmm.pointers import Pointers
from fastehmm.testing.cases import random_case
from support.caller import cython_caller
from support.models import built

HANDLE, STATE = "fastehmm_handle const *", "int64_t const *"
PAIR = f"{HANDLE}, {STATE}, {STATE}"
# Packages are compiled against these. Add to them, but never change one.
SIGNATURES = {
    "handle": f"{HANDLE}(PyObject *)",
    "branches": f"int64_t ({HANDLE})",
    "emitter": f"int64_t ({HANDLE}, {STATE})",
    "allowed": f"int ({PAIR}, int *)",
    "probability": f"int ({PAIR}, double *)",
    "log_probability": f"int ({PAIR}, double *)",
    "allowed_given": f"int ({PAIR}, int64_t, int *)",
    "probability_given": f"int ({PAIR}, int64_t, double *)",
    "log_probability_given": f"int ({PAIR}, int64_t, double *)",
    "probabilities": f"int64_t ({PAIR}, int64_t, double *)",
    "log_probabilities": f"int64_t ({PAIR}, int64_t, double *)",
}
QUESTIONS = {
    "allowed": ctypes.c_int,
    "probability": ctypes.c_double,
    "log_probability": ctypes.c_double,
}
START, INSERTING, NO_STATE = (0, 0, 0), (3, 3, 4), (0, 3, 0)
UNTOUCHED = 7


@pytest.fixture(scope="module", params=[(1, 1), (9, 1), (40, 1), (9, 1e-100), (5, 1e30)], ids=str)
def case(request):
    branches, scale = request.param
    return random_case(Random(branches), branches, 75, zeros=0.01, scale=scale)


def arrays(pairs):
    return [np.array(states, np.int64) for states in zip(*pairs, strict=True)]


def expected(case, question):
    plain = case.build()
    answers = [float(getattr(plain, question)(*pair)) for pair in case.pairs]
    return pytest.approx(answers, rel=1e-11, abs=1e-300)


def flat(states):
    return as_ctypes(np.array(states, np.int64).ravel())


def call(c, question, src, dst, *emitter):
    result = QUESTIONS[question](UNTOUCHED)
    function = getattr(c, question + "_given" * len(emitter))
    return function(c.handle, flat(src), flat(dst), *emitter, result), result.value


def test_the_signatures_are_unchanged():
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    exported = {name: name_of(each).decode() for name, each in capi.__pyx_capi__.items()}
    assert exported == SIGNATURES
    assert set(vars(Pointers(built([-1])))) == set(SIGNATURES)


def test_another_cython_package(case):
    pairs = cython_caller().Pairs(case.build(fastehmm), *arrays(case.pairs))
    for got in (pairs.one_by_one(), pairs.one_by_one(check_again=True), pairs.all_at_once()):
        assert got == expected(case, "probability")
    plain = case.build()
    assert pairs.count_allowed() == sum(plain.allowed(*pair) for pair in case.pairs) > 0


def test_another_cython_package_is_told_of_bad_input():
    with pytest.raises(ValueError, match="pair 1"):
        cython_caller().Pairs(built([-1, 0, 0]), [START, START], [INSERTING, NO_STATE])
    with pytest.raises(fastehmm.ModelError, match=r"expected a fastehmm\.EHMM"):
        cython_caller().Pairs(None, [START], [START])


@pytest.mark.parametrize("question", QUESTIONS)
def test_ctypes(case, question):
    c, plain = Pointers(case.build(fastehmm)), case.build()
    assert c.branches(c.handle) == len(case.parents)
    emitters = [c.emitter(c.handle, flat(dst)) for _, dst in case.pairs]
    assert emitters == [plain.emitter(dst) for _, dst in case.pairs]
    given = [(*pair, m) for pair, m in zip(case.pairs, emitters, strict=True)]
    for calls in (case.pairs, given):
        statuses, got = zip(*(call(c, question, *each) for each in calls), strict=True)
        assert set(statuses) == {pointers.OK}
        assert list(got) == expected(case, question)


@pytest.mark.parametrize("question", ["probability", "log_probability"])
@pytest.mark.parametrize("bad", [0, 31, 40, 70, None])
def test_many_pairs_stop_at_the_first_bad_one(case, question, bad):
    c, states = Pointers(case.build(fastehmm)), arrays(case.pairs)
    results = np.empty(len(case.pairs))
    if bad is not None:
        states[bad % 2][bad, -1] = -1
    function = getattr(c, question.replace("ty", "ties"))
    answered = function(c.handle, *map(flat, states), len(results), as_ctypes(results))
    assert answered == (len(results) if bad is None else bad)
    right = expected(case, question).expected[:answered]
    np.testing.assert_allclose(results[:answered], right, rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("question", QUESTIONS)
def test_bad_tuples_get_a_status(question):
    c = Pointers(built([-1, 0, 0]))
    out_of_range = [(0, 0, 6), (-1, 0, 0), (0, 2**62, 0)]
    for bad in (NO_STATE, *out_of_range):
        assert c.emitter(c.handle, flat(bad)) < 0
        assert call(c, question, bad, START) == (pointers.BAD_SOURCE, UNTOUCHED)
        assert call(c, question, START, bad) == (pointers.BAD_DESTINATION, UNTOUCHED)
    calls = [(*pair, 0) for bad in out_of_range for pair in ((bad, START), (START, bad))]
    for each in (*calls, (START, INSERTING, -1), (START, INSERTING, 3)):
        assert call(c, question, *each) == (pointers.OUT_OF_RANGE, UNTOUCHED)


def test_a_pointer_keeps_the_model_alive():
    ehmm = built([-1, 0, 0])
    c, alive, right = Pointers(ehmm), weakref.ref(ehmm), ehmm.probability(START, INSERTING)
    function, handle, result = c.probability, c.handle, ctypes.c_double()
    del ehmm, c
    gc.collect()
    assert alive() is not None
    assert function(handle, flat(START), flat(INSERTING), result) == pointers.OK
    assert result.value == right
    del function
    gc.collect()
    assert alive() is None


def test_numba():
    numba = pytest.importorskip("numba")
    case = random_case(Random(0), 9, 50)
    c = Pointers(case.build(fastehmm))
    probability, handle = c.probability, c.handle

    @numba.njit(nogil=True)
    def fill(srcs, dsts, results):
        for i in range(len(srcs)):
            if probability(handle, srcs[i].ctypes, dsts[i].ctypes, results[i:].ctypes):
                return i
        return len(srcs)

    (srcs, dsts), results = arrays(case.pairs), np.empty(50)
    assert fill(srcs, dsts, results) == 50
    assert results == expected(case, "probability")
    dsts[3, 0] = 99
    assert fill(srcs, dsts, results) == 3
