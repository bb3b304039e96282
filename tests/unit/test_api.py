"""One suite for both packages: a program runs unchanged on either."""

import copy
import math
import pickle

import numpy as np
import pytest

import fastehmm
from fastehmm import reference
from support.models import TKF91, ladder

S, E, W, M, D, I = range(6)  # noqa: E741
ROOT, BRANCH = TKF91.root().weights, TKF91.branch(1).weights
ROOT_I = 3


@pytest.fixture(params=[fastehmm, reference], ids=["fastehmm", "reference"])
def api(request):
    return request.param


def make(api, parents=(-1, 0, 0), joint=True):
    branch = api.Transducer("SEWMDI", BRANCH)
    root = api.Transducer("SEWI", ROOT) if joint else branch
    return api.EHMM(api.Tree(parents), [root] + [branch] * (len(parents) - 1))


@pytest.mark.parametrize(
    ("parents", "joint", "states", "transitions"),
    [
        ([-1], False, 6, 11),
        ([-1, 0], False, 11, 39),
        ([-1, 0, 0], False, 20, 127),
        ([-1, 0], True, 7, 21),
        ([-1, 0, 0], True, 12, 69),
        ([-1, 0, 1, 1, 0], True, 38, 620),
        ([-1, 0, 1, 1, 0, 4, 4], True, 106, 3783),
        ([-1, 0, 1, 2, 2, 1, 0, 6, 6], True, 252, 19029),
        ([-1, 0, 1, 2, 2, 1, 0, 6, 7, 7, 6], True, 674, 102434),
    ],
)
def test_known_sizes(api, parents, joint, states, transitions):
    ehmm = make(api, parents, joint)
    assert ehmm.count_states() == len(ehmm.states()) == states
    if api is fastehmm or states < 200:
        assert sum(len(ehmm.successors(state)) for state in ehmm.states()) == transitions


def test_one_transition_by_hand(api):
    ehmm = make(api)
    src, dst = (ROOT_I, M, D), (ROOT_I, I, W)
    factors = ehmm.factors(src, dst)
    assert (1, BRANCH[M][I], 1, BRANCH[D][W]) == (factors.W, factors.X, factors.Y, factors.Z)
    assert ehmm.allowed(src, dst) is True
    assert ehmm.probability(src, dst) == BRANCH[M][I] * BRANCH[D][W]
    assert ehmm.log_probability(src, dst) == pytest.approx(math.log(math.prod(factors)))
    assert (ehmm.emitter(dst), ehmm.first_eclipsed(dst), ehmm.first_eclipsed(src)) == (1, 2, 3)
    assert ehmm.allowed(dst, (ROOT_I, M, I)) is False
    assert ehmm.log_probability(dst, (ROOT_I, M, I)) == -math.inf
    assert {type(x) for x in (*factors, ehmm.probability(dst, (ROOT_I, M, I)))} == {float}


def test_rows_sum_to_one(api):
    ehmm = make(api, [-1, 0, 1, 1, 0])
    sums = [sum(p for _, p in ehmm.successors(state)) for state in ehmm.states()]
    assert sums == pytest.approx([1] * 37 + [0])


@pytest.mark.parametrize("form", [list, iter, bytes, np.array, np.uint8, lambda s: [*np.int8(s)]])
def test_a_state_is_any_sequence_of_integers(api, form):
    ehmm, src, dst = make(api), (S, S, S), (ROOT_I, M, D)
    assert ehmm.probability(src=form(src), dst=form(dst)) == ehmm.probability(src, dst) > 0


def test_the_test_and_the_logarithm_survive_underflow(api):
    leaves = 2000
    ehmm = make(api, [-1] + [0] * leaves)
    src, dst = (S,) * (leaves + 1), (ROOT_I,) + (D,) * leaves
    assert ehmm.probability(src, dst) == 0
    assert ehmm.allowed(src, dst)
    expected = math.log(0.8) + leaves * math.log(BRANCH[S][W] * BRANCH[W][D])
    assert ehmm.log_probability(src, dst) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("parents", [ladder(50_000), [-1, *range(99_999)]], ids=["ladder", "chain"])
def test_a_hundred_thousand_branches(api, parents):
    ehmm, rest = make(api, parents), len(parents) - 1
    expected = math.log(0.8) + rest * math.log(BRANCH[S][W] * BRANCH[W][M])
    got = ehmm.log_probability((S,) * len(parents), (ROOT_I,) + (M,) * rest)
    assert got == pytest.approx(expected, rel=1e-10)


def test_counts_are_exact_integers(api):
    assert make(api, [-1] + [0] * 200).count_states() == 2**201 + 202


def test_values_are_immutable_and_picklable(api):
    weights = [list(row) for row in ROOT]
    root = api.Transducer("SEWI", weights)
    weights[0][2] = 5
    assert root.weights == ROOT
    ehmm = make(api)
    ehmm.states()
    for value, field in ((ehmm, "tree"), (ehmm.tree, "parents"), (root, "weights")):
        with pytest.raises(AttributeError):
            setattr(value, field, None)
        for twin in (pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
            assert twin == value
            assert hash(twin) == hash(value)
    assert pickle.loads(pickle.dumps(ehmm)).successors((S, S, S)) == ehmm.successors((S, S, S))
    assert ehmm != make(api, joint=False)


def test_a_subclass_can_add_to_a_model(api):
    class Counting(api.EHMM):
        def __init__(self, tree, transducers):
            super().__init__(tree, transducers)
            self.calls = 0

        def allowed(self, src, dst):
            self.calls += 1
            return super().allowed(src, dst)

    plain = make(api)
    ehmm = Counting(plain.tree, plain.transducers)
    assert ehmm.allowed((S, S, S), (ROOT_I, M, M))
    assert ehmm.calls == 1
    with pytest.raises(AttributeError):
        ehmm.tree = None


def test_fields(api):
    tree = api.Tree(np.array([-1, 0, 1, 0]), [None, 1, 2, 3], "rabc")
    assert (tree.parents, tree.labels, tree.names) == ((-1, 0, 1, 0), (None, 1, 2, 3), (*"rabc",))
    assert (tree.children, tree.leaves) == (((1, 3), (2,), (), ()), (2, 3))
    assert (tree.subtree_ends, len(tree)) == ((4, 3, 3, 4), 4)
    transducer = api.Transducer("SEWW", np.zeros((4, 4)))
    assert (transducer.names, transducer.states_of("WS")) == (("S", "E", "W2", "W3"), (0, 2, 3))


def test_fastehmm_has_every_public_name_of_the_reference():
    assert set(reference.__all__) <= set(fastehmm.__all__)
    plain, fast = make(reference), make(fastehmm)
    for a, b in (
        (plain, fast),
        (plain.tree, fast.tree),
        (plain.transducers[0], fast.transducers[0]),
    ):
        assert {name for name in dir(a) if not name.startswith("_")} <= set(dir(b))


@pytest.mark.parametrize(
    ("parents", "message"),
    [
        ([], "branch 0"),
        ([0], "branch 0"),
        ([-1, -1], "branch 1: .*preorder"),
        ([-1, 1], "branch 1: .*preorder"),
        ([-1, 0, 0, 1], "branch 3: .*preorder"),
        ([-1, 0, 10**30], "branch 2: .*preorder"),
        ([-1, 0.0], "branch 1: .*not an integer"),
        ([[-1, 0]], "branch 0: .*not an integer"),
        (None, "sequence of integers"),
    ],
)
def test_bad_trees(api, parents, message):
    with pytest.raises(api.TreeError, match=message):
        api.Tree(parents)


def spoilt(i, j, weight):
    weights = [list(row) for row in BRANCH]
    weights[i][j] = weight
    return weights


@pytest.mark.parametrize(
    ("types", "weights", "message"),
    [
        ("SEWMDI", spoilt(S, M, 0.1), r"0 -> 3 \(S -> M\).*forbid"),
        ("SEWMDI", spoilt(W, W, 0.1), "forbid"),
        ("SEWMDI", spoilt(E, W, 0.1), "forbid"),
        *(
            ("SEWMDI", spoilt(M, W, weight), "3 -> 2 .* finite, non-negative")
            for weight in (-1, math.nan, math.inf, "0.5", None, 1j, 10**400, [1])
        ),
        ("SEWMDI", ROOT, "6 x 6"),
        ("SEWMDI", np.zeros(36), "6 x 6"),
        ("SEWMDI", None, "6 x 6"),
        ("SEWMDX", BRANCH, "state 5: type 'X'"),
        ("SSWMDI", BRANCH, "exactly one S and one E"),
        ("", [], "exactly one S and one E"),
        (6, BRANCH, "must be a string"),
    ],
)
def test_bad_transducers(api, types, weights, message):
    with pytest.raises(api.TransducerError, match=message):
        api.Transducer(types, weights)


def test_bad_composites(api):
    tree, root = api.Tree([-1, 0]), api.Transducer("SEWI", ROOT)
    with pytest.raises(api.EHMMError, match="one transducer a branch: 2, not 1"):
        api.EHMM(tree, [root])
    with pytest.raises(api.TransducerError, match="branch 1"):
        api.EHMM(tree, [root, None])
    with pytest.raises(api.TreeError, match="must be a Tree"):
        api.EHMM([-1, 0], [root, root])
    with pytest.raises(api.TreeError, match="one a branch"):
        api.Tree([-1, 0], names=["a"])
    with pytest.raises(api.TransducerError, match="different strings"):
        api.Transducer("SEWI", ROOT, "abca")


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ((S, S), "2 entries.*branch"),
        ((), "0 entries.*branch"),
        ((S, S, 6), "branch 2: index 6 is out of range"),
        ((S, -1, S), "branch 1: index -1 is out of range"),
        ((S, 2**64, S), "branch 1: .* out of range"),
        ((S, 0.0, S), "branch 1: .*not an integer"),
        (np.zeros(3), "branch 0: .*not an integer"),
        ("SSS", "branch 0: .*not an integer"),
        (None, "one a branch"),
        (np.array(3), "one a branch"),
        ((S, M, S), "no collapsed state: branch 1 cannot have type M"),
        ((ROOT_I, I, M), "no collapsed state: branch 2"),
        ((ROOT_I, I, I), "no collapsed state: branch 1"),
        ((E, E, W), "no collapsed state: branch 2"),
    ],
)
def test_bad_states(api, state, message):
    ehmm, good = make(api), (S, S, S)
    for method in (ehmm.allowed, ehmm.factors, ehmm.probability, ehmm.log_probability):
        with pytest.raises(api.StateError, match=f"source.*{message}"):
            method(state, good)
        with pytest.raises(api.StateError, match=f"destination.*{message}"):
            method(good, state)
    for method in (ehmm.emitter, ehmm.first_eclipsed, ehmm.successors):
        with pytest.raises(api.StateError, match=message):
            method(state)
    if "collapsed" in message:
        assert ehmm.is_state(state) is False
    else:
        with pytest.raises(api.StateError, match=message):
            ehmm.is_state(state)
