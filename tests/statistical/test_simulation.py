"""Simulated histories come as often as the engine says they should."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from fastehmm import (
    DNA,
    H20,
    TKF91,
    TKF92,
    Affine,
    Alphabet,
    EHMMError,
    IndelModel,
    Model,
    ModelError,
    TooLargeError,
    Transducer,
    Tree,
    compose,
    hky,
    jc69,
    parse_tree,
)
from fastehmm.history._draw import PathSampler
from fastehmm.history.simulation import simulate
from fastehmm.models.indels import geometric_root
from fastehmm.models.parameters import Parameters
from support.histories import histories

CHERRY = parse_tree("(a:0.5,b:0.2)r;")


class Custom(IndelModel):
    name, ins_rate, del_rate = "mine", 0.0, 0.0

    def __init__(self, transducer):
        self._transducer = transducer

    def root(self):
        return geometric_root(1.0)

    def _branch(self, length):
        return self._transducer


def uneven():
    """Two states of each type, with weights that sum to anything."""
    types = "SEWWMMDDII"
    scale = {"W": {"M": 2, "D": 0.5, "E": 3}, "E": {}}
    weights = [[scale.get(a, {"W": 1, "I": 0.2}).get(b, 0) for b in types] for a in types]
    return Transducer(types, weights * np.random.default_rng(1).random((10, 10)) ** 2)


MODELS = [
    TKF91(0.4, 0.8),
    TKF92(0.3, 0.9, 0.5),
    H20(0.3, 0.6, 0.2, 0.5, 1.0),
    Affine(0.3, 0.6, 0.2, 0.5, 1.0),
]


def assert_drawn_from(seen, probabilities):
    """Outcomes that are rare, or have no probability given, are pooled."""
    total = seen.total()
    assert all(probabilities.get(outcome, 1) > 0 for outcome in seen)
    common = [outcome for outcome, p in probabilities.items() if p * total >= 5]
    counts, means = [seen[key] for key in common], [probabilities[key] * total for key in common]
    assert len(common) >= 8
    assert sum(means) > total / 2
    assert chisquare([*counts, total - sum(counts)], [*means, total - sum(means)]).pvalue > 1e-3


def path_between(above, below):
    kinds = {(True, True): "M", (True, False): "D", (False, True): "I"}
    return "".join(kinds.get((a != "-", b != "-"), "") for a, b in zip(above, below, strict=True))


@pytest.mark.parametrize("indel", [*MODELS, Custom(uneven())], ids=lambda model: model.name)
def test_a_branch_given_its_parent(indel):
    transducer, tree = indel.branch(0.7), Tree([-1, 0], [None, 0.7])
    model = Model(compose(tree, indel), jc69(Alphabet("x")))
    total = model.log_likelihood({0: "xx"})
    sampler = PathSampler(transducer)
    streams = np.random.SeedSequence(0).generate_state(20_000, np.uint64).tolist()
    seen = Counter(sampler.draw(2, 1000, stream)[0].decode() for stream in streams)
    logs = {
        path: model.log_likelihood({}, paths={0: "II", 1: path}) for path, _ in seen.most_common(25)
    }
    assert_drawn_from(seen, {path: math.exp(log - total) for path, log in logs.items()})
    root = model.ehmm.transducers[0].matrix
    assert sampler.draw(2, 1000, 0)[1] == pytest.approx(
        total - math.log(root[0, 3] * root[3, 3] * root[3, 2])
    )


@pytest.mark.parametrize("indel", MODELS, ids=lambda model: model.name)
def test_whole_histories(indel):
    tree = parse_tree("((a:0.3)m:0.5,b:0.2)r;")
    transducers, exact = compose(tree, indel).transducers, Counter()
    for paths, weight in histories(tree.parents, transducers, 3).items():
        letters = zip(transducers, paths, strict=True)
        exact[tuple("".join(t.types[s] for s in path) for t, path in letters)] += weight
    seen = Counter()
    for seed in range(600):
        rows = [*simulate(tree, Parameters(indel=indel, subst=hky()), seed=seed).history.values()]
        rows.append("-" * len(rows[0]))  # above the root
        seen[tuple(path_between(rows[p], rows[n]) for n, p in enumerate(tree.parents))] += 1
    assert_drawn_from(seen, exact)


def test_a_column_keeps_its_rate_down_the_tree():
    tree = parse_tree("((a:0.3)m:0.5,b:0.9)r;")
    values = {"subst": "hky", "kappa": 4, "frequencies": [0.1, 0.2, 0.3, 0.4], "gamma": 0.4}
    given = Parameters(indel="affine", ins_rate=0, del_rate=0, **values)
    rows = simulate(tree, given, length=20_000).history
    model = Model(compose(tree, given.indel_model(DNA, 1)), given.substitution_model(DNA))
    seen = Counter(zip(rows["r"], rows["a"], rows["b"], strict=True))
    one = model.log_likelihood({"r": "N"})
    logs = {key: model.log_likelihood(dict(zip("rab", key, strict=True))) for key in seen}
    del logs["A", "A", "A"]  # to leave something for the pool
    assert_drawn_from(seen, {key: math.exp(log - one) for key, log in logs.items()})


def test_insertions_come_from_the_equilibrium_and_lost_columns_stay():
    given = Parameters(subst="hky", frequencies=[0.1, 0.2, 0.3, 0.4], alphabet="rna", del_rate=2)
    rows = simulate(CHERRY, given, length=20_000).history
    columns = list(zip(*rows.values(), strict=True))
    inserted = Counter(a for r, a, _ in columns if r == "-" != a)
    shares = [inserted[symbol] / inserted.total() for symbol in "ACGU"]
    assert shares == pytest.approx(given.frequencies, abs=0.015)
    assert ("U", "-", "-") in columns
    assert ("-", "-", "-") not in columns


def test_the_result():
    tree = parse_tree("((a:0.1,b:0.1)0.9:0.1,c:0.2);")
    result = simulate(tree, Parameters(), seed=3, length=40)
    assert list(result.history) == ["node1", "node2", "a", "b", "c"]
    assert (result.labels, result.seed, result.notes) == (tree.names, 3, [])
    assert result.model == Parameters().completed(result.alphabet, 40)
    assert result.history == simulate(tree, result.model, seed=3, length=40).history
    assert result.history != simulate(tree, result.model, seed=4, length=40).history
    assert dict(simulate(Tree([-1]), Parameters(), length=0).history) == {"node1": ""}


def test_weights_that_are_no_probabilities_are_noted_and_do_not_overflow():
    result = simulate(CHERRY, Parameters(indel=Custom(uneven())), length=20_000)
    assert "the branch to 'a' do not sum to 1" in result.notes[0]
    assert len(result.history["r"].replace("-", "")) == 20_000


def test_a_deep_tree():
    tree = Tree(range(-1, 3000), [1e-3] * 3001)
    assert len(simulate(tree, Parameters(), length=10).history) == 3001


@pytest.mark.parametrize(
    ("values", "length"),
    [({}, 10**400), ({"root_length": 1e12}, None), ({"indel": "tkf91", "ins_rate": 40}, 100)],
    ids=["root", "drawn", "runaway"],
)
def test_too_large(values, length, monkeypatch):
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "10M")
    with pytest.raises(TooLargeError, match="Simulating 3 nodes"):
        simulate(CHERRY, Parameters(del_rate=1, **values), length=length)


ENDLESS = Transducer("SEWI", [[0, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"indel": Custom(ENDLESS)}, "branch to 'a': its insertions never end"),
        ({"indel": Custom(geometric_root(1))}, "no path that absorbs 5 residues"),
        ({"indel": Custom(None)}, "not a Transducer"),
        ({"subst": jc69(Alphabet(["-", "c"]))}, "cannot have '-'"),
        ({"gamma": "fit"}, "give a number"),
    ],
)
def test_models_that_cannot_be_drawn_from(values, message):
    with pytest.raises(ModelError, match=message):
        simulate(CHERRY, Parameters(**values), length=5)


@pytest.mark.parametrize("options", [{"seed": -1}, {"seed": None}, {"length": 2.5}])
def test_bad_arguments(options):
    with pytest.raises(EHMMError, match="whole number"):
        simulate(CHERRY, Parameters(), **options)
