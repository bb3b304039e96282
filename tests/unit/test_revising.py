import itertools
import math
from random import Random

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize_scalar

import fastehmm
from fastehmm import DNA, SubstitutionModel, TooLargeError, hky, lg, parse_tree
from fastehmm.aligning import routes
from fastehmm.history.observed import Observed
from fastehmm.history.residues import Residues
from fastehmm.models.parameters import Parameters
from fastehmm.trees import revising
from fastehmm.trees.revising import neighbours_of, revised_tree, search_on
from fastehmm.trees.rooting import parents_from, rooted, unrooted
from support.indelible import yule_tree
from support.trees import clades, length_error, split_error, splits

MODEL = hky(3, [0.1, 0.2, 0.3, 0.4]).with_gamma(0.7, 2)
TREE = parse_tree("(((a:.05,b:.15):.1,c:.1):.1,((d:.1,e:.05):.1,(f:.1,g:.15):.1):.1);")


def on(tree, rows, alphabet=DNA):
    return Observed.from_rows(tree, alphabet, {n: rows[tree.names[n]] for n in tree.leaves})


def random_tree(leaves, seed, height=0.4):
    return parse_tree(yule_tree(leaves, height, Random(seed)))


def simulated(tree, model, length, seed=0):
    gappy = Parameters(subst=model, indel="affine", ins_rate=0.05, del_rate=0.05)
    return fastehmm.simulate(tree, gappy, length=length, seed=seed).history.leaves()


def enumerated(edges, rows):
    """The log likelihood, summed over every class and every symbol of every node."""
    tables = {pair: MODEL.transition_probabilities(length) for pair, length in edges.items()}
    symbols = np.array(list(itertools.product(range(4), repeat=len(edges) + 1))).T
    top, _ = next(iter(edges))
    chances = MODEL.frequencies[symbols[top]] * math.prod(
        table[:, symbols[a], symbols[b]] for (a, b), table in tables.items()
    )
    total = 0
    for column in zip(*rows, strict=True):
        allowed = DNA.profiles[DNA.encode("".join(column).replace("-", "N"))]
        fits = math.prod(own[symbols[leaf]] for leaf, own in enumerate(allowed))
        total += math.log((chances @ fits).mean())
    return total


@pytest.mark.parametrize(
    "start",
    [
        "((a:.1,b:.2):.1,(c:.3,d:.1):.2);",
        "((a:.1,c:.3):.1,(b:.2,d:.1):.2);",
        "((a:.1,d:.1):.1,(c:.3,b:.2):.2);",
    ],
)
def test_an_interchange_gains_what_enumeration_says(start):
    rows = {"a": "AACGT-TRAC-", "b": "CAGGT-TAAC-", "c": "AACGCATG-CA", "d": "CAGG-CTNATA"}
    tree = parse_tree(start)
    names = [tree.names[n] for n in tree.leaves]
    outer = [tree.labels[n] for n in tree.leaves]

    def score(partner, length):
        edges = {(4, 5): length}
        edges |= {(4 if n in (0, partner) else 5, n): outer[n] for n in range(4)}
        return enumerated(edges, [rows[name] for name in names]) - length

    peaks = {
        partner: minimize_scalar(lambda t, p=partner: -score(p, t), bounds=(1e-4, 8))
        for partner in (1, 2, 3)
    }
    best = min(peaks, key=lambda partner: peaks[partner].fun)
    search = search_on(on(tree, rows), MODEL, 1e-4)
    gain, _, _ = search.improve(5, 4, 0)
    assert {names[0], names[best]} in ({"a", "c"}, {"b", "d"})
    assert neighbours_of(search)[4].keys() == {0, best, 5}
    assert neighbours_of(search)[4][5] == pytest.approx(peaks[best].x, rel=1e-3)
    assert gain == pytest.approx(-peaks[best].fun - score(1, 0.3), abs=1e-5)


@pytest.mark.parametrize("model", [MODEL, lg().with_gamma(1.0)])
def test_gains_in_any_order_are_those_of_pruning_afresh(model):
    rows, start = simulated(random_tree(12, 1), model, 60), random_tree(12, 2)
    names = [start.names[n] for n in start.leaves]
    search, rng = search_on(on(start, rows, model.alphabet), model, 1e-4), Random(0)

    def now():
        tree = rooted(neighbours_of(search), names, 0)
        residues = Residues(on(tree, rows, model.alphabet), model)
        return tree, residues.log_likelihood() - sum(tree.labels[1:])

    score = now()[1]
    for _ in range(80):
        above = parents_from(neighbours_of(search), 0)
        node = rng.randrange(1, len(above))
        gain, _, _ = search.improve(node, above[node], above[above[node]])
        tree, later = now()
        assert gain >= 0
        assert gain == pytest.approx(later - score, abs=1e-4)
        score = later
    assert split_error(start, tree) > 0.3


@pytest.mark.parametrize("model", [MODEL, lg()])
def test_a_wrong_tree_is_put_right(model):
    wrong = parse_tree("(((a:1,c:1):1,b:1):1,((d:1,f:1):1,(e:1,g:1):1):1);")
    tree = revised_tree(on(wrong, simulated(TREE, model, 3000), model.alphabet), model)
    assert set(clades(tree)) == set(clades(TREE))
    assert length_error(TREE, tree) < 0.1


def test_a_long_alignment_takes_one_class_a_site_and_a_vast_one_is_refused(monkeypatch):
    observed = on(TREE, simulated(TREE, MODEL, 20_000))
    monkeypatch.setattr(revising, "_MOST_IN_FULL", 0)
    assert splits(revised_tree(observed, MODEL)) == splits(TREE)
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "2M")
    with pytest.raises(TooLargeError, match=r"Revising.*--tree"):
        search_on(observed, hky(), 1e-4)


def test_very_short_branches_keep_their_digits():
    """One substitution in 100,000 sites, on the branch to `a`."""
    rows = dict.fromkeys("abc", "ACGT" * 25_000) | {"a": "GCGT" + "ACGT" * 24_999}
    search = search_on(on(parse_tree("((a:1e-3,b:1e-7):1e-7,c:1e-7);"), rows), hky(), 1e-7)
    search.improve(0, 3, 1)
    assert neighbours_of(search)[0][3] == pytest.approx(1e-5, rel=0.02)


@given(
    st.lists(st.text("ACgtN-", min_size=6, max_size=6), min_size=2, max_size=7), st.integers(0, 9)
)
def test_any_rows_give_a_binary_tree(texts, seed):
    rows = {f"t{n}": text + "N" for n, text in enumerate(texts)}
    tree = revised_tree(on(random_tree(len(rows), seed), rows), MODEL)
    assert sorted(tree.names[n] for n in tree.leaves) == sorted(rows)
    assert {len(children) for children in tree.children} == {0, 2}
    assert all(1e-4 <= length <= 8 for length in tree.labels[1:])


@pytest.mark.parametrize(
    "jumps",
    [np.roll(np.eye(4), 1, axis=1) + 0.2 * (1 - np.eye(4)), (1 - np.eye(4)) * [1, 1, 1, 0]],
    ids=["irreversible", "a symbol of frequency zero"],
)
def test_odd_models(jumps):
    model = SubstitutionModel(DNA, jumps)
    tree = revised_tree(on(TREE, simulated(TREE, model, 2000)), model)
    assert splits(tree) == splits(TREE)
    assert length_error(TREE, tree) < 0.15


@pytest.mark.parametrize("nodes", [(0, 1, 2), (0, 99, 1), (-1, 0, 0), (0, 8, 0), (0, 8, 5)])
def test_a_search_checks_its_nodes(nodes):
    with pytest.raises(ValueError, match=r"no branch|no other neighbour"):
        search_on(on(TREE, simulated(TREE, MODEL, 20)), MODEL, 1e-4).improve(*nodes)


@pytest.mark.parametrize("seed", range(8))
def test_no_point_has_less_variance_than_the_root(seed):
    start = random_tree(2 + seed, seed)
    neighbours = unrooted(start, np.random.default_rng(seed).exponential(size=len(start)))

    def depths(top):
        found = {top: 0}
        for node, parent in list(parents_from(neighbours, top).items())[1:]:
            found[node] = found[parent] + neighbours[node][parent]
        return np.array([found[leaf] for leaf in range(2 + seed)])

    least = min(
        (share * depths(a) + (1 - share) * depths(b)).var()
        for a, near in enumerate(neighbours)
        for b in near
        for share in np.linspace(0, 1, 101)
    )
    rooted(neighbours, "abcdefghi"[: 2 + seed], 0)
    assert least - 1e-3 < depths(len(neighbours) - 1).var() <= least + 1e-12


def test_align_ends_on_a_tree_that_fits_its_alignment():
    rows = simulated(random_tree(10, 3, 0.5), hky(), 150)
    sequences = {name: row.replace("-", "") for name, row in rows.items()}
    result = fastehmm.align(sequences)
    again = fastehmm.align(dict(reversed(sequences.items())), threads=2)
    assert (again.history.tree, dict(again.history)) == (result.history.tree, dict(result.history))
    tree, model = result.history.tree, result.model.substitution_model(DNA)
    assert length_error(tree, revised_tree(on(tree, result.history), model)) < 0.02


def test_samples_keep_the_tree_that_they_were_drawn_on(monkeypatch):
    starts, run_chain = [], routes.run_chain
    monkeypatch.setattr(routes, "run_chain", lambda *a: starts.append(a[0]) or run_chain(*a))
    rows = simulated(random_tree(5, 3, 0.5), hky(), 60)
    result = fastehmm.align({name: row.replace("-", "") for name, row in rows.items()}, samples=2)
    assert length_error(starts[0].leaves.tree, result.history.tree) == 0
