import math
from random import Random

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize_scalar

from fastehmm import DNA, TooLargeError, hky, jc69, lg, parse_tree, read_tree
from fastehmm.history.simulation import simulate
from fastehmm.io.sequences import read_sequences
from fastehmm.models.parameters import Parameters
from fastehmm.trees import clusters, joining
from fastehmm.trees._joins import neighbour_joins
from fastehmm.trees.distances import likeliest_distances
from fastehmm.trees.joining import tree_from_sequences
from support.indelible import yule_tree
from support.trees import clades, joined_tree, length_error, split_error, splits

TREE = parse_tree("(((a:.05,b:.15):.1,c:.1):.1,((d:.1,e:.05):.1,(f:.1,g:.15):.1):.1);")


def both_trees(rows, substitution):
    alphabet, size = substitution.alphabet, len(substitution.alphabet)
    symbols = [alphabet.encode(row.replace("-", "")).clip(max=size) for row in rows.values()]
    return tree_from_sequences(list(rows), symbols, size), joined_tree(rows, substitution)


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


def joined(names, distances):
    return joining._rooted(names, joining._edges(distances), 500)


def test_three_leaves():
    tree = joined("abc", np.array([[0, 3, 7], [3, 0, 8], [7, 8, 0.0]]))
    assert tree == parse_tree("(c:3.75,(a:1,b:2):2.25);")


def test_a_ladder_needs_no_recursion():
    places = np.arange(1100.0)
    distances = abs(places - places[:, None]) + 2 * (1 - np.eye(len(places)))
    tree = joined(list(map(str, places)), distances)
    assert total_length(tree) == pytest.approx(2 * len(places) - 1, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_joins_are_dendropys(seed):
    import dendropy

    points, names = np.random.default_rng(seed).random((13, 8)), list("abcdefghijklm")
    distances, taxa = abs(points - points[:, None]).sum(axis=2), dendropy.TaxonNamespace(names)
    matrix = dendropy.PhylogeneticDistanceMatrix()
    by_taxon = {
        a: dict(zip(taxa, own, strict=True)) for a, own in zip(taxa, distances, strict=True)
    }
    matrix.compile_from_dict(by_taxon, taxa)
    theirs = parse_tree(matrix.nj_tree().as_string("newick", suppress_rooting=True))
    assert splits(tree := joined(names, distances)) == splits(theirs)
    assert length_error(theirs, tree) < 1e-9


@pytest.mark.parametrize("distances", [np.ones((2, 3)), np.ones((3, 3)), np.full((2, 2), np.nan)])
def test_joining_checks_its_arrays(distances):
    with pytest.raises(ValueError, match="finite, and fit"):
        neighbour_joins(distances, np.zeros(2))


@pytest.mark.parametrize("block", [60, 400])
def test_a_large_tree_is_joined_in_blocks(block, monkeypatch):
    monkeypatch.setattr(clusters, "BLOCK", block)
    truth = parse_tree(yule_tree(300, 0.6, Random(1)))
    model = Parameters(subst="lg", indel="affine", ins_rate=0, del_rate=0.02)
    rows = simulate(truth, model, length=800).history.leaves()
    tree = joined_tree(rows, lg())
    assert split_error(truth, tree) < 0.15
    assert total_length(tree) == pytest.approx(total_length(truth), rel=0.05)
    assert joined_tree(rows, lg(), threads=2) == tree


@pytest.mark.parametrize("row", ["", "A", "N-", "ACGT"])
def test_many_rows_that_say_nothing(row):
    assert len(joined_tree(dict.fromkeys(map(str, range(900)), row), jc69())) == 1799


def test_a_tree_past_the_memory_is_refused(monkeypatch):
    monkeypatch.setenv("FASTEHMM_MAX_MEMORY", "1M")
    with pytest.raises(TooLargeError, match="--tree"):
        joined_tree(dict.fromkeys(map(str, range(500)), "A" * 1000), jc69())


@pytest.mark.parametrize(("family", "make"), [("aa_n32_mod_r1", lg), ("dna_n32_hard_r1", hky)])
def test_families_from_another_simulator(shared, family, make):
    folder = shared / "families" / family
    rows = {record.id: record.row for record in read_sequences(folder / "true_leaves.fa").records}
    truth = read_tree(folder / "tree.nwk")
    for tree, share in zip(both_trees(rows, make()), (0.7, 0.85), strict=True):
        assert len(splits(tree) & splits(truth)) > share * len(splits(truth))
        assert math.isclose(total_length(tree), total_length(truth), rel_tol=0.15)
