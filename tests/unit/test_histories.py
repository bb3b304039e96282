"""Histories as alignments, and fixed pairwise alignments folded into profiles."""

import math
from collections import Counter

import numpy as np
import pytest

import fastehmm
from fastehmm import Model, Tree, compose
from support.models import TKF91, TKF92, ladder, star
from support.problems import random_problem, relatives

GAMMA = fastehmm.hky(3, [0.1, 0.2, 0.3, 0.4]).with_gamma(0.7, 2)
TREE = "((a:0.3,b:0.2)x:0.4,c:0.5)r;"
POSSIBLE = [
    seed
    for seed in range(40)
    if (case := random_problem(seed, 4)).model.log_likelihood(case.profiles) > -math.inf
]


@pytest.mark.parametrize("seed", POSSIBLE)
def test_columns_come_in_the_order_of_the_composite_path(seed):
    case = random_problem(seed, 4)
    for history in case.model.sample(case.profiles, 10):
        states = case.ehmm.state_array()[history.states][1:-1]
        states = states[case.ehmm.types(states)[:, 0] != "W"]
        assert np.array_equal(history.present.T, case.ehmm.column(states))


def test_null_columns_are_restored():
    model = Model(compose("(a:9,b:9)r;", fastehmm.TKF91(0.45, 0.5)), fastehmm.jc69())
    alignment = model.sample({"a": "ACG", "b": "ag"}, seed=1)[0].alignment()
    assert [alignment[name].replace("-", "") for name in "ab"] == ["ACG", "ag"]
    assert any(r != "-" == a == b for r, a, b in zip(*alignment.values(), strict=True))
    assert "q" not in alignment


def test_a_plain_alignment():
    model = Model(compose("(a:0,b:0.1)r;", TKF92), fastehmm.jc69())
    sequences = {"a": "ACGTTGCAGGATC", "b": "ACGTTGGATC"}
    for result in (model.viterbi(sequences), model.posteriors(sequences)):
        assert result.alignment()["a"] == sequences["a"]
        assert result.alignment()["b"].replace("-", "") == sequences["b"]
        assert "---" in result.alignment()["b"]
    assert str(model.viterbi(sequences).alignment()).startswith("r  ACGTTGCAGGATC\na  ACG")


def test_tokens_of_several_letters():
    alphabet = fastehmm.Alphabet(["on", "off"])
    model = Model(compose("(a:0.1,b:0.1);", TKF91), fastehmm.jc69(alphabet))
    alignment = model.viterbi({"a": ["on", "off", "off"], "b": ["on"]}).alignment()
    assert alignment["b"] == ["on", "-", "-"]


def test_sampled_ancestors_follow_their_posterior():
    model = Model(compose(TREE, TKF91), GAMMA)
    sequences, paths = {"a": "A", "b": "C", "c": "G"}, {"r": "I", **dict.fromkeys("xabc", "M")}
    samples = model.sample(sequences, 1500, paths=paths)
    drawn = Counter("".join(map(sample.alignment().get, "rx")) for sample in samples)
    total = model.log_likelihood(sequences, paths=paths)
    for pair in ("GA", "GC", "GG", "CC"):
        fixed = model.log_likelihood(sequences | dict(zip("rx", pair, strict=True)), paths=paths)
        assert drawn[pair] / 1500 == pytest.approx(math.exp(fixed - total), abs=0.04)
    fixed = [model.log_likelihood(sequences | {"x": x}, paths=paths) for x in "ACGT"]
    np.testing.assert_allclose(
        samples[0].residue_posteriors("x"), [np.exp(np.array(fixed) - total)]
    )


def chained(model, branches, paths):
    """The same model with each fixed path built into its branch, and where each state came from."""
    ehmm, transducers, tables, origins = model.ehmm, [], [], []
    emissions = fastehmm.Emissions.from_substitution(ehmm.tree, GAMMA)
    for n, transducer in enumerate(ehmm.transducers):
        if n in branches:
            waits = transducer.states_of("W")
            stages = [(state, i) for i, s in enumerate([0, *paths[n]]) for state in (s, *waits)]
            stages.append((1, len(paths[n]) + 1))
            weights = [
                [transducer.weights[a][b] * (j - i == (b not in waits)) for b, j in stages]
                for a, i in stages
            ]
            origins.append([state for state, _ in stages])
            transducer = fastehmm.Transducer([transducer.types[s] for s in origins[-1]], weights)
        else:
            origins.append(range(len(transducer)))
        transducers.append(transducer)
        tables.append(emissions.tables[n])
    emissions = fastehmm.Emissions(GAMMA.alphabet, tables, emissions.category_weights)
    return Model(fastehmm.EHMM(ehmm.tree, transducers), emissions), origins


@pytest.mark.parametrize(
    "fixed", [[2, 3], [0], [4], [0, 1, 2, 3], [0, 1, 4], [0, 1, 2, 3, 4]], ids=str
)
def test_folding_equals_building_the_path_into_the_transducer(fixed):
    model = Model(compose(TREE, fastehmm.TKF91(0.4, 0.5)), GAMMA)
    sequences = {"a": "ACG", "b": "AN", "c": "TG"}
    paths = {0: [3, 3], 1: [3, 5, 4], 2: [3, 5, 3], 3: [5, 4, 3], 4: [4, 3, 5]}
    plain, origins = chained(model, fixed, paths)
    settings = {"paths": {n: paths[n] for n in fixed}}
    assert model.log_likelihood(sequences, **settings) == pytest.approx(
        plain.log_likelihood(sequences)
    )

    best = model.viterbi(sequences, **settings)
    assert best.viterbi_score == pytest.approx(plain.viterbi(sequences).viterbi_score)
    assert best.log_probability == pytest.approx(best.viterbi_score)
    assert all(best.paths[n].tolist() == paths[n] for n in fixed)

    got, expected = model.counts(sequences, **settings), plain.counts(sequences)
    for n, origin in enumerate(origins):
        merge = np.eye(len(model.ehmm.transducers[n]))[list(origin)]
        np.testing.assert_allclose(
            got.transitions[n], merge.T @ expected.transitions[n] @ merge, atol=1e-10
        )
        for state, counts in got.emissions[n].items():
            total = sum(c for s, c in expected.emissions[n].items() if origin[s] == state)
            np.testing.assert_allclose(counts, total, atol=1e-10)


def test_the_free_part_has_posteriors_and_bands():
    model = Model(compose(TREE, TKF92), GAMMA)
    a, c = relatives(60, 2)
    sequences, paths = {"a": a, "b": a[5:], "c": c}, {"a": "M" * 60, "b": (a, "-" * 5 + a[5:])}
    posteriors = model.posteriors(sequences, paths=paths)
    assert posteriors.log_likelihood == pytest.approx(model.log_likelihood(sequences, paths=paths))
    assert posteriors.pairs("x", "c").shape == (60, 60)
    assert posteriors.alignment()["x"].replace("-", "") == a
    wide = {"c": ([0] * 61, [60] * 61)}
    assert model.log_likelihood(sequences, paths=paths, band=wide) == pytest.approx(
        posteriors.log_likelihood
    )


def test_type_letters_find_their_states():
    model = Model(compose("(y:1)x;", TKF92), fastehmm.jc69())
    history = model.viterbi({"y": "ACGT"}, paths={"x": "IIIII", "y": "IMIDDMD"})
    assert [model.ehmm.transducers[1].names[s] for s in history.paths[1]] == ["I0", *"MIDDMD"]
    root = math.log(0.8 * 0.92**4 * 0.08)
    assert history.log_probability == pytest.approx(-18.225388231956 + root + 4 * math.log(0.25))


@pytest.mark.parametrize("parents", [star(3000), ladder(1500)], ids=["star", "ladder"])
def test_a_huge_fixed_tree_does_not_underflow(parents):
    tree = Tree(parents, [0.01] * len(parents))
    model = Model(compose(tree, TKF91), fastehmm.jc69())
    paths = dict.fromkeys(range(len(parents)), "M") | {0: "I"}
    sequences = {leaf: "AC"[2 * i > len(tree.leaves)] for i, leaf in enumerate(tree.leaves)}
    inside, logs = (
        np.zeros((len(parents), 4)),
        np.log(fastehmm.jc69().transition_probabilities(0.01)[0]),
    )
    for n in reversed(range(1, len(parents))):
        own = (
            logs[:, "AC".index(sequences[n])]
            if n in sequences
            else np.logaddexp.reduce(logs + inside[n], 1)
        )
        inside[parents[n]] += own
    tau = TKF91.branch(0.01).matrix
    steps = math.log(0.16) + (len(parents) - 1) * math.log(tau[0, 2] * tau[2, 3] * tau[3, 2])
    expected = np.logaddexp.reduce(inside[0]) - math.log(4) + steps
    assert model.log_likelihood(sequences, paths=paths) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ({"a": "MM"}, "gives 'a' 2 residues, but it has 3"),
        ({"a": "MMM", "b": "MM"}, "gives 'x' 2 residues, but it has 3"),
        ({"x": "MM"}, "must be connected"),
        ({"a": "MMQ"}, "no state of type 'Q'"),
        ({"a": [3, 99]}, "states from 0 to 5"),
        ({"a": ("AC", "A")}, "differ in length"),
        (["MMM"], "must be a mapping"),
    ],
)
def test_bad_paths(paths, message):
    with pytest.raises(fastehmm.InputError, match=message):
        Model(compose(TREE, TKF91), GAMMA).log_likelihood({"a": "ACG", "b": "AC"}, paths=paths)
