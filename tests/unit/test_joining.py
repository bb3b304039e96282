import math
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize_scalar

from fastehmm import DNA, PROTEIN, InputError, TooLargeError, hky, jc69, lg, parse_tree, read_tree
from fastehmm.history.simulation import simulate
from fastehmm.io.sequences import read_sequences
from fastehmm.models.parameters import Parameters
from fastehmm.trees import joining
from fastehmm.trees.distances import likeliest_distances
from fastehmm.trees.joining import tree_from_alignment, tree_from_sequences
from support.trees import clades, splits

TREE = parse_tree("(((a:.05,b:.15):.1,c:.1):.1,((d:.1,e:.05):.1,(f:.1,g:.15):.1):.1);")


def both_trees(rows, substitution):
    sequences = {name: row.replace("-", "") for name, row in rows.items()}
    unaligned = tree_from_sequences(sequences, substitution.alphabet)
    return unaligned, tree_from_alignment(rows, substitution)


def total_length(tree):
    return sum(tree.labels[1:])


@pytest.mark.parametrize("make", [hky, lg])
def test_a_simulated_tree_is_found_with_its_root(make):
    rows = simulate(TREE, Parameters(subst=make()), length=2000).history.leaves()
    for tree, tolerance in zip(both_trees(rows, make()), (0.25, 0.06), strict=True):
        assert set(clades(tree)) == set(clades(TREE))
        assert total_length(tree) == pytest.approx(total_length(TREE), rel=tolerance)


def test_fragments_that_do_not_overlap_join_their_source():
    rows = simulate(TREE, Parameters(), length=1000).history.leaves()
    half = len(rows["a"]) // 2
    rows["head"] = rows["a"][:half].ljust(len(rows["a"]), "-")
    rows["tail"] = rows["a"][half:].rjust(len(rows["a"]), "-")
    for tree in both_trees(rows, lg()):
        assert {"a", "head", "tail"} in clades(tree)
        assert tree.labels[tree.names.index("head")] < 0.05


def test_distances_are_the_likeliest():
    model = Parameters(subst="hky", kappa=5, gamma=0.5, indel="affine", ins_rate=0)
    rows = simulate(TREE, model, length=300).history.leaves()
    symbols, substitution = (
        np.array([*map(DNA.encode, rows.values())]),
        model.substitution_model(DNA),
    )
    for row, found in zip(
        symbols[1:], likeliest_distances(symbols, substitution)[0, 1:], strict=True
    ):

        def cost(t, row=row):
            changes = substitution.transition_probabilities(t).mean(axis=0)
            return -np.log(changes[symbols[0], row]).sum()

        assert found == pytest.approx(minimize_scalar(cost, bounds=(1e-3, 5)).x, rel=0.01)


@given(
    st.lists(
        st.text("ACgtN-?", min_size=12, max_size=12) | st.just("-" * 12), min_size=1, max_size=6
    )
)
def test_any_rows_give_a_binary_tree(texts):
    rows = {f" {n}_'x": text for n, text in enumerate(texts)}
    for tree in both_trees(rows, jc69()):
        assert sorted(filter(None, tree.names)) == sorted(tree.names[n] for n in tree.leaves)
        assert set(tree.names) - {None} == set(rows)
        assert {len(children) for children in tree.children} <= {0, 2}
        assert all(1e-4 <= length <= 8 for length in tree.labels[1:])


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("row", ["ACGTTGCA", "A" * 50, "A"])
def test_identical_sequences(row, count):
    for tree in both_trees(dict.fromkeys("abcde"[:count], row), jc69()):
        assert tree.labels[1:] == pytest.approx([5e-4] * (2 * count - 2))


@pytest.mark.parametrize("pair", [("", ""), ("NNNN", "ACGT"), ("AC--", "--GT"), ("AAAA", "CCCC")])
def test_a_pair_without_a_distance(pair):
    for tree in both_trees(dict(zip("ab", pair, strict=True)), jc69()):
        assert tree.labels == (None, 0.5, 0.5)


def test_three_leaves():
    tree = joining._joined("abc", np.array([[0, 3, 7], [3, 0, 8], [7, 8, 0.0]]), 500)
    assert tree == parse_tree("(c:3.75,(a:1,b:2):2.25);")


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="scikit-bio is installed only below 3.15")
def test_a_ladder_needs_no_recursion():
    places = np.arange(1100.0)
    distances = abs(places - places[:, None]) + 2 * (1 - np.eye(len(places)))
    tree = joining._joined(list(map(str, places)), distances, 500)
    assert total_length(tree) == pytest.approx(2 * len(places) - 1, abs=1e-3)


def test_refusals(monkeypatch):
    with pytest.raises(InputError, match="at least one"):
        tree_from_sequences({}, DNA)
    with pytest.raises(InputError, match="the row 'a' has 1 columns"):
        tree_from_alignment({"a": "A", "b": "AC"}, jc69())
    with pytest.raises(InputError, match="'b', position 1: 'é'"):
        tree_from_alignment({"a": "AC", "b": "é-"}, jc69())
    for leaves, length in ((10_001, 1), (5000, 100_000)):
        with pytest.raises(TooLargeError, match="--tree"):
            tree_from_sequences(dict.fromkeys(map(str, range(leaves)), "A" * length), PROTEIN)
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "1M")
    with pytest.raises(TooLargeError, match="--tree"):
        tree_from_alignment(dict.fromkeys(map(str, range(500)), "A"), jc69())


@pytest.mark.parametrize(("family", "make"), [("aa_n32_mod_r1", lg), ("dna_n32_hard_r1", hky)])
def test_families_from_another_simulator(shared, family, make):
    folder = shared / "families" / family
    rows = {record.id: record.row for record in read_sequences(folder / "true_leaves.fa").records}
    truth = read_tree(folder / "tree.nwk")
    for tree, share in zip(both_trees(rows, make()), (0.7, 0.85), strict=True):
        assert len(splits(tree) & splits(truth)) > share * len(splits(truth))
        assert math.isclose(total_length(tree), total_length(truth), rel_tol=0.15)
